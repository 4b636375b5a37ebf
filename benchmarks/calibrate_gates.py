"""Fit the `asic` profile to synthesis: python benchmarks/calibrate_gates.py

It synthesises each kind of part alone at several widths, then the engines of a few designs, and rewrites
fixedvq/costs/gates.toml. It needs the `rtl` extra. Run it after a change to an engine or to the synthesis script.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from itertools import product
from random import Random

import numpy as np
from scipy.optimize import nnls

from fixedvq.costs import gates
from fixedvq.costs.engines import ENGINES, Sizes
from fixedvq.design import Design
from fixedvq.kernels.elementary import ExpPlan
from fixedvq.progress import in_parallel
from fixedvq.rtl.parts import Divider, Logarithm, Multiplier
from fixedvq.rtl.project import engine_verilog
from fixedvq.rtl.synthesis import mapped
from fixedvq.rtl.verilog import verilog_of

FIT_SEEDS = range(12)  # a check of the fit takes its seeds from outside these
WORD_LENGTHS = {
    "features.bits": range(2, 9),
    "model.mean_bits": range(3, 13),
    "model.precision_bits": range(5, 9),
    "scoring.exp_table_bits": range(3, 9),
    "frontend.log_table_bits": range(1, 9),
}
WIDTHS, FACTOR_WIDTHS = (1, 4, 8, 16, 24, 32, 64), (2, 4, 8, 12, 16, 24, 34)


def engine_design(seed: int) -> Design:
    """Random in all that an engine depends on."""
    pick = Random(seed).choice
    method, states = ("logsumexp", "best", "best", "codebook")[seed % 4], pick((2, 4))
    trainer = "kmeans" if method == "codebook" else pick(("kmeans", "map", "segmental"))
    settings = {
        "frontend.hop_ms": pick((5, 10, 33)),
        "features.cepstra": pick((5, 8, 12, 13, 20, 23)),
        "features.deltas": pick((False, False, True)),
        "background.components": pick((8, 16, 24, 64)),
        "training.trainer": trainer,
        "training.states": states,
        "training.components": states * pick((4, 5, 8, 16)),
        "scoring.method": method,
        "scoring.best": pick((1, 2, 3, 4)),
        "scoring.lowest_ratio": pick((-127, -3)),
        "scoring.highest_ratio": pick((127, 4)),
    }
    return Design().with_settings(settings | {key: pick(bits) for key, bits in WORD_LENGTHS.items()})


def synthesised_gates(sizes: Sizes) -> float:
    return mapped(engine_verilog(sizes)).area


def _module(a: int, b: int, y: int, body: str) -> str:
    ports = f"input clk, input c, input [{a - 1}:0] a, input [{b - 1}:0] b, output reg [{y - 1}:0] y"
    return f"module part({ports}); {body} endmodule"


def _exp_table(bits: int) -> str:
    table = ExpPlan.of(Design().with_settings({"scoring.exp_table_bits": bits})).exp_table[:]
    entries = " ".join(f"rom[{place}] = {entry};" for place, entry in enumerate(table))
    body = f"reg [15:0] rom [0:{len(table) - 1}]; initial begin {entries} end always @(posedge clk) y <= rom[a];"
    return _module(bits, 1, 16, body)


def _logarithm(bits: int, table_bits: int) -> str:
    return verilog_of(Logarithm(Design().with_settings({"frontend.log_table_bits": table_bits}), bits), "part")


def _multiplier(*widths: int) -> str:
    return _module(max(widths), min(widths), sum(widths), "always @* y = $signed(a) * $signed(b);")


def _plain(body: str, result: Callable[[int], int] = int) -> tuple[Callable[..., str], Sequence[Sequence[int]]]:
    return lambda width: _module(width, width, result(width), body), [WIDTHS]


PARTS: dict[str, tuple[Callable[..., str], Sequence[Sequence[int]]]] = {  # the Verilog at some widths, and those widths
    "register": _plain("always @(posedge clk) y <= a;"),
    "kept register": _plain("always @(posedge clk) if (c) y <= a;"),
    "counter": _plain("always @(posedge clk) if (b[0]) y <= 0; else if (c) y <= y + 1;"),
    "selector": _plain("always @* y = c ? a : b;"),
    "incrementer": _plain("always @* y = a + c;"),
    "adder": _plain("always @* y = a + b;"),
    "comparator": _plain("always @* y = a < b;", lambda width: 1),
    "squarer": (lambda width: _module(width, 1, 2 * width, "always @* y = a * a;"), [range(2, 14)]),
    "multiplier": (_multiplier, [FACTOR_WIDTHS] * 2),
    "serial multiplier": (lambda *widths: verilog_of(Multiplier(*widths), "part"), [(24, 38), (38, 50)]),
    "divider": (lambda *widths: verilog_of(Divider(*widths), "part"), [(8, 24, 50), (6, 24), (12, 22)]),
    "exp table": (_exp_table, [WORD_LENGTHS["scoring.exp_table_bits"]]),
    "logarithm": (_logarithm, [(17, 32), WORD_LENGTHS["frontend.log_table_bits"]]),
}


def characterised(kind: str) -> str:
    verilog, axes = PARTS[kind]
    sizes = in_parallel(lambda text: round(mapped(text).area), [verilog(*each) for each in product(*axes)])
    table = np.reshape(sizes, [len(axis) for axis in axes]).tolist()
    rows = "[\n" + "".join(f"    {row},\n" for row in table) + "]" if len(axes) > 1 else table
    return f"[parts.{json.dumps(kind)}]\nwidths = {[list(axis) for axis in axes]}\ngates = {rows}\n"


def fitted(engine: str) -> str:
    """The factor and the control that give the least relative error."""
    designs = [Sizes.of(engine, engine_design(seed)) for seed in FIT_SEEDS]
    measured = np.array([synthesised_gates(each) for each in designs])
    listed = np.array([[sum(part.gates for part in gates.engine_parts(each)), 1] for each in designs])
    (factor, control), _ = nnls(listed / measured[:, None], np.ones(len(designs)))
    print(f"{engine}: the worst error within the fit is {abs(listed @ [factor, control] / measured - 1).max():.1%}")
    return f"[engines.{engine}]\nfactor = {factor:.3f}\ncontrol = {control:.0f}\n"


def main() -> None:
    sections = ["# Gate equivalents from synthesis. benchmarks/calibrate_gates.py wrote this file; do not edit it.\n"]
    sections += map(characterised, PARTS)
    gates.FIT.write_text("\n".join(sections), "utf-8")  # the engines' fit reads the parts from it
    gates.FIT.write_text("\n".join([*sections, *map(fitted, ENGINES)]), "utf-8")


if __name__ == "__main__":
    main()
