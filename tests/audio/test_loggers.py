"""Files from loggers, boards and taggers, whose headers are wrong or missing."""

import inspect
import io
import json
import shutil
import struct
import subprocess
import warnings

import numpy as np
import pytest
import soundfile
import typer
from hypothesis import given
from hypothesis import strategies as st

import fixedvq
from fixedvq.audio.raw import SUBTYPES
from fixedvq.audio.reading import duration, read_audio
from fixedvq.audio.synthetic import voice, write_corpus
from fixedvq.cli import app
from fixedvq.errors import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("error::fixedvq.errors.InputWarning")

RATE = 16000
SPEECH = voice(0, 0, 3, RATE)
ID3V1 = b"TAG" + b"A title".ljust(125, b"\0")


def coded(container, subtype="PCM_16", samples=SPEECH, endian=None):
    samples = samples / 32768 if subtype == "FLOAT" else samples
    soundfile.write(file := io.BytesIO(), samples, RATE, subtype, endian, container)
    return file.getvalue()


def saved(folder, content, name="log.wav"):
    (folder / name).write_bytes(content)
    return folder / name


def with_sizes(wav, riff_bytes, data_bytes):
    at = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", riff_bytes) + wav[8:at] + struct.pack("<I", data_bytes) + wav[at + 4 :]


def ffmpeg(*arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    command = ["ffmpeg", "-v", "error", "-i", "-", *map(str, arguments)]
    subprocess.run(command, input=coded("WAV"), check=True)


@pytest.mark.parametrize("sizes", [(0, 0), (8, 0), (36, 0), (96036, 0), (32036, 32000), (96036, 48000)])
def test_a_wav_whose_sizes_were_never_updated_is_read_to_the_end(tmp_path, sizes):
    path = saved(tmp_path, with_sizes(coded("WAV"), *sizes))
    with pytest.warns(InputWarning, match=r"log\.wav: its header declares less audio"):
        assert np.array_equal(read_audio(path, RATE), SPEECH)
        assert np.array_equal(read_audio(path, RATE, start=2), SPEECH[32000:])
        assert duration(path) == 3


@pytest.mark.parametrize("declared", [0, 16000])
@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        *((container, "PCM_16", None) for container in ("WAV", "RF64", "AIFF", "AU", "CAF")),
        *((container, "PCM_16", "LITTLE") for container in ("AIFF", "AU", "CAF")),
        ("WAV", "PCM_16", "BIG"),
        ("WAVEX", "PCM_24", None),
        ("WAV", "FLOAT", None),
    ],
)
def test_any_header_that_stops_short_is_read_past(tmp_path, container, subtype, endian, declared):
    stereo = np.column_stack([SPEECH, SPEECH])
    whole, early = (coded(container, subtype, each, endian) for each in (stereo, stereo[:declared]))
    header_bytes = len(whole) - stereo.size * {"PCM_16": 2, "PCM_24": 3, "FLOAT": 4}[subtype]
    with pytest.warns(InputWarning, match="read to the end"):
        assert np.array_equal(read_audio(saved(tmp_path, early[:header_bytes] + whole[header_bytes:]), RATE), SPEECH)


@given(st.integers(0, 20000), st.integers(0, 99), st.sampled_from([1, 8, 64]))
def test_no_run_of_samples_hides_behind_a_short_header(tmp_path_factory, declared, silent, quieter):
    samples = np.concatenate([np.zeros(40 * silent, np.int16), SPEECH[500 * silent // 2 :] // quieter])
    path = saved(tmp_path_factory.getbasetemp(), with_sizes(coded("WAV", samples=samples), 36, 2 * declared))
    with pytest.warns(InputWarning, match="read to the end"):
        assert np.array_equal(read_audio(path, RATE), samples)


@pytest.mark.parametrize("data_bytes", [0, 2048])
def test_a_compressed_wav_that_stops_short_is_read_to_the_end(tmp_path, data_bytes):
    whole = coded("WAV", "IMA_ADPCM")
    expected = read_audio(saved(tmp_path, whole), RATE)
    with pytest.warns(InputWarning, match="read to the end"):
        assert np.array_equal(
            read_audio(saved(tmp_path, with_sizes(whole, data_bytes + 52, data_bytes)), RATE), expected
        )


@pytest.mark.parametrize(
    "tail",
    [
        b"LIST" + struct.pack("<I", 4000) + b"INFO" + np.random.default_rng(0).bytes(3996),
        b"ID3\3\0\0\0\0\x1f\x20" + np.random.default_rng(0).bytes(4000),
        b"<device serial='1234'/>\n" * 99,
        ID3V1,
        bytes(32768),
        b"\xff" * 32768,
    ],
    ids=["chunk", "ID3v2", "XML", "ID3v1", "cluster", "erased flash"],
)
def test_what_is_not_audio_after_the_samples_is_passed_over(tmp_path, tail):
    assert np.array_equal(read_audio(saved(tmp_path, coded("WAV") + tail), RATE), SPEECH)


@pytest.mark.parametrize("sizes", [(96044, 96044), (96080, 96044), (96036, 96036)])
def test_a_data_size_that_counts_the_header_raises_no_alarm(tmp_path, sizes):
    wav = with_sizes(coded("WAV"), *sizes)
    assert np.array_equal(read_audio(saved(tmp_path, wav), RATE), SPEECH)
    with pytest.warns(InputWarning, match="truncated"):
        read_audio(saved(tmp_path, wav[:-20]), RATE)


@pytest.mark.parametrize("tag", [ID3V1, b"APETAGEX" + bytes(200) + ID3V1], ids=["ID3v1", "APE"])
def test_a_flac_with_a_tag_at_its_end_is_read_whole(tmp_path, tag):
    path = saved(tmp_path, coded("FLAC") + tag)
    assert np.array_equal(read_audio(path, RATE), SPEECH)
    assert np.array_equal(read_audio(path, RATE, start=2, end=3.01), SPEECH[32000:])


def crc(data, polynomial, bits):
    value = 0
    for byte in data:
        value ^= byte << (bits - 8)
        for _ in range(8):
            value = (value << 1 ^ polynomial * (value >> (bits - 1))) % (1 << bits)
    return value.to_bytes(bits // 8)


def verbatim_flac(samples, bits):
    """One uncompressed frame, since neither libsndfile nor FFmpeg writes 12 or 20 bits."""
    count = len(samples)
    info = struct.pack(">HH6xQ16x", count, count, RATE << 44 | (bits - 1) << 36 | count)
    frame = b"\xff\xf8\x70" + bytes([{12: 2, 20: 5, 32: 7}[bits] << 1, 0]) + struct.pack(">H", count - 1)
    words = "".join(f"{(each << 16 >> (32 - bits)) % (1 << bits):0{bits}b}" for each in samples.tolist())
    frame += crc(frame, 0x07, 8) + b"\x02" + int(words, 2).to_bytes(len(words) // 8)
    return b"fLaC\x80\0\0\x22" + info + frame + crc(frame, 0x8005, 16)


@pytest.mark.parametrize("bits", [12, 20, 32])
def test_flac_of_an_unusual_width_is_read(tmp_path, bits):
    samples = SPEECH[16000:18000] & ~15
    assert np.array_equal(read_audio(saved(tmp_path, verbatim_flac(samples, bits), "a.flac"), RATE), samples)


@pytest.mark.parametrize("tag", [b"", ID3V1, bytes(5000)], ids=["untagged", "ID3v1", "padded"])
def test_an_mp3_without_a_length_is_read_whole(tmp_path, tag):
    ffmpeg("-q:a", 2, "-write_xing", 0, path := tmp_path / "a.mp3")
    path.write_bytes(path.read_bytes() + tag)
    assert len(read_audio(path, RATE)) / RATE == duration(path)
    assert 3 <= duration(path) < 3.1


LOG = "".join(f"{each}\r\n" for each in SPEECH.tolist())
AS_TEXT = {
    "lines": LOG.encode(),
    "JSON": json.dumps({"samples": (SPEECH / 32768).tolist()}).encode(),
    "hex": SPEECH.tobytes().hex().encode(),
    "after a board's start-up noise": np.random.default_rng(0).bytes(300) + LOG.encode(),
    "coloured log": "".join(f"\x1b[0;32mI (12) mic: {line} µV\x1b[0m\n" for line in LOG.split()).encode(),
    "UTF-16": LOG.encode("utf-16"),
    "short": b"1, 2, -3",
}


@pytest.mark.parametrize("raw_rate", [None, RATE])
@pytest.mark.parametrize("form", AS_TEXT)
def test_samples_as_text_are_refused(tmp_path, form, raw_rate):
    with pytest.raises(InputError, match=r"serial\.raw: it is text"):
        read_audio(saved(tmp_path, AS_TEXT[form], "serial.raw"), RATE, raw_rate=raw_rate)


def test_a_numpy_file_is_not_taken_for_samples(tmp_path):
    np.save(path := tmp_path / "a.npy", SPEECH / 32768)
    with pytest.raises(InputError, match="NumPy"):
        read_audio(path, RATE, raw_rate=RATE)


@pytest.mark.parametrize("name", SUBTYPES)
def test_every_raw_format_is_read_as_ffmpeg_writes_it(tmp_path, name):
    ffmpeg("-f", name, path := tmp_path / "capture.raw")
    error = np.abs(read_audio(path, RATE, raw_rate=RATE, raw_format=name) - SPEECH.astype(int))
    assert np.all(error <= {"s8": 255, "u8": 255}.get(name, 16 + abs(SPEECH) / 16 if "law" in name else 0))


@pytest.mark.parametrize("level", [0, 0x20, 0x55, 0x60, 0x80, 0xFF])
def test_quiet_bytes_are_not_taken_for_text(tmp_path, level):
    samples = (level + SPEECH // 4096 * (level in (0x60, 0x80))).astype(np.uint8)
    path = saved(tmp_path, samples.tobytes(), "capture.raw")
    assert np.array_equal(read_audio(path, RATE, raw_rate=RATE, raw_format="u8"), (samples - 128.0) * 256)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"raw_format": "u8"}, "give --raw-rate"), ({"raw_rate": RATE, "raw_format": "s17"}, "s16le")],
)
def test_a_raw_format_that_cannot_be_used(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read_audio(saved(tmp_path, SPEECH.tobytes(), "capture.raw"), RATE, **options)


def test_every_command_and_call_with_a_raw_rate_takes_a_raw_format():
    for name, command in typer.main.get_command(app).commands.items():
        for names in ({each.name for each in command.params}, inspect.signature(getattr(fixedvq, name)).parameters):
            assert ("raw_rate" in names) == ("raw_format" in names)


def test_raw_captures_give_the_results_of_their_wav_files(tmp_path, run):
    warnings.simplefilter("ignore", InputWarning)  # the corpus is small
    write_corpus(tmp_path / "wav", RATE, speakers=3, background_speakers=0, tests=0, enroll_seconds=12).unlink()
    for wav in tmp_path.glob("wav/*/*.wav"):
        (folder := tmp_path / "raw" / wav.parent.name).mkdir(parents=True)
        (read_audio(wav, RATE).astype(int) + 32768).astype(">u2").tofile(folder / wav.name)
    raw, told = folder / wav.name, {"raw_rate": RATE, "raw_format": "u16be"}
    speaker = fixedvq.enroll(wav, design="lean")
    assert fixedvq.enroll(raw, design="lean", **told).to_bytes() == speaker.to_bytes()
    assert fixedvq.verify(speaker, raw, **told).score == fixedvq.verify(speaker, wav).score
    scores = fixedvq.evaluate(tmp_path / "raw", with_float=False, **told).fixed.scores
    assert np.array_equal(scores, fixedvq.evaluate(tmp_path / "wav", with_float=False).fixed.scores)
    run("features", raw, "--raw-rate", RATE, "--raw-format", "u16be", "--out", tmp_path / "f.npy")
    assert np.array_equal(np.load(tmp_path / "f.npy"), fixedvq.features(wav).values)
