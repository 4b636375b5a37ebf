"""The files for one engine: its Verilog, its test bench, and the bench's vectors."""

from __future__ import annotations

from pathlib import Path

from jinja2 import StrictUndefined, Template

from fixedvq.costs.engines import Sizes
from fixedvq.files.kinds import STAMP
from fixedvq.rtl.simulation import cycle_limit, engine_of
from fixedvq.rtl.vectors import Vectors
from fixedvq.rtl.verilog import verilog_of
from fixedvq.version import __version__


def engine_verilog(sizes: Sizes) -> str:
    return verilog_of(engine_of(sizes), sizes.engine)


def file_names(engine: str) -> list[str]:
    return [f"{engine}{ending}" for ending in (".v", "_bench.v", "_stimulus.hex", "_expected.hex")]


def engine_files(sizes: Sizes, vectors: Vectors) -> dict[str, str]:
    name, engine = sizes.engine, engine_of(sizes)
    in_bits, out_bits = len(engine.in_word), len(engine.out_word)
    stimulus = vectors.stimulus(in_bits)
    template = Template(Path(__file__).with_name("bench.v").read_text("utf-8"), undefined=StrictUndefined)
    bench = template.render(
        engine=name,
        in_bits=in_bits,
        out_bits=out_bits,
        model_words=len(vectors.model),
        dimensions=sizes.dimensions,
        in_words=len(stimulus),
        out_words=len(vectors.expected),
        cycle_limit=cycle_limit(sizes, vectors),
    )
    stamp = f"// {STAMP} {__version__} for the design in design.toml.\n"
    fields = {"constant": sizes.constant_bits, "precision": sizes.precision_bits, "mean": sizes.mean_bits}
    formats = (
        f"// It holds {' + '.join(map(str, sizes.mixtures))} components of {sizes.dimensions} dimensions, and takes a "
        f"word in each cycle with both in_valid and in_ready.\n// A feature has {sizes.feature_bits} bits. A term is "
        f"{{{', '.join(f'{field}: {bits} bits' for field, bits in fields.items() if bits)}}}, one for each dimension.\n"
    )
    verilog, words = verilog_of(engine, name), (_hex(stimulus, in_bits + 1), _hex(vectors.expected, out_bits))
    texts = (f"{formats}//\n{verilog}", f"{bench}\n", *words)
    return {file: stamp + text for file, text in zip(file_names(name), texts, strict=True)}


def _hex(words: list[int], bits: int) -> str:
    return "".join(f"{word % 2**bits:0{-(-bits // 4)}x}\n" for word in words)
