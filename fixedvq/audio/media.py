"""Audio that FFmpeg's libraries decode, through PyAV."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np

from fixedvq.audio.headers import TAGS, bytes_at, ogg_pages
from fixedvq.errors import InputError

CONTAINERS = "mp3,aac,flac,ogg,mov,matroska,amr,asf,wav,aiff"  # none is a playlist, so no other file or URL is opened
EXACT_LENGTHS = ("flac", "mov", "matroska", "ogg")  # for the rest, FFmpeg may guess
XING_BYTES = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0f].{4}(.{4})", re.DOTALL)
WIDE_RATE = 16000  # as wide as speech needs
BLOCK_FRAMES = 1 << 14
MP3_FRAME_BYTES = 1441  # at most


class MediaDecoder:
    def __init__(self, path: Path, container: av.container.InputContainer, warn: Callable[[str], None]) -> None:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise InputError(f"{path}: it has no audio track that can be decoded; convert it to WAV or FLAC")
        self._path, self._container, self._stream, self._warn = path, container, container.streams.audio[0], warn
        codec, packets = self._stream.cctx, container.demux(self._stream)
        first = next(packets)
        self._blocks = self._decoded(chain([first], packets))
        self.rate, self.channels = codec.rate, codec.layout.nb_channels
        if (head := codec.extradata or b"").startswith(b"OpusHead"):  # Opus decodes at 48 kHz, however narrow it is
            self.rate = min(int.from_bytes(head[12:16], "little") or self.rate, self.rate)
        seconds = self._declared_seconds(first.pos or 0)
        self.frames = round(seconds * self.rate) if seconds else None
        self.slack = self.rate // 4  # a container's duration may include the codec's padding

    def read(self, frames: int) -> np.ndarray:
        return next(self._blocks, np.empty((0, self.channels), np.float32))

    def skip(self, frames: int) -> int:
        return 0

    def _declared_seconds(self, start: int) -> float | None:
        container, stream = self._container, self._stream
        if container.format.name == "mp3":  # its length holds unless more follows the bytes that it counts
            xing = XING_BYTES.search(bytes_at(self._path, max(start - MP3_FRAME_BYTES, 0), min(start, MP3_FRAME_BYTES)))
            if not xing or start + int.from_bytes(xing[1]) < self._path.stat().st_size - 128:  # an ID3v1 tag
                return None
        elif not container.format.name.startswith(EXACT_LENGTHS):
            return None
        if container.format.name == "ogg" and ogg_pages(self._path)[0]:  # it would be that of one stream
            return None
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return container.duration / av.time_base if container.duration and len(container.streams) == 1 else None

    def _decoded(self, packets: Iterator[av.Packet]) -> Iterator[np.ndarray]:
        frames, layout = chain.from_iterable(map(self._frames, packets)), self._stream.cctx.layout
        try:
            for (rate, *_), part in groupby(frames, lambda each: (each.rate, each.layout.name, each.format.name)):
                if rate < min(self.rate, WIDE_RATE):  # its upper bands would be empty
                    self._warn(f"a part at only {rate} Hz is left out; if unlike files were joined, give them apart")
                    continue
                to_float = av.AudioResampler("fltp", layout, self.rate, BLOCK_FRAMES)
                for frame in chain(part, [None]):
                    yield from (block.to_ndarray().T for block in to_float.resample(frame))
        except (av.error.PatchWelcomeError, av.error.ArgumentError) as error:  # as FFmpeg refuses that in Ogg
            cause = "its codec, rate or channels change partway, as when unlike files are joined"
            raise InputError(f"{self._path}: {cause}; give the parts apart") from error

    def _frames(self, packet: av.Packet) -> list[Any]:
        try:
            return packet.decode()
        except av.InvalidDataError:
            junk = bytes(packet).lstrip(b"\0")
            if junk and not junk.startswith(TAGS):  # which stand between joined MP3s
                self._warn("it is damaged or truncated, and what cannot be decoded is left out; copy it again")
            return []


@contextmanager
def open_media(
    path: Path, warn: Callable[[str], None], raw_format: str | None, **options: str
) -> Iterator[MediaDecoder]:
    options |= {"format_whitelist": raw_format or CONTAINERS, "protocol_whitelist": "file"}
    try:
        with av.open(f"file:{path}", format=raw_format, container_options=options) as container:
            yield MediaDecoder(path, container, warn)
    except av.FFmpegError as error:
        cause = f"damaged, truncated or not audio ({error.strerror})"
        raise InputError(f"{path}: {cause}; copy it again or convert it to WAV or FLAC") from error
