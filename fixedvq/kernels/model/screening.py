"""The nearest mean by a shortcut, which gives the same label as the full search in about half the multiplications.

Of |x - mean|^2 = |x|^2 + |mean|^2 - 2 x.mean, only the last two terms differ between means: call their sum the mean's
excess, in Q18. The search guesses a mean, and finds its excess exactly. It then screens the others with means that are
rounded to 7 bits or fewer, two in a word, so that one multiplication serves both. Only a mean that the rounding leaves
in doubt has its excess found exactly. On speech that is under one mean a frame.

If a mean's rounding errors are e, in steps, then its excess is wrong by x.e <= |x|^2 / 256 + 64 |e|^2 coarse steps. The
first term raises the bar that a mean must pass, and the second lowers the mean's coarse |mean|^2.

The screen holds each mean's |mean|^2, and then a batch for every eight means: four words of |mean|^2, and for each
dimension four words of -mean, all in coarse steps. Mean k of a batch is in the low half of word k, and mean k + 4 in
the high half. Cores with Arm's DSP extension keep another screen in the same room, and search it in full.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fixedvq.compiler.language import In, Index, Out, Plan, Variant, cursor, i8, i32, kernel, scratch, u16, unrolled_by
from fixedvq.design import Design
from fixedvq.kernels.model.gaussians import MixturePlan
from fixedvq.kernels.model.model_primitives import running
from fixedvq.kernels.primitives import NEAREST, rescale, wrapping_mac, wrapping_subtract

BATCH_MEANS = 8  # means that are screened together
WHOLE_BATCH = 255  # a bit for each of them
NO_LABEL = 65535
BOTH_HALVES = 0x10001


@dataclass(frozen=True, eq=False)
class SearchPlan(Plan):
    mixture: MixturePlan
    shortcuts: Variant  # a device takes them; the host's vectors are faster at the full work, which Table 3 counts
    coarse_shift: Index  # bits that screening drops from a Q2.9 mean; a coarse step of excess is 2^(5 + this)
    batch_words: Index

    @staticmethod
    @lru_cache
    def of(design: Design, dimensions: int = 0, shortcuts: bool = True) -> SearchPlan:
        mixture = MixturePlan.of(design, dimensions)
        # 16 bits of coarse steps then reach over three times the squared length of a usual frame, so few sums wrap.
        coarse_shift = 5 if mixture.dimensions <= 32 else 6
        return SearchPlan(mixture, shortcuts, coarse_shift, batch_words=4 + 4 * mixture.dimensions)

    def screen_length(self, clusters: int) -> int:
        return -(-clusters // BATCH_MEANS) * (BATCH_MEANS + self.batch_words)


@kernel("screen", native="FVQ_DSP")
def make_screen(d: SearchPlan, means: In[i32], clusters: Index, screen: Out[i32]) -> None:
    dimensions, batches = d.mixture.dimensions, screen[clusters:]
    for i in range(((clusters + BATCH_MEANS - 1) >> 3) * d.batch_words):
        batches[i] = 0
    for m in range(clusters):
        mean, words, half = means[m * dimensions :], batches[(m >> 3) * d.batch_words + (m & 3) :], (m & 4) << 2
        norm_q18: i32 = 0
        errors_q18: i32 = 0
        for i in range(dimensions):
            coarse = rescale(mean[i], d.coarse_shift, NEAREST)
            error = mean[i] - (coarse << d.coarse_shift)
            words[4 + 4 * i] -= coarse << half
            norm_q18 += mean[i] * mean[i]
            errors_q18 += error * error
        screen[m] = norm_q18
        lowered = (norm_q18 >> (d.coarse_shift + 5)) - (errors_q18 >> (2 * d.coarse_shift - 6))
        words[0] = wrapping_mac(words[0], lowered, 1 << half)


@kernel("screen", native="FVQ_THUMB1")
def screen_batch(d: SearchPlan, batch: In[i32], x: In[i32], bars: i32) -> i32:
    """Return a bit for each mean whose coarse excess is under the bar, modulo 2^16. `bars` has it in both halves."""
    sum_0, sum_1 = wrapping_subtract(batch[0], bars), wrapping_subtract(batch[1], bars)
    sum_2, sum_3 = wrapping_subtract(batch[2], bars), wrapping_subtract(batch[3], bars)
    words = batch
    for i in unrolled_by(64, d.mixture.dimensions):
        words = words[4:]
        if not d.mixture.unrolls:
            words = cursor(words)
        value = x[i]
        sum_0, sum_1 = running(wrapping_mac(sum_0, words[0], value)), running(wrapping_mac(sum_1, words[1], value))
        sum_2, sum_3 = running(wrapping_mac(sum_2, words[2], value)), running(wrapping_mac(sum_3, words[3], value))
    signs = ((sum_0 >> 15) & BOTH_HALVES) + (((sum_1 >> 15) & BOTH_HALVES) << 1)
    signs += (((sum_2 >> 15) & BOTH_HALVES) << 2) + (((sum_3 >> 15) & BOTH_HALVES) << 3)
    return (signs | (signs >> 12)) & WHOLE_BATCH


@kernel("assign")
def excess_q18(d: SearchPlan, x: In[i32], mean: In[i32], norm_q18: i32) -> i32:
    product_q14: i32 = 0
    for i in unrolled_by(64, d.mixture.dimensions):
        product_q14 = running(product_q14 + x[i] * mean[i])
    return norm_q18 - (product_q14 << 5)


@kernel("screen")
def widen(d: SearchPlan, frame: In[i8], x: Out[i32]) -> i32:
    """Copy a frame to whole words, and return |x|^2 in Q10."""
    energy_q10: i32 = 0
    for i in unrolled_by(64, d.mixture.dimensions):
        value = frame[i]
        x[i] = value
        energy_q10 = running(energy_q10 + value * value)
    return energy_q10


@kernel("screen", inline=True)
def nearest_mean(d: SearchPlan, frame: In[i8], means: In[i32], screen: In[i32], clusters: Index, guess: Index) -> Index:
    """Return the number of the nearest mean. Ties go to the lowest. A good guess saves time, and changes nothing."""
    dimensions, shift = d.mixture.dimensions, d.coarse_shift + 5
    x = scratch(i32, d.mixture.dimensions)
    energy_q10 = widen(d, frame, x)
    label, least = guess, excess_q18(d, x, means[guess * dimensions :], screen[guess])
    margin = (energy_q10 >> 8) + dimensions + 4  # and more, for the floors and for a low half's carry
    # A far mean's sum may wrap, which only costs a needless check. A nearer one's could if the guess is very far.
    is_safe = ((least + (energy_q10 << 8)) >> shift) + (margin << 1) + 32 * dimensions < 32768
    batch = screen[clusters:]
    for first in range(0, clusters, BATCH_MEANS):
        doubts: i32 = WHOLE_BATCH
        if is_safe and clusters > 2:
            doubts = screen_batch(d, batch, x, wrapping_mac(0, (least >> shift) + margin, BOTH_HALVES))
        if (guess & -BATCH_MEANS) == first:
            doubts &= WHOLE_BATCH - (1 << (guess & (BATCH_MEANS - 1)))
        for m in range(first, clusters):
            if doubts == 0:
                break
            if doubts & 1 == 1:
                excess = excess_q18(d, x, means[m * dimensions :], screen[m])
                if excess < least or (excess == least and m < label):
                    label, least = m, excess
            doubts >>= 1
        batch = batch[d.batch_words :]
    return label


@kernel("screen", native="FVQ_DSP")
def nearest_means(
    d: SearchPlan, frames: In[i8], count: Index, means: In[i32], screen: In[i32], clusters: Index, labels: Out[u16]
) -> None:
    """Label each frame. Its label so far is the guess; if that is NO_LABEL, the label of the frame before is."""
    label: Index = 0
    for t in range(count):
        guess = label if labels[t] == NO_LABEL else Index(labels[t])
        label = nearest_mean(d, frames[t * d.mixture.dimensions :], means, screen, clusters, guess)
        labels[t] = label
