"""A folder that a firmware project can take in: the library, models, golden vectors, programs and build files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from firmware_model.board import board_recordings, board_sources
from firmware_model.ctext import DEFAULT_PREFIX, Table, Templates, identifiers, stamp
from firmware_model.library import Options, library_sources, library_tables
from firmware_model.selftest import selftest_sources
from firmware_model.vectors import (
    Stream,
    can_train_on,
    enrolled_on_any_sound,
    frames_of,
    spectrum_stages,
    trace_recording,
)
from fixedvq.audio.framing import Pcm
from fixedvq.design import Design
from fixedvq.verifier.models import Speaker

GOLDEN_SPECTRA = 32  # frames; powers are ten times the size of any other vector
INSIDE_THE_FFT = ("emphasised", "mean", "fft_first", "fft_middle")  # `trace` has these, and the library hides them
# Arduino compiles every C file at the top of a library, and nothing in extras/, so programs with a main go there.
TEMPLATES = (
    *("INTEGRATION.md", "fvq_models.h", "Makefile", "CMakeLists.txt", "idf_component.yml"),
    *("library.properties", "library.json", "examples/SelfTest/SelfTest.ino"),
    *("zephyr/module.yml", "zephyr/Kconfig", "zephyr/CMakeLists.txt"),
    *("extras/host/fvq_check.c", "extras/host/fvq_vectors.h", "extras/host/fvq_example.c"),
)


@dataclass(frozen=True, eq=False)
class Example:
    """What the golden vectors are made from."""

    speaker: Speaker
    pcm: Pcm
    source: str  # a phrase for comments, and never a user's text


def hex_files(design: Design | str, tables: Iterable[Table], folder: str = "") -> dict[str, str]:
    def text(table: Table) -> str:
        shape = " x ".join(map(str, table.values.shape))
        return f"// {table.name}: {shape} of {table.values.dtype.name}. {table.note}\n// {stamp(design)}\n{table.hex()}"

    return {f"{folder}{table.name}.hex": text(table) for table in tables}


def golden_vectors(example: Example, stream: Stream, options: Options) -> list[Table]:
    background = example.speaker.background
    trace = trace_recording(background, example.speaker, example.pcm, options.false_accept_rate)
    assert trace.verdict is not None
    first_frames = frames_of(background.design, example.pcm)[:GOLDEN_SPECTRA]  # silent ones too
    spectra = {each.name: each for each in spectrum_stages(background.design, first_frames)}
    vectors = [spectra.get(stage.name, stage) for stage in trace.stages if stage.name not in INSIDE_THE_FFT]
    vectors.append(Table("model", example.speaker.words, "the speaker that the ratios are for"))
    vectors.append(Table("verdict", trace.verdict.words, ", ".join(vars(trace.verdict))))
    vectors.append(Table("attempts", stream.verdicts, "each verdict on the samples, a pause, and the samples again"))
    most_frames = options.enrolled_frames(background)
    if most_frames and can_train_on(background, example.pcm):
        enrolled = enrolled_on_any_sound(background, example.pcm, most_frames)
        vectors.append(Table("enrolled", enrolled.words, "the model that the device trains on the samples"))
        updated = enrolled_on_any_sound(background, example.pcm, most_frames, enrolled)
        vectors.append(Table("updated", updated.words, "that model after an update with the same samples"))
    return vectors


def project_files(speakers: Sequence[Speaker], example: Example, options: Options) -> dict[str, str | bytes]:
    background, names = example.speaker.background, [speaker.name for speaker in speakers]
    design, templates = background.design, Templates(background.design, options.prefix)
    stream = Stream.of(example.speaker, example.pcm, example.pcm)
    tables, vectors = library_tables(background), golden_vectors(example, stream, options)
    models = [Table(f"speaker_{tail}", each.words) for tail, each in zip(identifiers(names), speakers, strict=True)]
    frames = design.frontend.frames_in(len(example.pcm))
    values = {
        "enroll_frames": options.enrolled_frames(background),
        "enrols": any(each.name == "enrolled" for each in vectors),
        "false_accept_rate": options.false_accept_rate,
        "retired": background.origin.migrated,
        "cautions": background.origin.cautions,
        "models": models,
        "names": names,
        "vectors": vectors,
        "stream": stream,
        "rates": background.decider.rates,
        "tables": tables,
        "source": example.source,
        "samples": len(example.pcm),
        "frames": frames,
        "spectra": min(frames, GOLDEN_SPECTRA),
    }

    def rendered(options: Options) -> dict[str, str]:
        templates = Templates(design, options.prefix)
        files = library_sources(background, options) | selftest_sources(background, options)
        for name in TEMPLATES:
            files |= templates.render(name, **values)
        return files | board_sources(design, templates)

    if options.prefix != DEFAULT_PREFIX:
        templates.refuse_clashes(rendered(replace(options, prefix=DEFAULT_PREFIX)))
    return {
        **rendered(options),
        **board_recordings(design.frontend.sample_rate),
        **hex_files(design, [*tables, *models], "hex/"),
        **hex_files(design, vectors, "hex/golden_"),
    }
