"""Audio files as streams of frames at their own rate: libsndfile for most, PyAV for m4a and WebM."""

import io
import os
import re
import shutil
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile

from fixedvq.audio.raw import RawPcm
from fixedvq.errors import InputError, InputWarning

CONVERT = "convert it to WAV or FLAC"
HEADER_BYTES = 1024
SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"OggS", b"NIST", b"FORM", b".snd", b"caff", b"ID3")
UNKNOWN_FRAMES = 1 << 60  # libsndfile gives a stream without a length about 2**63 frames
UNKNOWN_BYTES = 0x7E000000  # a writer that cannot seek back declares a length above this
OVERSTATED_DATA = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)


class Decoder(Protocol):
    """An open recording."""

    rate: int
    frames: int | None  # as declared, if the file declares it
    slack: int  # frames by which a whole file may fall short of that

    def read(self, frames: int) -> np.ndarray:
        """Return about that many frames × channels, and none at the end: int16 if they are stored so, else float32."""

    def skip(self, frames: int) -> int:
        """Jump that many frames ahead if the samples after a jump are exact. Return the distance jumped."""


def warn_truncated(path: Path) -> None:
    warnings.warn(f"{path}: the file is truncated, so only its start is read; copy it again", InputWarning, 2)


@contextmanager
def open_decoder(path: Path, raw: RawPcm | None) -> Iterator[Decoder]:
    """Open a file by what it holds, whatever its name says."""
    try:
        if not path.is_file():
            cause = "not a regular file" if path.exists() else "no such file"
            raise InputError(f"{path}: {cause}; give the path of an audio file")
        with io.FileIO(path) as file:
            header = file.read(HEADER_BYTES)
            file.seek(0)
            if not header:
                raise InputError(f"{path}: the file is empty; record or copy it again")
            if header.startswith(b"NIST") and b"shorten" in header:
                raise InputError(f"{path}: shorten-coded SPHERE cannot be read; convert it with `sph2pipe -f wav`")
            if header[4:8] == b"ftyp" or header.startswith(b"\x1a\x45\xdf\xa3"):
                with _open_media(path, file, "mp4" if header[4:8] == b"ftyp" else "matroska") as decoder:
                    yield decoder
            else:
                with _open_sound(path, file, header, raw) as decoder:
                    yield decoder
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stop soundfile seeking after each read, which is slow in FLAC and fails in a file written to a pipe."""
        return False


class _SoundDecoder:
    def __init__(self, sound: _Stream) -> None:
        self._sound = sound
        self._dtype = "int16" if sound.subtype == "PCM_16" else "float32"
        self.rate: int = sound.samplerate
        self.frames: int | None = sound.frames if sound.frames < UNKNOWN_FRAMES else None
        self.slack = 0

    def read(self, frames: int) -> np.ndarray:
        return self._sound.read(frames, self._dtype, always_2d=True)

    def skip(self, frames: int) -> int:
        exact = self._sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))
        if self.frames is None or not exact:
            return 0
        self._sound.seek(frames, io.SEEK_CUR)
        return frames


class _UnsignedDecoder(_SoundDecoder):
    def read(self, frames: int) -> np.ndarray:
        signed = self._sound.read(frames, "int32", always_2d=True) ^ np.int32(-(2**31))
        return signed.astype(np.float32) / 2**31


@contextmanager
def _open_sound(path: Path, file: io.FileIO, header: bytes, raw: RawPcm | None) -> Iterator[Decoder]:
    # A raw capture that starts with the sample -1 looks like an MP3 frame, so libsndfile is not left to guess.
    signed = header.startswith(SIGNATURES) or path.suffix.lower() == ".mp3"
    if not signed and raw is None:
        raise InputError(f"{path}: no audio header found; {CONVERT}, or give --raw-rate if it is headerless PCM")
    try:
        if raw and not signed:
            sound = _Stream(file.fileno(), "r", raw.rate, 1, raw.subtype, raw.endian, "RAW", closefd=False)
        else:
            sound = _Stream(file.fileno(), closefd=False)
        with sound:
            if sound.format == "MP3" and not _has_length_tag(path, header):
                # In a file, libsndfile would guess the length from the first frame's bit rate and stop reading there.
                with _as_pipe(path, _id3_bytes(header)) as pipe, _Stream(pipe, closefd=False) as stream:
                    yield _SoundDecoder(stream)
            else:
                _check_whole(path, sound, header)
                yield (_UnsignedDecoder if raw and not signed and raw.sign_inverted else _SoundDecoder)(sound)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(f"{path}: damaged, truncated or not audio ({cause}); copy it again or {CONVERT}") from error


def _id3_bytes(header: bytes) -> int:
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:10])))
    return 10 + size if header.startswith(b"ID3") else 0


def _has_length_tag(path: Path, header: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(_id3_bytes(header))
        return re.search(b"Xing|Info", file.read(64)) is not None


@contextmanager
def _as_pipe(path: Path, offset: int) -> Iterator[int]:
    """Yield the descriptor of a pipe that carries the file from `offset` on."""

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe, path.open("rb") as file:
            file.seek(offset)
            shutil.copyfileobj(file, pipe)

    reader, writer = os.pipe()
    threading.Thread(target=feed, daemon=True).start()
    try:
        yield reader
    finally:
        os.close(reader)


def _check_whole(path: Path, sound: _Stream, header: bytes) -> None:
    """Warn where libsndfile has cut the declared length down to the data it found, as it does without a word."""
    if sound.format == "NIST":
        declared = re.search(rb"sample_count -i (\d+)", header)
        truncated = declared is not None and int(declared[1]) > sound.frames
    elif sound.format == "OGG":
        truncated = sound.frames >= UNKNOWN_FRAMES or "lacks an end-of-stream" in sound.extra_info.lower()
    else:
        sizes = OVERSTATED_DATA.findall(sound.extra_info)
        truncated = any(int(found) + 1 < int(declared) < UNKNOWN_BYTES for declared, found in sizes)
    if truncated:
        warn_truncated(path)
    data = re.search(r"^data : (\d+)$", sound.extra_info, re.MULTILINE)
    if data and sound.format.startswith("WAV") and path.stat().st_size > int(data[1]) + (1 << 20) > UNKNOWN_BYTES:
        raise InputError(f"{path}: it holds more audio than its WAV header can declare; convert it to FLAC")


class _MediaDecoder:
    def __init__(self, blocks: Iterator[np.ndarray], rate: int, seconds: float | None) -> None:
        self._blocks = blocks
        self.rate = rate
        self.frames = round(seconds * rate) if seconds else None
        self.slack = rate // 4  # a container's duration may include the codec's padding

    def read(self, frames: int) -> np.ndarray:
        return next(self._blocks, np.empty((0, 1), np.float32))

    def skip(self, frames: int) -> int:
        return 0


@contextmanager
def _open_media(path: Path, file: io.FileIO, container_name: str) -> Iterator[Decoder]:
    try:
        import av
    except ImportError as error:
        raise InputError(f"{path}: m4a and WebM need PyAV; run `pip install 'fixedvq[media]'` or {CONVERT}") from error
    try:
        # An open file and a named container leave FFmpeg no playlist or URL to follow.
        with av.open(file, "r", format=container_name, metadata_errors="ignore") as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise InputError(f"{path}: it has no audio track that can be decoded; {CONVERT}")
            stream = container.streams.audio[0]
            seconds = None
            if stream.duration and stream.time_base:
                seconds = float(stream.duration * stream.time_base)
            elif container.duration and len(container.streams) == 1:
                seconds = container.duration / av.time_base
            to_float = av.AudioResampler("fltp", rate=stream.rate)
            blocks = (part.to_ndarray().T for frame in container.decode(stream) for part in to_float.resample(frame))
            yield _MediaDecoder(blocks, stream.rate, seconds)
    except av.FFmpegError as error:
        raise InputError(f"{path}: damaged or truncated ({error.strerror}); copy it again or {CONVERT}") from error
