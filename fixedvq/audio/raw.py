"""Headerless PCM, as captured from a board."""

from dataclasses import dataclass

from fixedvq.errors import InputError

DEFAULT_FORMAT = "s16le"
_WIDE = {f"{sign}{bits}": f"PCM_{bits}" for sign in "su" for bits in (16, 24, 32)} | {"f32": "FLOAT", "f64": "DOUBLE"}
# FFmpeg's name for each format, and libsndfile's.
SUBTYPES = {name + order: subtype for name, subtype in _WIDE.items() for order in ("le", "be")} | {
    "s8": "PCM_S8",
    "u8": "PCM_U8",
    "mulaw": "ULAW",
    "alaw": "ALAW",
}


@dataclass(frozen=True)
class RawPcm:
    """How to read a file that has no header. Files that have one ignore it."""

    rate: int
    format: str = DEFAULT_FORMAT

    @property
    def subtype(self) -> str:
        return SUBTYPES[self.format]

    @property
    def endian(self) -> str:
        return "BIG" if self.format.endswith("be") else "LITTLE"

    @property
    def needs_ffmpeg(self) -> bool:
        """libsndfile takes every wide sample as signed."""
        return self.format.startswith("u") and self.format != "u8"


def raw_pcm(raw_rate: int | None, raw_format: str | None = None) -> RawPcm | None:
    """What a caller's `raw_rate` and `raw_format` describe."""
    name = DEFAULT_FORMAT if raw_format is None else str(raw_format).lower().replace("_", "")
    if name not in SUBTYPES:
        raise InputError(f"--raw-format {raw_format!r:.40} is not known; give one of {', '.join(SUBTYPES)}")
    if raw_rate is None and raw_format is not None:
        raise InputError("--raw-format describes audio without a header, which holds no rate; give --raw-rate too")
    return None if raw_rate is None else RawPcm(raw_rate, name)
