"""Designs whose features are another library's, from that library's own arguments."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationError

from fixedvq.design.design import Design
from fixedvq.design.sections import Section
from fixedvq.errors import InputError

WHOLE_CLIP = "it depends on the whole clip, so it cannot stream"
PADDED = "it pads both ends of the clip, so it cannot stream"
ABSENT = "this front end does not have it"


def _only(value: object, reason: str = ABSENT) -> Any:
    """An argument that is taken with one value."""
    return Field(value, json_schema_extra={"reason": reason})


class Librosa(Section):
    """The arguments of `melspectrogram`, `power_to_db` and `mfcc`."""

    sr: int = Field(22050, gt=0)
    n_fft: int = Field(2048, ge=64, le=2048)
    hop_length: int | None = 512
    win_length: int | None = None
    window: Literal["hann", "hamming", "blackman", "boxcar"] = "hann"
    n_mels: int = 128
    fmin: float = 0
    fmax: float | None = None
    htk: bool = False
    mel_norm: Literal["slaney"] | None = "slaney"
    amin: float = 1e-10
    n_mfcc: int | None = None  # 20, or as many as there are filters
    lifter: float = 0
    norm: Any = "ortho"
    pad_mode: Any = None  # it has no effect without `center`
    center: Any = _only(False, PADDED)
    top_db: Any = _only(None, WHOLE_CLIP)
    ref: Any = _only(1.0, "a function of the whole clip cannot stream, and a number is an offset that you can subtract")
    power: Any = _only(2.0)
    dct_type: Any = _only(2)

    def settings(self) -> dict[str, tuple[str, Any]]:
        """For each field of the design, the argument that sets it, and its value."""
        if self.norm not in ("ortho", "slaney"):
            raise InputError(
                f"norm={self.norm!r:.40}: the DCT is orthonormal; for filters of one height, give mel_norm=None"
            )
        ms, length = 1000 / self.sr, self.n_fft if self.win_length is None else self.win_length
        return {
            "frontend.sample_rate": ("sr", self.sr),
            "frontend.window_ms": ("n_fft", self.n_fft * ms),
            "frontend.hop_ms": ("hop_length", (length // 4 if self.hop_length is None else self.hop_length) * ms),
            "frontend.taper_ms": ("win_length", length * ms if length != self.n_fft else None),
            "frontend.window_shape": ("window", self.window.replace("boxcar", "rectangular")),
            "frontend.periodic": ("window", True),
            "frontend.fft_size": ("n_fft", self.n_fft),
            "frontend.preemphasis": ("", 0),
            "frontend.remove_dc": ("", False),
            "frontend.filters": ("n_mels", self.n_mels),
            "frontend.mel_scale": ("htk", "htk" if self.htk else "slaney"),
            "frontend.low_hz": ("fmin", self.fmin),
            "frontend.high_hz": ("fmax", self.sr / 2 if self.fmax is None else self.fmax),
            "features.cepstra": ("n_mfcc", min(20 if self.n_mfcc is None else self.n_mfcc, self.n_mels) - 1),
            "output.lifter": ("lifter", self.lifter),
            "output.lifter_from": ("", int(self.lifter > 0)),
            "output.decibels": ("", True),
            "output.unit_samples": ("", True),
            "output.equal_area": ("mel_norm", self.mel_norm is not None),
            "output.floor": ("amin", self.amin),
        }


class Kaldi(Section):
    """The options of `compute-mfcc-feats`."""

    sample_frequency: int = Field(16000, gt=0)
    frame_length: float = Field(25, gt=0, le=1e6)
    frame_shift: float = Field(10, gt=0, le=1e6)
    window_type: Literal["povey", "hamming", "hanning", "blackman", "rectangular"] = "povey"
    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20
    high_freq: float = 0
    num_ceps: int | None = None  # 13, or as many as there are filters
    cepstral_lifter: float = 22
    round_to_power_of_two: bool = True
    energy_floor: Any = None  # these have no effect without `use_energy` or `vtln_warp`
    raw_energy: Any = None
    vtln_low: Any = None
    vtln_high: Any = None
    dither: Any = _only(0.0, "its noise is random, so no two runs would agree")
    use_energy: Any = _only(False, "c0 stands in place of the energy")
    snip_edges: Any = _only(True, PADDED)
    subtract_mean: Any = _only(False, WHOLE_CLIP)
    blackman_coeff: Any = _only(0.42)
    htk_compat: Any = _only(False)
    use_power: Any = _only(True)
    vtln_warp: Any = _only(1.0)

    def settings(self) -> dict[str, tuple[str, Any]]:
        rate = self.sample_frequency
        window, hop = (int(rate * 0.001 * ms) for ms in (self.frame_length, self.frame_shift))  # Kaldi truncates
        points = 1 << (window - 1).bit_length() if self.round_to_power_of_two else window
        return {
            "frontend.sample_rate": ("sample_frequency", rate),
            "frontend.window_ms": ("frame_length", 1000 * window / rate),
            "frontend.hop_ms": ("frame_shift", 1000 * hop / rate),
            "frontend.window_shape": ("window_type", self.window_type.replace("hanning", "hann")),
            "frontend.fft_size": ("round_to_power_of_two", points),
            "frontend.preemphasis": ("preemphasis_coefficient", self.preemphasis_coefficient),
            "frontend.emphasis_in_frame": ("", True),
            "frontend.remove_dc": ("remove_dc_offset", self.remove_dc_offset),
            "frontend.filters": ("num_mel_bins", self.num_mel_bins),
            "frontend.mel_scale": ("", "kaldi"),
            "frontend.low_hz": ("low_freq", self.low_freq),
            "frontend.high_hz": ("high_freq", self.high_freq + (rate / 2 if self.high_freq <= 0 else 0)),
            "features.cepstra": (
                "num_ceps",
                (min(13, self.num_mel_bins) if self.num_ceps is None else self.num_ceps) - 1,
            ),
            "output.lifter": ("cepstral_lifter", self.cepstral_lifter),
            "output.floor": ("", 2.0**-23),  # a float's epsilon
        }


LIBRARIES: dict[str, type[Librosa | Kaldi]] = {"librosa": Librosa, "kaldi": Kaldi}
SHARED = {"frontend.fft": "long", "frontend.log_table_bits": 6, "features.dct_bits": 12, "output.c0": True}


def design_like(library: str, **arguments: Any) -> Design:
    """A front end whose `features` are those of "librosa" or "kaldi", given that library's own arguments.

    librosa's are `mfcc(S=power_to_db(melspectrogram(y=y, center=False), top_db=None))`, a frame a row. Kaldi's are its
    MFCC with no dither and with c0 in place of the energy. An argument that cannot stream is refused.
    """
    if library not in LIBRARIES:
        raise InputError(f"{library!r:.40} is not a library that a design can be like; use {' or '.join(LIBRARIES)}")
    settings = _parsed(LIBRARIES[library], arguments).settings()
    try:
        return Design().with_settings(SHARED | {key: value for key, (_, value) in settings.items()})
    except InputError as error:
        sources = [f"{name} sets {key}" for key, (name, _) in settings.items() if name and key in str(error)]
        raise InputError(f"{error} ({', '.join(sources)})" if sources else str(error)) from None


def _parsed(kind: type[Librosa | Kaldi], arguments: Mapping[str, Any]) -> Librosa | Kaldi:
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in arguments.items()}
    for name, value in plain.items():
        if not (field := kind.model_fields.get(name)):
            (nearest,) = get_close_matches(name, kind.model_fields, 1, 0)
            raise InputError(f"{name!r:.40} is not an argument of {kind.__name__}'s features; did you mean {nearest}?")
        if isinstance(only := field.json_schema_extra, dict) and not np.array_equal(value, field.default):
            raise InputError(f"{name}={value!r:.40}: {only['reason']}; use {name}={field.default!r} on both sides")
    try:
        return kind(**plain)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}={fault['input']!r:.40}: {fault['msg']}") from None
