"""Cepstra or log mel powers of one recording, from the integer front end or from its float twin."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fixedvq.api import brief_repr
from fixedvq.audio.raw import raw_pcm
from fixedvq.audio.reading import AudioSource, Pcm, source_blocks
from fixedvq.design import Design, DesignSource, load_design
from fixedvq.design.formats import CEPSTRUM, Q
from fixedvq.errors import InputWarning
from fixedvq.files.kinds import Kind, features_header
from fixedvq.files.outputs import Location, check_file, write_file
from fixedvq.frontend import Transform, analyse_runs
from fixedvq.kernels.frontend import units
from fixedvq.kernels.frontend.cepstrum import cepstrum_format
from fixedvq.progress import SILENT, Progress

if TYPE_CHECKING:
    from fxpmath import Fxp

FRAMES_AT_ONCE = 1 << 14  # so that hours of features are held once


@dataclass(frozen=True, eq=False)
class Cepstra:
    """Every frame, silent ones included, before deltas, PCA, scaling and narrowing.

    Under `silence.skip_fft`, the rows that are not speech are the device's too: cepstra of 0, and the least logs.
    """

    values: NDArray[np.float32]  # frames x cepstra or filters, in nats or decibels; the integers fit exactly
    speech: NDArray[np.bool_]  # the frames that silence removal keeps
    format: Q = CEPSTRUM  # of the integer front end's words

    __repr__ = brief_repr

    def fxp(self) -> Fxp:
        """As 16-bit words: the integer front end's own, or the float reference's rounded."""
        return self.format.fxp(self.format.quantise(self.values))


def features(
    audio: AudioSource,
    out: Location | None = None,
    design: DesignSource = "paper",
    *,
    log_mel: bool = False,
    reference: bool = False,
    overwrite: bool = False,
    raw_rate: int | None = None,
    raw_format: str | None = None,
    progress: Progress = SILENT,
) -> Cepstra:
    """Analyse a file, or samples at the design's rate. With `out`, save the values in NumPy's format.

    With `log_mel`, the values are the filters' logs, and not their cepstra. `overwrite` lets `out` replace an array
    that this function did not save.
    """
    chosen = load_design(design)
    inputs = [audio] if isinstance(audio, str | PathLike) else []
    if out is not None:
        check_file(out, Kind.FEATURES, inputs, overwrite=overwrite)
    blocks = progress(source_blocks(audio, chosen.frontend.sample_rate, raw_pcm(raw_rate, raw_format)), 0, "Features")
    word = units.log_format(chosen) if log_mel else cepstrum_format(chosen)
    columns = chosen.frontend.filters if log_mel else chosen.features.cepstra + chosen.output.c0
    cepstra = (_in_float if reference else _in_integers)(chosen, blocks, log_mel, word, columns)
    if not len(cepstra.values):
        message = f"it is shorter than one window of {chosen.frontend.window} samples, so it has no frames"
        warnings.warn(f"{inputs[0] if inputs else 'samples'}: {message}", InputWarning, 2)
    if out is not None:
        write_file(out, Kind.FEATURES, lambda: _npy_pieces(cepstra.values), inputs=inputs, overwrite=overwrite)
    return cepstra


def _npy_pieces(values: NDArray[np.float32]) -> Iterator[bytes]:
    yield features_header(values.shape)
    yield from (values[first : first + FRAMES_AT_ONCE].tobytes() for first in range(0, len(values), FRAMES_AT_ONCE))


def _in_integers(design: Design, blocks: Iterable[Pcm], log_mel: bool, word: Q, columns: int) -> Cepstra:
    words_of = Transform.plain(design).log_mel if log_mel else Transform.plain(design).cepstra
    parts = [(words_of(run), run.speech) for run in analyse_runs(design, blocks)]
    if not parts:
        return Cepstra(np.empty((0, columns), np.float32), np.empty(0, np.bool_), word)
    words, speech = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return Cepstra(np.multiply(words, 2.0**-word.fraction, dtype=np.float32), speech, word)


def _in_float(design: Design, blocks: Iterable[Pcm], log_mel: bool, word: Q, columns: int) -> Cepstra:
    from fixedvq.reference import frontend

    whole, values_of = frontend.analyse(design, blocks), frontend.log_mel if log_mel else frontend.cepstra
    values = np.empty((len(whole.speech), columns), np.float32)
    for first in range(0, len(values), FRAMES_AT_ONCE):
        part = slice(first, first + FRAMES_AT_ONCE)
        values[part] = values_of(design, frontend.Analysis(whole.logs[part], whole.speech[part], whole.levels[part]))
    return Cepstra(values, whole.speech, word)
