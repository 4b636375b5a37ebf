"""Audio files as streams of frames at their own rate.

libsndfile reads plain samples, FLAC and Ogg, where it is quicker or can seek. FFmpeg's libraries read the rest.
"""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import soundfile

from fixedvq.audio import headers
from fixedvq.audio.raw import RawPcm
from fixedvq.errors import InputError

Warn = Callable[[str], None]  # takes a fault of a file that is read all the same

CONVERT = "convert it to WAV or FLAC"
TRUNCATED = "the file is truncated, so only its start is read; copy it again"
SOUND = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"OggS", b"NIST", b"FORM", b".snd", b"dns.", b"caff")
MEDIA = re.compile(rb"ID3|....ftyp|\x1a\x45\xdf\xa3|#!AMR|\x30\x26\xb2\x75", re.DOTALL)  # MP3, m4a, WebM, AMR, WMA
# With --raw-rate, these would otherwise be taken for samples.
UNREADABLE = {
    b"\x93NUMPY": "it is a NumPy file; pass its array from Python, or save it as WAV",
    b"PK\x03\x04": "it is a ZIP archive; unpack it",
    b"\x1f\x8b\x08": "it is compressed with gzip; unpack it",
}
BIG_ENDIAN_FORMATS = ("AIFF", "AU", "CAF")  # unless the header says otherwise


class Decoder(Protocol):
    """An open recording."""

    rate: int
    channels: int
    frames: int | None  # as declared, if the file declares it
    slack: int  # frames by which a whole file may fall short of that

    def read(self, frames: int) -> np.ndarray:
        """Return about that many frames × channels, and none at the end: int16 if they are stored so, else float32."""

    def skip(self, frames: int) -> int:
        """Jump that many frames ahead if the samples after a jump are exact. Return the distance jumped."""


@contextmanager
def open_decoder(path: Path, raw: RawPcm | None, warn: Warn) -> Iterator[Decoder]:
    """Open a file by what it holds, whatever its name says."""
    try:
        if not path.is_file():
            cause = "not a regular file" if path.exists() else "no such file"
            raise InputError(f"{path}: {cause}; give the path of an audio file")
        with io.FileIO(path) as file, _decoder_for(path, file, raw, warn) as decoder:
            yield decoder
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(f"{path}: damaged, truncated or not audio ({cause}); copy it again or {CONVERT}") from error


def _decoder_for(path: Path, file: io.FileIO, raw: RawPcm | None, warn: Warn) -> AbstractContextManager[Decoder]:
    header = headers.bytes_at(path, 0)
    if not header:
        raise InputError(f"{path}: the file is empty; record or copy it again")
    if header.startswith(b"NIST") and b"shorten" in header:
        raise InputError(f"{path}: shorten-coded SPHERE cannot be read; convert it with `sph2pipe -f wav`")
    for signature, cause in UNREADABLE.items():
        if header.startswith(signature):
            raise InputError(f"{path}: {cause}")
    if header.startswith(SOUND):
        return _open_sound(path, file, header, warn)
    # A raw capture that starts with the sample -1 looks like an MP3 frame, so FFmpeg is not left to guess.
    if MEDIA.match(header) or path.suffix.lower() in (".mp3", ".aac"):
        return _open_media(path, warn)
    if headers.is_text(path):
        raise InputError(
            f"{path}: it is text, with no audio header; if it lists samples, save them as WAV or as binary"
        )
    if raw is None:
        raise InputError(f"{path}: no audio header found; {CONVERT}, or give --raw-rate if it is headerless PCM")
    if raw.needs_ffmpeg:
        return _open_media(path, warn, raw.format, sample_rate=str(raw.rate))
    return _SoundDecoder(_Stream(file.fileno(), "r", raw.rate, 1, raw.subtype, raw.endian, "RAW", closefd=False), file)


def _open_sound(path: Path, file: io.FileIO, header: bytes, warn: Warn) -> AbstractContextManager[Decoder]:
    if header.startswith(b"OggS"):
        is_chained, is_whole = headers.ogg_pages(path)
        if not is_whole:
            warn(TRUNCATED)
        if is_chained:  # libsndfile would read only the first stream
            return _open_media(path, warn)
    try:
        sound = _Stream(file.fileno(), closefd=False)
    except soundfile.LibsndfileError:  # such as FLAC of 20 bits, or FLAC in Ogg
        if not header.startswith((b"fLaC", b"OggS")):
            raise
        return _open_media(path, warn)
    if not headers.runs_past_its_length(path, sound, data_offset := file.tell()):
        if headers.is_truncated(path, sound):
            warn(TRUNCATED)
        return _SoundDecoder(sound, file)
    with sound:
        warn("its header declares less audio than it holds, as when a recorder loses power; it is read to the end")
        if sound.subtype not in headers.SAMPLE_BYTES:
            return _open_media(path, warn, ignore_length="1")
        endian = ("BIG" if sound.format in BIG_ENDIAN_FORMATS else "LITTLE") if sound.endian == "FILE" else sound.endian
        file.seek(0)
        samples = _Stream(
            file.fileno(), "r", sound.samplerate, sound.channels, sound.subtype, endian, "RAW", closefd=False
        )
        return _SoundDecoder(samples, file, header_bytes=data_offset)


def _open_media(
    path: Path, warn: Warn, raw_format: str | None = None, **options: str
) -> AbstractContextManager[Decoder]:
    from fixedvq.audio.media import open_media  # most runs need none of FFmpeg's libraries

    return open_media(path, warn, raw_format, **options)


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stop soundfile seeking after each read, which is slow in FLAC and fails in a file written to a pipe."""
        return False


class _SoundDecoder(AbstractContextManager["_SoundDecoder"]):
    def __init__(self, sound: _Stream, file: io.FileIO, header_bytes: int = 0) -> None:
        """libsndfile reads raw samples from wherever `file` stands, so moving that passes over a header."""
        self._sound, self._file, self._header_bytes, self._position = sound, file, header_bytes, 0
        self.rate: int = sound.samplerate
        self.channels: int = sound.channels
        self.frames: int | None = sound.frames if sound.frames < headers.UNKNOWN_FRAMES else None
        self.slack = 0
        if header_bytes:
            frame_bytes = self.channels * headers.SAMPLE_BYTES[sound.subtype]
            self.frames = (file.seek(0, io.SEEK_END) - header_bytes) // frame_bytes
            file.seek(header_bytes)

    def __exit__(self, *_: Any) -> None:
        self._sound.close()

    def read(self, frames: int) -> np.ndarray:
        """It stops at the declared end, since the FLAC decoder would take a tag after that for damage."""
        dtype = "int16" if self._sound.subtype == "PCM_16" else "float32"
        block = self._sound.read(min(frames, self._sound.frames - self._position), dtype, always_2d=True)
        self._position += len(block)
        if not len(block) and self._sound.format == "FLAC" and headers.flac_near(self._file):
            raise InputError(f"{self._file.name}: it is several FLAC files joined as bytes; join them with sox")
        return block

    def skip(self, frames: int) -> int:
        if self.frames is None or self._sound.subtype not in headers.SAMPLE_BYTES:
            return 0
        self._sound.seek(frames, io.SEEK_CUR)
        self._file.seek(self._header_bytes, io.SEEK_CUR)
        self._position += frames
        return frames
