"""Li and Swaszek's one-pass VQ: put a code vector where the frames are densest, prune those near it, and repeat.

Only the widest few axes are divided into cells, because in more dimensions nearly every cell holds one frame.
With a radius, the method is Li's: the code vector is the median of the window, a cell and its neighbours. In many
dimensions such medians crowd around the overall mean. So without a radius, pruning centres on one frame of the
fullest cell and takes at most half of the window, and the code vector is the median of the pruned frames.
Features are bytes, so sorting and selection are done by counting. Host only.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, i8, i32, i64, kernel, scratch, u16
from fixedvq.design import Design
from fixedvq.design.sections import GRID_AXES, NARROWEST_CELL, SPREAD_FRAMES
from fixedvq.kernels.model.clustering import start_rank
from fixedvq.kernels.primitives import clamp, maximum, minimum

BYTE = 256
DIGIT_BITS, DIGIT = 7, 128  # a cell's key has one digit an axis, from 1 to 125, so a neighbour's never carries
KEY, FIRST, LEFT, CELL = 0, 1, 2, 3  # a cell's words: its key, where it starts in `order`, and its unpruned frames
NARROWEST_Q13 = round(NARROWEST_CELL * 2**13)


@dataclass(frozen=True, eq=False)
class OnePassPlan(Plan):
    dimensions: Index
    axes: Index
    codes: Index
    seed: Index
    runs: Index  # of three cells in a row, in a window
    farthest: Index  # squared radius, Q10; 0: there is none
    fixed_side: Index  # Q13, with a radius
    side_share: Index  # without one: Q16 of the grid axes' summed interquartile ranges
    weight: Index  # Q16
    weight_step: Index

    @staticmethod
    @lru_cache
    def of(design: Design, dimensions: int, codes: int) -> OnePassPlan:
        settings, axes = design.onepass, min(dimensions, GRID_AXES)
        radius = settings.radius
        return OnePassPlan(
            dimensions=dimensions,
            axes=axes,
            codes=codes,
            seed=design.training.seed,
            runs=3 ** (axes - 1),
            farthest=round(radius**2 * 2**10) if radius else 0,
            fixed_side=round(settings.cell_side(0, axes, codes) * 2**13),
            side_share=0 if radius else round(settings.cell_side(1 / axes, axes, codes) * 2**16),
            weight=round(settings.weight * 2**16),
            weight_step=round(settings.weight_step * 2**16),
        )


@kernel()
def clear(counts: Out[i32], length: Index) -> None:
    for i in range(length):
        counts[i] = 0


@kernel()
def bin_of_rank(counts: In[i32], rank: i32) -> Index:
    """Return the bin of a byte's histogram that holds the value of this rank, counted from 0."""
    seen: i32 = 0
    for place in range(BYTE - 1):
        seen += counts[place]
        if seen > rank:
            return place
    return BYTE - 1


@kernel(inline=True)
def add_to_histograms(d: OnePassPlan, frame: In[i8], histograms: Out[i32]) -> None:
    for i in range(d.dimensions):
        histograms[i * BYTE + 128 + Index(frame[i])] += 1


@kernel("histogram")
def choose_axes(d: OnePassPlan, frames: In[i8], count: Index, axes: Out[i32]) -> i32:
    """Find the axes of widest interquartile range, which outliers do not move, and return the sum of their ranges."""
    histograms, ranges = scratch(i32, BYTE * d.dimensions), scratch(i32, d.dimensions)
    stride = count // SPREAD_FRAMES if count > SPREAD_FRAMES else 1
    last = (count - 1) // stride
    clear(histograms, BYTE * d.dimensions)
    for t in range(0, count, stride):
        add_to_histograms(d, frames[t * d.dimensions :], histograms)
    for i in range(d.dimensions):
        counts = histograms[i * BYTE :]
        ranges[i] = i32(bin_of_rank(counts, 3 * last // 4)) - bin_of_rank(counts, last // 4)
    total: i32 = 0
    for axis in range(d.axes):
        widest = 0
        for i in range(1, d.dimensions):
            widest = i if ranges[i] > ranges[widest] else widest
        total += ranges[widest]
        axes[axis], ranges[widest] = widest, -1
    return total


@kernel("histogram")
def find_keys(d: OnePassPlan, frames: In[i8], count: Index, keys: Out[i32]) -> None:
    """Give each frame its cell's key. The seed shifts the grid by a part of a cell."""
    axes, digits = scratch(i32, d.axes), scratch(i32, BYTE)
    side_q13 = maximum(d.fixed_side + ((d.side_share * choose_axes(d, frames, count, axes)) >> 8), NARROWEST_Q13)
    clear(keys, count)
    for axis in range(d.axes):
        origin_q13 = (DIGIT >> 1) * side_q13 - (((start_rank(d.seed, axis) & 255) * side_q13) >> 8)
        for value in range(BYTE):
            digits[value] = ((origin_q13 + ((value - 128) << 8)) // side_q13) << (DIGIT_BITS * axis)
        column = frames[axes[axis] :]
        for t in range(count):
            keys[t] += digits[128 + Index(column[t * d.dimensions])]


@kernel("histogram")
def sort_by_key(d: OnePassPlan, keys: In[i32], count: Index, order: Out[i32], spare: Out[i32]) -> None:
    """List the frames by key and then by number, with a counting sort for each digit."""
    places = scratch(i32, DIGIT + 1)
    for t in range(count):
        order[t] = t
    for axis in range(d.axes):
        clear(places, DIGIT + 1)
        for t in range(count):
            spare[t] = order[t]
            places[1 + Index((keys[t] >> (DIGIT_BITS * axis)) & (DIGIT - 1))] += 1
        for digit in range(DIGIT):
            places[digit + 1] += places[digit]
        for t in range(count):
            place = places[(keys[spare[t]] >> (DIGIT_BITS * axis)) & (DIGIT - 1) :]
            order[place[0]] = spare[t]
            place[0] += 1


@kernel("histogram")
def list_cells(keys: Out[i32], order: In[i32], count: Index, cells: Out[i32]) -> Index:
    """List the occupied cells and one past the end, turn each key into its cell's number, and return how many."""
    occupied = 0
    previous: i32 = -1
    for place in range(count):
        key = keys[order[place]]
        if key != previous:
            cell = cells[occupied * CELL :]
            cell[KEY], cell[FIRST], cell[LEFT] = key, place, 0
            occupied += 1
            previous = key
        cells[(occupied - 1) * CELL + LEFT] += 1
        keys[order[place]] = occupied - 1
    cells[occupied * CELL + FIRST] = count
    return occupied


@kernel("window")
def fullest_cell(cells: In[i32], occupied: Index) -> Index:
    fullest, most = 0, cells[LEFT]
    for c in range(1, occupied):
        if cells[c * CELL + LEFT] > most:
            fullest, most = c, cells[c * CELL + LEFT]
    return fullest


@kernel("window")
def take_first_frame(
    d: OnePassPlan, frames: In[i8], cell: In[i32], order: In[i32], pruned_by: In[u16], centre: Out[i32]
) -> None:
    for place in range(Index(cell[FIRST]), Index(cell[CELL + FIRST])):
        if pruned_by[order[place]] == 0:
            for i in range(d.dimensions):
                centre[i] = frames[Index(order[place]) * d.dimensions + i]
            return


@kernel("window")
def first_place(cells: In[i32], occupied: Index, key: i32) -> Index:
    """Return where, in `order`, the cells from this key up begin. It is a binary search."""
    low, high = 0, occupied
    for _ in range(occupied):
        if low >= high:
            break
        middle = (low + high) >> 1
        if cells[middle * CELL + KEY] < key:
            low = middle + 1
        else:
            high = middle
    return Index(cells[low * CELL + FIRST])


@kernel("window")
def gather_window(
    d: OnePassPlan, cells: In[i32], occupied: Index, key: i32, order: In[i32], pruned_by: In[u16], window: Out[i32]
) -> Index:
    """List the unpruned frames of a cell and its neighbours, and return how many there are."""
    size = 0
    for run in range(d.runs):
        offset, rest = 0, run
        for axis in range(1, d.axes):
            offset += (rest - rest // 3 * 3 - 1) * (1 << (DIGIT_BITS * axis))
            rest = rest // 3
        start = first_place(cells, occupied, key + (offset - 1))
        stop = first_place(cells, occupied, key + (offset + 2))
        for place in range(start, stop):
            window[size] = order[place]
            size += 1 if pruned_by[order[place]] == 0 else 0
    return size


@kernel("medians")
def find_medians(d: OnePassPlan, frames: In[i8], window: In[i32], size: Index, medians: Out[i32]) -> None:
    """Of an even number of values, take the lower middle one."""
    histograms = scratch(i32, BYTE * d.dimensions)
    clear(histograms, BYTE * d.dimensions)
    for w in range(size):
        add_to_histograms(d, frames[Index(window[w]) * d.dimensions :], histograms)
    for i in range(d.dimensions):
        medians[i] = bin_of_rank(histograms[i * BYTE :], (size - 1) >> 1) - 128


@kernel("pruning")
def measure_window(
    d: OnePassPlan, frames: In[i8], window: In[i32], size: Index, centre: In[i32], distances: Out[i32]
) -> Index:
    """Write each frame's squared distance from the centre, Q10, and return how many may be pruned."""
    within = 0
    for w in range(size):
        frame = frames[Index(window[w]) * d.dimensions :]
        total: i32 = 0
        for i in range(d.dimensions):
            gap = frame[i] - centre[i]
            total += gap * gap
        distances[w] = total
        within += 1 if total <= d.farthest else 0
    return within if d.farthest else size >> 1


@kernel("pruning")
def keep_nearest(window: Out[i32], distances: Out[i32], size: Index, wanted: Index) -> None:
    """Move the `wanted` nearest frames to the front, settling a byte of the distance at a time. Ties keep order."""
    counts, taken, undecided = scratch(i32, BYTE), 0, size
    tied = window[size:]
    for byte in range(3):
        shift, kept = 16 - 8 * byte, 0
        clear(counts, BYTE)
        for w in range(undecided):
            counts[distances[w] >> shift] += 1
        edge = bin_of_rank(counts, wanted - taken - 1)
        for w in range(undecided):
            frame, digit = window[w] if byte == 0 else tied[w], distances[w] >> shift
            if digit == edge:
                tied[kept], distances[kept] = frame, distances[w] & ((1 << shift) - 1)
                kept += 1
            elif digit < edge:
                window[taken] = frame
                taken += 1
        undecided = kept
    for w in range(wanted - taken):
        window[taken + w] = tied[w]


@kernel("pruning")
def quota(d: OnePassPlan, code: Index, left: i32, most: i32) -> Index:
    """Return Li's T, the frames to prune: at least one, but leaving one for each code vector still to come."""
    to_place = d.codes - code
    share = i32((i64(maximum(d.weight - code * d.weight_step, 0)) * left // to_place) >> 16)
    return Index(clamp(minimum(share, most), 1, left - (to_place - 1)))


@kernel("pruning")
def place_codes(
    d: OnePassPlan, frames: In[i8], count: Index, means: Out[i32], pruned_by: Out[u16], work: Out[i32]
) -> None:
    """Write the Q2.9 code vectors. `pruned_by` starts as zeros, and gets the code, from 1, that pruned each frame."""
    cell_of, order, distances = work, work[count:], work[2 * count :]
    window, cells = work[3 * count :], work[5 * count :]
    find_keys(d, frames, count, cell_of)
    sort_by_key(d, cell_of, count, order, window)
    occupied, left = list_cells(cell_of, order, count, cells), count
    for code in range(d.codes):
        mean, cell = means[code * d.dimensions :], cells[fullest_cell(cells, occupied) * CELL :]
        size = gather_window(d, cells, occupied, cell[KEY], order, pruned_by, window)
        if d.farthest:
            find_medians(d, frames, window, size, mean)
        else:
            take_first_frame(d, frames, cell, order, pruned_by, mean)
        wanted = quota(d, code, left, measure_window(d, frames, window, size, mean, distances))
        keep_nearest(window, distances, size, wanted)
        if not d.farthest:
            find_medians(d, frames, window, wanted, mean)
        for w in range(wanted):
            pruned_by[window[w]] = code + 1
            cells[Index(cell_of[window[w]]) * CELL + LEFT] -= 1
        left -= wanted
        for i in range(d.dimensions):
            mean[i] <<= 4


def work_words(count: int) -> int:
    """The length of `place_codes`'s working memory."""
    return 5 * count + CELL * (count + 1)
