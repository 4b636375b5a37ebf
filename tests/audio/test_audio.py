import shutil
import struct
import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from fixedvq.audio.reading import as_pcm, duration, read_audio, read_blocks, read_spans
from fixedvq.audio.synthetic import voice
from fixedvq.errors import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("error::fixedvq.errors.InputWarning")

RATE = 16000
SPEECH = voice(0, 0, 4, RATE)


def save(path, samples=SPEECH, rate=RATE, **options):
    soundfile.write(
        path, samples / 32768 if options.get("subtype") in ("FLOAT", "DOUBLE") else samples, rate, **options
    )
    return path


def convert(tmp_path, tool, options, name, piped=False):
    """Code SPEECH with sox or ffmpeg. Neither is told its length, nor can mend the header of a pipe."""
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    source = {"sox": "-R -t raw -r 16000 -e signed -b 16 -c 1 -", "ffmpeg": "-v error -f s16le -ar 16000 -i -"}[tool]
    path = tmp_path / name
    command = [tool, *source.split(), *options.split(), "-" if piped else path]
    output = subprocess.run(command, input=SPEECH.tobytes(), capture_output=True, check=True).stdout
    if piped:
        path.write_bytes(output)
    return path


def likeness(samples):
    """The correlation with SPEECH, allowing for a codec's delay in quarters of a sample."""
    size = 1 << 18
    products = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(SPEECH, size).conj(), 4 * size) * 4
    return products[:10000].max() / np.linalg.norm(samples) / np.linalg.norm(SPEECH)


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        ("a.wav", "WAV", "PCM_16"),
        ("a.wav", "WAV", "PCM_24"),
        ("a.wav", "WAVEX", "PCM_32"),
        ("a.wav", "WAV", "FLOAT"),
        ("a.wav", "RF64", "DOUBLE"),
        ("Zoë.flac", "FLAC", "PCM_16"),
        ("SA1.WAV", "NIST", "PCM_16"),
        ("misnamed.raw", "AIFF", "PCM_16"),
    ],
)
def test_lossless_forms_give_the_same_samples(tmp_path, name, container, subtype):
    path = save(tmp_path / name, format=container, subtype=subtype)
    assert np.array_equal(read_audio(path, RATE), SPEECH)
    assert np.array_equal(read_audio(path, RATE, start=1.5, end=2, raw_rate=8000), SPEECH[24000:32000])
    assert duration(path) == 4


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("tool", "options"),
    [("sox", f"-t {form}") for form in ("wav", "wav -b 24", "wav -e float", "wav -c 2", "flac", "sph", "aiff", "au")]
    + [("ffmpeg", f"-f {form}") for form in ("wav", "wav -c:a pcm_f32le", "flac", "aiff", "au", "matroska -c:a flac")],
)
def test_lossless_files_from_other_tools(tmp_path, tool, options, piped):
    path = convert(tmp_path, tool, options, "audio", piped)
    assert np.array_equal(read_audio(path, RATE), SPEECH)
    assert np.array_equal(read_audio(path, RATE, start=3), SPEECH[48000:])
    assert duration(path) == 4


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-f wav -c:a pcm_mulaw"),
        ("a.mp3", "-f mp3 -ar 44100 -ac 2"),
        ("a.mp3", "-f mp3 -ar 44100 -q:a 2 -id3v2_version 0"),
        ("a.ogg", "-f ogg -ar 48000 -c:a libvorbis"),
        ("a.opus", "-f opus"),
        ("a.webm", "-f webm -ar 48000 -ac 2"),
        ("a.m4a", "-f ipod -ar 44100 -movflags frag_keyframe+empty_moov"),
    ],
)
def test_lossy_files_are_read_whole(tmp_path, name, options, piped):
    path = convert(tmp_path, "ffmpeg", options, name, piped)
    samples = read_audio(path, RATE)
    assert len(samples) / RATE == pytest.approx(4, abs=0.07)
    assert duration(path) == pytest.approx(len(samples) / RATE, abs=0.03)
    assert likeness(samples) > 0.95
    part = read_audio(path, RATE, start=2, end=3)
    assert np.abs(part - samples[32000:48000])[200:-200].max() <= 1


def test_a_tag_that_is_not_utf8_does_not_stop_a_file(tmp_path):
    path = convert(tmp_path, "ffmpeg", "-f matroska -c:a flac -metadata title=Zoe", "a.mka")
    path.write_bytes(path.read_bytes().replace(b"Zoe", "Zoë".encode("latin-1"), 1))
    assert np.array_equal(read_audio(path, RATE), SPEECH)


@pytest.mark.parametrize("source_rate", [15625, 44100, 48000])
def test_channels_are_averaged_and_resampled_as_in_one_piece(tmp_path, source_rate):
    left, right = voice(0, 0, 9, source_rate), voice(1, 0, 9, source_rate)
    path = save(tmp_path / "a.wav", np.column_stack([left, right]), source_rate)
    expected = soxr.resample((left + right) / 2, source_rate, RATE)
    assert np.abs(read_audio(path, RATE) - expected).max() < 0.6


def test_headerless_pcm_needs_its_rate(tmp_path):
    samples = np.concatenate([np.array([-1025, 144], np.int16), SPEECH])  # these bytes start an MP3 frame too
    samples.tofile(path := tmp_path / "capture.bin")
    assert np.array_equal(read_audio(path, RATE, raw_rate=RATE), samples)
    for raw_rate in (None, 0, 16):
        with pytest.raises(InputError, match="--raw-rate"):
            read_audio(path, RATE, raw_rate=raw_rate)


def test_narrow_audio_names_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"a\.wav.*--set frontend\.sample_rate=8000"):
        read_audio(save(tmp_path / "a.wav", rate=8000), RATE)


def test_samples_beyond_full_scale_saturate(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", [0.5, 1.0, -1.0, 1.5, -1e30], RATE, "FLOAT")
    with pytest.warns(InputWarning, match=r"a\.wav: 2 samples"):
        assert read_audio(path, RATE).tolist() == [16384, 32767, -32768, 32767, -32768]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_samples_that_are_not_numbers(tmp_path, bad):
    soundfile.write(path := tmp_path / "a.wav", [0.5, bad], RATE, "FLOAT")
    with pytest.raises(InputError, match="NaN or infinite"):
        read_audio(path, RATE)


def wav_header(data_bytes):
    layout = struct.pack("<IHHIIHH", 16, 1, 1, RATE, 2 * RATE, 2, 16)
    riff_bytes = min(data_bytes + 36, 0xFFFFFFFF)
    return b"RIFF" + struct.pack("<I", riff_bytes) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", data_bytes)


def test_a_wav_of_unknown_length_is_read_whole(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(wav_header(0xFFFFFFFF) + SPEECH.tobytes())
    assert np.array_equal(read_audio(path, RATE), SPEECH)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (wav_header(0), "no samples"),
        (wav_header(100)[:30], "damaged"),
        (b"a transcript\n" * 99, "no audio header"),
        (b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(2000), "sph2pipe"),
        (b"#EXTM3U\n#EXTINF:4,\nother.wav\n", "no audio header"),
        (b"\0\0\0\x18ftypM4A " + bytes(99), "damaged|no audio track"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("read", [duration, lambda path: read_audio(path, RATE)])
def test_files_without_audio(tmp_path, content, cause, read):
    (path := tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.wav: .*({cause})"):
        read(path)


@pytest.mark.parametrize(
    "form", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC", "OGG", "MP3", "webm", "ipod"]
)
def test_a_truncated_file_is_never_read_in_silence(tmp_path, form):
    if form.isupper():
        path = save(tmp_path / "cut.mp3", format=form)
    else:
        path = convert(tmp_path, "ffmpeg", f"-f {form} -movflags faststart", "cut.mp3")
    assert len(read_audio(path, RATE)) >= len(SPEECH)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises((InputError, InputWarning), match=r"cut\.mp3: .*truncated"):
        read_audio(path, RATE)


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (2, 2), (3, 1), (4, None), (0, 4.1), (np.nan, 1), (0, np.inf)])
def test_spans_outside_the_file(tmp_path, start, end):
    with pytest.raises(InputError, match=r"a\.wav"):
        read_audio(save(tmp_path / "a.wav"), RATE, start=start, end=end)


@pytest.mark.parametrize("source_rate", [RATE, 22050])
@given(st.lists(st.tuples(st.floats(0, 19.9), st.floats(0.001, 12)), min_size=1, max_size=5))
def test_spans_read_together_equal_spans_cut_from_the_array(tmp_path_factory, source_rate, pieces):
    whole = np.random.default_rng(0).integers(-999, 999, 20 * source_rate, np.int16)
    path = save(tmp_path_factory.getbasetemp() / "spans.flac", whole, source_rate)
    spans = [(start, min(start + length, 20.01)) for start, length in pieces]
    found = dict(read_spans(path, RATE, spans))
    for index, (start, end) in enumerate(spans):
        piece = whole[round(start * source_rate) : round(end * source_rate)]
        assert np.array_equal(found[index], read_audio(save(path.with_name("piece.wav"), piece, source_rate), RATE))


def sparse_wav(path, seconds, declared=None):
    with path.open("wb") as file:
        file.write(wav_header(declared or seconds * RATE * 2))
        file.truncate(44 + seconds * RATE * 2)
    return path


@pytest.mark.parametrize("rate", [RATE, 8000])
def test_an_hour_streams_in_little_memory(tmp_path, rate):
    path = sparse_wav(tmp_path / "hour.wav", 3600)
    tracemalloc.start()
    count = sum(map(len, read_blocks(path, rate)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 3600 * rate
    assert peak < 8 << 20


def test_files_past_a_limit_are_refused_before_any_block(tmp_path):
    with pytest.raises(InputError, match="24 hours"):
        next(read_blocks(sparse_wav(tmp_path / "a.wav", 25 * 3600), RATE))


def test_a_piped_wav_longer_than_its_header_can_declare_is_read_whole(tmp_path):
    with (path := sparse_wav(tmp_path / "a.wav", 19 * 3600, declared=0x7FFFF000)).open("ab") as file:
        file.write(SPEECH.tobytes())
    with pytest.warns(InputWarning, match="read to the end"):
        assert np.array_equal(read_audio(path, RATE, start=19 * 3600), SPEECH)


def test_arrays_follow_one_rule():
    assert as_pcm([0.5, -1.0, 1.0, 0.6 / 32768]).tolist() == [16384, -32768, 32767, 1]
    assert as_pcm(np.array([0.5, 1.0], np.float16)).tolist() == [16384, 32767]
    assert as_pcm([-32768, 1, 32767]).tolist() == [-32768, 1, 32767]
    for array in (SPEECH[::2], SPEECH[::2].astype(">i2"), SPEECH[::2] / np.float32(32768)):
        pcm = as_pcm(array)
        assert pcm.flags.c_contiguous and pcm.dtype == np.int16 and np.array_equal(pcm, SPEECH[::2])
    with pytest.warns(InputWarning, match="1 samples"):
        assert as_pcm([1.2]).tolist() == [32767]


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((9, 2)),
        3,
        [np.nan],
        [np.inf],
        [32768],
        [300.0],
        [-3.0, 2.0, 0.0],
        [1j],
        ["a"],
        [True],
        [[1], [1, 2]],
        np.ones(3, np.uint8),
    ],
)
def test_arrays_that_are_not_audio_are_refused(array):
    with pytest.raises(InputError, match="samples: "):
        as_pcm(array)
