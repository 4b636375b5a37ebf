"""What a file's bytes say that libsndfile does not: that it is not audio, or that its header has the wrong length."""

import codecs
import io
import mmap
import re
from pathlib import Path

import soundfile

HEADER_BYTES = 1024
TEXT_BYTES = 4096
BLOCK_BYTES = 1 << 20
FLAC_READ_AHEAD = 1 << 14  # bytes, at most
OGG_PAGE_BYTES = 1 << 16  # at most
UNKNOWN_FRAMES = 1 << 60  # libsndfile gives a stream without a length about 2**63 frames
UNKNOWN_BYTES = 0x7E000000  # a writer that cannot seek back declares a length above this
OVERSTATED_DATA = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}
TAGS = (b"TAG", b"ID3", b"APETAGEX")
CHUNK = re.compile(rb"\0{0,3}(?!RIFF|FORM)[\w ]{4}(.{4})", re.DOTALL)  # after padding: a name, then a size


def bytes_at(path: Path, offset: int, count: int = HEADER_BYTES) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)


def ogg_pages(path: Path) -> tuple[bool, bool]:
    """Whether a second stream begins in an Ogg file, and whether its last page is whole and ends a stream."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        data.seek(max(data.rfind(b"OggS\0"), 0))
        last = data.read(OGG_PAGE_BYTES).ljust(27, b"\0")
        page_bytes = 27 + last[26] + sum(last[27 : 27 + last[26]])  # a header, its segments' sizes, the segments
        return data.find(b"OggS\0\2" + bytes(8), 1) > 0, bool(last[5] & 4) and len(last) >= page_bytes


def flac_near(file: io.FileIO) -> bool:
    """Whether another FLAC file starts about where the decoder, which reads ahead, has stopped."""
    file.seek(max(file.tell() - FLAC_READ_AHEAD, 1))
    return re.search(rb"fLaC[\0\x80]\0\0\x22", file.read(2 * FLAC_READ_AHEAD)) is not None


def is_text(path: Path, start: int = 0) -> bool:
    """Whether a file is text from `start` on. Its middle decides, since a serial log may open with a board's noise."""
    middle = bytes_at(path, start + max(path.stat().st_size - start - TEXT_BYTES, 0) // 4 * 2, TEXT_BYTES)
    # PowerShell's > writes UTF-16.
    wide = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(bytes_at(path, start, 2))
    text = middle.decode(wide or "utf-8", errors="replace")
    unprintable = len(re.findall(r"(?![\t\r\n\x1b])[\0-\x1f\x7f\ufffd]", text))
    # Samples of 8 bits can all be printable too, but are seldom digits and separators.
    numeric = len(re.findall(r"[\d\s,]", text, re.ASCII))
    return unprintable < 0.03 * len(text) < numeric and len(set(text)) > 1


def is_truncated(path: Path, sound: soundfile.SoundFile) -> bool:
    """Whether libsndfile has cut the declared length down to the data that it found, as it does without a word."""
    if sound.format == "NIST":
        declared = re.search(rb"sample_count -i (\d+)", bytes_at(path, 0))
        return declared is not None and int(declared[1]) > sound.frames
    size = path.stat().st_size
    counting_the_header = (size, size - 8) if sound.format.startswith("WAV") else ()  # a common slip in firmware
    return any(
        int(found) + 1 < int(declared) < UNKNOWN_BYTES and int(declared) not in counting_the_header
        for declared, found in OVERSTATED_DATA.findall(sound.extra_info)
    )


def runs_past_its_length(path: Path, sound: soundfile.SoundFile, data_offset: int) -> bool:
    """Whether samples follow the declared ones, as when a logger loses power before it updates the header."""
    if sound.format in ("FLAC", "NIST"):
        return False
    if sound.subtype in SAMPLE_BYTES:
        if sound.frames and "wasn't closed properly" in sound.extra_info:  # the one such case that libsndfile mends
            return True
        end = data_offset + sound.frames * sound.channels * SAMPLE_BYTES[sound.subtype]
    elif sound.format.startswith("WAV") and (data := re.search(rb"data(.{4})", bytes_at(path, 0), re.DOTALL)):
        end = data.end() + int.from_bytes(data[1], "little")
    else:
        return False
    size = path.stat().st_size
    if size - end < HEADER_BYTES:
        return False
    rest = bytes_at(path, end)
    chunk = CHUNK.match(rest)
    if chunk and min(int.from_bytes(chunk[1], "little"), int.from_bytes(chunk[1], "big")) <= size - end:
        return False
    if rest.lstrip(b"\0").startswith(TAGS) or is_text(path, end):
        return False
    # A logger may set aside more of a card than it fills.
    blocks = (bytes_at(path, offset, BLOCK_BYTES) for offset in range(end, size, BLOCK_BYTES))
    return not sound.frames or any(block.translate(None, b"\0\xff") for block in blocks)
