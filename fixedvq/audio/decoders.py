"""Audio files as streams of frames at their own rate: libsndfile for most, PyAV for those that it cannot read."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import soundfile

from fixedvq.audio import headers
from fixedvq.audio.raw import RawPcm
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.signals import signals_held

CONVERT = "convert it to WAV or FLAC"
SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"OggS", b"NIST", b"FORM", b".snd", b"dns.", b"caff", b"ID3")
# With --raw-rate, these would otherwise be taken for samples.
UNREADABLE = {
    b"\x93NUMPY": "it is a NumPy file; pass its array from Python, or save it as WAV",
    b"PK\x03\x04": "it is a ZIP archive; unpack it",
    b"\x1f\x8b\x08": "it is compressed with gzip; unpack it",
    b"#!AMR": f"AMR cannot be read; {CONVERT}",
    b"\x30\x26\xb2\x75": f"WMA cannot be read; {CONVERT}",
}
LIBSNDFILE_FLAC_BITS = (8, 16, 24)
BIG_ENDIAN_FORMATS = ("AIFF", "AU", "CAF")  # unless the header says otherwise
ENDLESS_BYTES = 1 << 40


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


def warn_truncated(path: Path) -> None:
    warnings.warn(f"{path}: the file is truncated, so only its start is read; copy it again", InputWarning, 2)


@contextmanager
def open_decoder(path: Path, raw: RawPcm | None) -> Iterator[Decoder]:
    """Open a file by what it holds, whatever its name says."""
    try:
        if not path.is_file():
            cause = "not a regular file" if path.exists() else "no such file"
            raise InputError(f"{path}: {cause}; give the path of an audio file")
        with io.FileIO(path) as file, _decoder_for(path, file, raw) as decoder:
            yield decoder
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(f"{path}: damaged, truncated or not audio ({cause}); copy it again or {CONVERT}") from error


def _decoder_for(path: Path, file: io.FileIO, raw: RawPcm | None) -> AbstractContextManager[Decoder]:
    header = headers.bytes_at(path, 0)
    if not header:
        raise InputError(f"{path}: the file is empty; record or copy it again")
    if header.startswith(b"NIST") and b"shorten" in header:
        raise InputError(f"{path}: shorten-coded SPHERE cannot be read; convert it with `sph2pipe -f wav`")
    for signature, cause in UNREADABLE.items():
        if header.startswith(signature):
            raise InputError(f"{path}: {cause}")
    if header[4:8] == b"ftyp":
        return _open_media(path, file, "mp4", "m4a")
    if header.startswith(b"\x1a\x45\xdf\xa3"):
        return _open_media(path, file, "matroska", "WebM")
    if (bits := headers.flac_bits(headers.after_id3(path))) and bits not in LIBSNDFILE_FLAC_BITS:
        return _open_media(path, file, "flac", f"{bits}-bit FLAC")
    # A raw capture that starts with the sample -1 looks like an MP3 frame, so libsndfile is not left to guess.
    if header.startswith(SIGNATURES) or path.suffix.lower() == ".mp3":
        return _open_sound(path, file)
    if headers.is_text(path):
        raise InputError(
            f"{path}: it is text, with no audio header; if it lists samples, save them as WAV or as binary"
        )
    if raw is None:
        raise InputError(f"{path}: no audio header found; {CONVERT}, or give --raw-rate if it is headerless PCM")
    sound = _Stream(file.fileno(), "r", raw.rate, 1, raw.subtype, raw.endian, "RAW", closefd=False)
    return _UnsignedDecoder(sound) if raw.sign_inverted else _SoundDecoder(sound)


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stop soundfile seeking after each read, which is slow in FLAC and fails in a file written to a pipe."""
        return False


class _Window:
    """A file as libsndfile is to see it: from `start` on, and with a `size` that need not be true."""

    def __init__(self, file: io.FileIO, start: int, size: int) -> None:
        self._file, self._start, self._size = file, start, size
        self.readinto = file.readinto
        self.seek(0)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> None:
        if (offset, whence) == (0, io.SEEK_END):  # this is how it asks for the size
            offset, whence = self._size, io.SEEK_SET
        self._file.seek(offset + self._start if whence == io.SEEK_SET else offset, whence)

    def tell(self) -> int:
        return self._file.tell() - self._start


class _WindowStream(_Stream):
    """libsndfile calls Python to read a _Window, and would take a KeyboardInterrupt there for the end of the file."""

    __init__ = signals_held()(_Stream.__init__)
    read = signals_held()(_Stream.read)
    seek = signals_held()(_Stream.seek)


class _SoundDecoder(AbstractContextManager["_SoundDecoder"]):
    def __init__(self, sound: _Stream) -> None:
        self._sound, self._position = sound, 0
        self.rate: int = sound.samplerate
        self.channels: int = sound.channels
        self.frames: int | None = sound.frames if sound.frames < headers.UNKNOWN_FRAMES else None
        self.slack = 0

    def __exit__(self, *_: Any) -> None:
        self._sound.close()

    def read(self, frames: int) -> np.ndarray:
        return self._read_as(frames, "int16" if self._sound.subtype == "PCM_16" else "float32")

    def skip(self, frames: int) -> int:
        if self.frames is None or self._sound.subtype not in headers.SAMPLE_BYTES:
            return 0
        self._sound.seek(frames, io.SEEK_CUR)
        self._position += frames
        return frames

    def _read_as(self, frames: int, dtype: str) -> np.ndarray:
        """It stops at the declared end, since the FLAC decoder would take a tag after that for damage."""
        block = self._sound.read(min(frames, self._sound.frames - self._position), dtype, always_2d=True)
        self._position += len(block)
        return block


class _UnsignedDecoder(_SoundDecoder):
    def read(self, frames: int) -> np.ndarray:
        return (self._read_as(frames, "int32") ^ np.int32(-(2**31))).astype(np.float32) / 2**31


class _LengthlessMp3Decoder(_SoundDecoder):
    """libsndfile would stop at a length that it guesses from the file's size, so it is told a huge size."""

    def __init__(self, path: Path, file: io.FileIO) -> None:
        super().__init__(_WindowStream(_Window(file, 0, ENDLESS_BYTES)))
        self._path, self._file, self.frames = path, file, None

    def read(self, frames: int) -> np.ndarray:
        block = super().read(frames)
        if not len(block) and self._path.stat().st_size - self._file.tell() > headers.HEADER_BYTES:
            warnings.warn(f"{self._path}: it is damaged, so only its start is read; copy it again", InputWarning, 2)
        return block


@contextmanager
def _open_sound(path: Path, file: io.FileIO) -> Iterator[Decoder]:
    with _Stream(file.fileno(), closefd=False) as sound:
        data_offset = file.tell()
        if sound.format == "MP3" and not re.search(b"Xing|Info", headers.after_id3(path)[:64]):
            decoder: _SoundDecoder = _LengthlessMp3Decoder(path, file)
        elif headers.runs_past_its_length(path, sound, data_offset):
            decoder = _SoundDecoder(_to_the_end(path, file, sound, data_offset))
        else:
            if headers.is_truncated(path, sound):
                warn_truncated(path)
            decoder = _SoundDecoder(sound)
        with decoder:
            yield decoder


def _to_the_end(path: Path, file: io.FileIO, sound: _Stream, data_offset: int) -> _Stream:
    """Open all that follows the header as samples of the format that it declares."""
    fault = f"{path}: its header declares less audio than the file holds"
    if sound.subtype not in headers.SAMPLE_BYTES:
        raise InputError(f"{fault}; mend it with `ffmpeg -ignore_length 1 -i FILE mended.wav`")
    warnings.warn(f"{fault}, as when a recorder loses power; it is read to the end", InputWarning, 2)
    usual = "BIG" if sound.format in BIG_ENDIAN_FORMATS else "LITTLE"
    samples = _Window(file, data_offset, path.stat().st_size - data_offset)
    endian = usual if sound.endian == "FILE" else sound.endian
    return _WindowStream(samples, "r", sound.samplerate, sound.channels, sound.subtype, endian, "RAW")


class _MediaDecoder:
    def __init__(self, blocks: Iterator[np.ndarray], rate: int, channels: int, seconds: float | None) -> None:
        self._blocks = blocks
        self.rate, self.channels = rate, channels
        self.frames = round(seconds * rate) if seconds else None
        self.slack = rate // 4  # a container's duration may include the codec's padding

    def read(self, frames: int) -> np.ndarray:
        return next(self._blocks, np.empty((0, self.channels), np.float32))

    def skip(self, frames: int) -> int:
        return 0


@contextmanager
def _open_media(path: Path, file: io.FileIO, container_name: str, form: str) -> Iterator[Decoder]:
    try:
        import av
    except ImportError as error:
        cure = "run `pip install 'fixedvq[media]'`, or convert it to WAV"
        raise InputError(f"{path}: {form} needs PyAV; {cure}") from error
    try:
        # An open file and a named container leave FFmpeg no playlist or URL to follow.
        with av.open(file, "r", format=container_name) as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise InputError(f"{path}: it has no audio track that can be decoded; {CONVERT}")
            stream = container.streams.audio[0]
            seconds = None
            if stream.duration and stream.time_base:
                seconds = float(stream.duration * stream.time_base)
            elif container.duration and len(container.streams) == 1:
                seconds = container.duration / av.time_base
            to_float = av.AudioResampler("fltp", rate=stream.cctx.rate)
            blocks = (part.to_ndarray().T for frame in container.decode(stream) for part in to_float.resample(frame))
            yield _MediaDecoder(blocks, stream.cctx.rate, stream.cctx.layout.nb_channels, seconds)
    except av.FFmpegError as error:
        raise InputError(f"{path}: damaged or truncated ({error.strerror}); copy it again or {CONVERT}") from error
