"""Passes over a user's floats, each compiled as one loop. In NumPy they took a third of the time of a fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from fixedvq.compiler.calls import Parameter, builtin
from fixedvq.compiler.machine_code import MachineCode
from fixedvq.compiler.vectors import I32, I64, Builder, bits_of
from fixedvq.design.formats import FEATURE

Floats = NDArray[np.float64]
Rows = NDArray[np.floating]  # checked, and in the units of the user

F64 = ir.DoubleType()
TYPES = {"float32": ir.FloatType(), "float64": F64} | {f"int{bits}": ir.IntType(bits) for bits in (8, 16, 32, 64)}
JOINED = 16  # rows that are read as one, so that narrow rows fill whole vectors
FOLDED = 4  # of those that are compared between two stores, which are the slow part


def extremes(rows: Rows) -> Floats:
    """Each column's lowest and highest value, as two rows. A NaN in a column makes its lowest NaN."""
    step, columns = JOINED * FOLDED, rows.shape[1]
    rows = np.resize(rows, (step, columns)) if len(rows) < step else rows
    parts, bounds = rows[: 2 * JOINED].copy(), rows[:2].copy()  # the lows, and then the highs
    for block in (rows[: len(rows) // step * step], rows[-step:]):
        _run(_extremes, block.reshape(-1, step * columns), parts[:JOINED], parts[JOINED:])
    _run(_extremes, parts.reshape(-1, FOLDED * columns), bounds[0], bounds[1])
    return bounds.astype(np.float64)


def narrowed(rows: Rows, centres: Floats, gains: Floats) -> NDArray[np.int8]:
    """(row - centres) gains, to the nearest byte, saturated."""
    features = np.empty(rows.shape, np.int8)
    _run(_narrow, rows, np.array(centres, np.float64), np.array(gains, np.float64), features)
    return features


def scaled(rows: Rows, grids: Floats, centres: Floats, gains: Floats, bits: int) -> NDArray[np.signedinteger]:
    """(round(row grids) - centres) gains, rounded and saturated to a word. Ties go up, as on the device."""
    features = np.empty(rows.shape, np.int16 if bits <= 16 else np.int32)
    tables = np.tile([grids, centres, gains], JOINED)
    for part, target in zip(_joined(rows), _joined(features), strict=True):
        _run(_scale, part, *tables, np.array([2.0 ** (bits - 1)]), target)
    return features


def moments(rows: Rows, centres: Floats) -> Floats:
    """Each column's mean gap from its centre, and its mean squared gap, as two rows."""
    sums, tiled = np.zeros((2, JOINED * rows.shape[1])), np.tile(centres, JOINED)
    for part in _joined(rows):
        _run(_moments, part, tiled, *sums)
    return sums.reshape(2, JOINED, -1).sum(axis=1) / len(rows)


def _joined(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Views of the rows, JOINED at a time, and of those left over."""
    whole = len(rows) // JOINED * JOINED
    return rows[:whole].reshape(-1, JOINED * rows.shape[1]), rows[whole:].reshape(1, -1)


def distortions(rows: Rows, codebook: Floats, labels: NDArray[np.integer]) -> Floats:
    """Each row's squared distance from the code vector that its label names."""
    sums = np.empty(len(rows))
    _run(_distortion, rows, np.ascontiguousarray(codebook), np.ascontiguousarray(labels, np.int64), sums)
    return sums


def _extremes(b: Builder, t: ir.Value, columns: ir.Value, row: ir.Value, lows: ir.Value, highs: ir.Value) -> None:
    width = b.sdiv(columns, I32(FOLDED))
    with b.loop(I32(0), width, I32(1)) as (i, _):
        low, high, has_nan = b.load(b.at(lows, i)), b.load(b.at(highs, i)), ir.IntType(1)(0)
        for part in range(FOLDED):
            x = b.load(b.at(_row(b, row, I32(part), width), i))
            low, high = b.select(b.fcmp_ordered("<", x, low), x, low), b.select(b.fcmp_ordered(">", x, high), x, high)
            has_nan = b.or_(has_nan, b.fcmp_unordered("uno", x, x))
        b.store(b.select(has_nan, low.type(np.nan), low), b.at(lows, i))
        b.store(high, b.at(highs, i))


def _narrow(b: Builder, t: ir.Value, columns: ir.Value, row: ir.Value, *arrays: ir.Value) -> None:
    centres, gains, features = arrays
    with b.loop(I32(0), columns, I32(1)) as (i, _):
        x = b.fmul(b.fsub(b.fpext(b.load(b.at(row, i)), F64), b.load(b.at(centres, i))), b.load(b.at(gains, i)))
        for inside, limit in ((">", F64(FEATURE.lowest)), ("<", F64(FEATURE.highest))):
            x = b.select(b.fcmp_ordered(inside, x, limit), x, limit)
        nearest = b.fptosi(b.call(b.module.declare_intrinsic("llvm.rint", [F64]), [x]), I32)
        b.store(b.fit(nearest, 8), b.at(_row(b, features, t, columns), i))


def _scale(b: Builder, t: ir.Value, columns: ir.Value, row: ir.Value, *arrays: ir.Value) -> None:
    grids, centres, gains, full_scale, features = arrays
    top = b.load(full_scale)

    def rounded(x: ir.Value) -> ir.Value:
        return b.call(b.module.declare_intrinsic("llvm.floor", [F64]), [b.fadd(x, F64(0.5))])

    with b.loop(I32(0), columns, I32(1)) as (i, _):
        x = rounded(b.fmul(b.fpext(b.load(b.at(row, i)), F64), b.load(b.at(grids, i))))
        x = rounded(b.fmul(b.fsub(x, b.load(b.at(centres, i))), b.load(b.at(gains, i))))
        for inside, limit in ((">", b.fneg(top)), ("<", b.fsub(top, F64(1)))):
            x = b.select(b.fcmp_ordered(inside, x, limit), x, limit)
        b.store(b.fit(b.fptosi(x, I32), bits_of(features)), b.at(_row(b, features, t, columns), i))


def _moments(b: Builder, t: ir.Value, columns: ir.Value, row: ir.Value, centres: ir.Value, *sums: ir.Value) -> None:
    with b.loop(I32(0), columns, I32(1)) as (i, _):
        gap = b.fsub(b.fpext(b.load(b.at(row, i)), F64), b.load(b.at(centres, i)))
        for totals, term in zip(sums, (gap, b.fmul(gap, gap)), strict=True):
            b.store(b.fadd(b.load(b.at(totals, i)), term), b.at(totals, i))


def _distortion(b: Builder, t: ir.Value, columns: ir.Value, row: ir.Value, *arrays: ir.Value) -> None:
    codebook, labels, sums = arrays
    code, total = _row(b, codebook, b.load(b.at(labels, t)), columns), b.slot(F64(0))
    with b.loop(I32(0), columns, I32(1)) as (i, _):
        gap = b.fsub(b.load(b.at(code, i)), b.fpext(b.load(b.at(row, i)), F64))
        b.store(b.fadd(b.load(total), b.fmul(gap, gap), flags=["reassoc"]), total)
    b.store(b.load(total), b.at(sums, t))


def _row(b: Builder, array: ir.Value, number: ir.Value, columns: ir.Value) -> ir.Value:
    return b.at(array, b.mul(b.sext(number, I64), b.sext(columns, I64)))


def _run(body: Callable[..., None], *arrays: np.ndarray) -> None:
    """Run `body` for each row of the first array."""
    _compiled(body, *[each.dtype for each in arrays])(*arrays[0].shape, np.ascontiguousarray(arrays[0]), *arrays[1:])


@cache
def _compiled(body: Callable[..., None], *dtypes: np.dtype) -> Callable[..., int]:
    def build() -> tuple[ir.Module, None]:
        entry = Builder.of_function([I64.as_pointer()])
        b = Builder.of_function([I32, I32, *(TYPES[each.name].as_pointer() for each in dtypes)], entry.module, "loop")
        count, columns, rows, *others = b.function.args
        for array in (rows, *others):
            array.add_attribute("noalias")
        with b.loop(I32(0), count, I32(1)) as (t, _):
            body(b, t, columns, _row(b, rows, t, columns), *others)
        b.ret(I64(0))
        b.function.linkage = "private"
        words = [(entry.read(entry.function.args[0], I32(i)), each.type) for i, each in enumerate(b.function.args)]
        entry.ret(entry.call(b.function, [(entry.trunc if to == I32 else entry.inttoptr)(x, to) for x, to in words]))
        return b.module, None

    code = MachineCode(body.__name__, f"{dtypes}{FEATURE}{Path(__file__).read_text('utf-8')}", build)
    size = Parameter("the array is too large", highest=2**31 - 1)
    return builtin(body.__name__, code, [size, size, *(Parameter("give a whole array", dtype=each) for each in dtypes)])
