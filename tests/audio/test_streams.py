"""Files as stream recorders and miswired microphones leave them: joined, in unusual containers, or out of phase."""

import subprocess
from functools import cache

import numpy as np
import pytest
import soundfile
from tools import needs

import fixedvq
from fixedvq.audio.reading import duration, read_audio, read_spans
from fixedvq.audio.synthetic import voice
from fixedvq.errors import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("error")

RATE = 16000
PARTS = [voice(speaker, 0, 2, RATE) for speaker in range(3)]
FORMS = {
    "vorbis": "-f ogg -c:a libvorbis",
    "vorbis, one serial number": "-f ogg -c:a libvorbis -fflags +bitexact",
    "opus": "-f opus",
    "flac in ogg": "-f oga -c:a flac",
    "mp3": "-f mp3",
    "tagged mp3": "-f mp3 -q:a 4 -write_id3v1 1 -metadata title=Zoe",
    "mp3 without a length": "-f mp3 -write_xing 0 -id3v2_version 0",
}


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    path = tmp_path_factory.mktemp("coded") / "part"

    @cache
    def part(number, options):
        command = ["ffmpeg", "-v", "error", "-y", "-f", "s16le", "-ar", "16000", "-i", "-", *options.split(), path]
        subprocess.run(command, input=PARTS[number].tobytes(), check=True)
        return path.read_bytes()

    return part


def saved(folder, *parts):
    (path := folder / "stream.mp3").write_bytes(b"".join(parts))
    return path


def holds(samples, part):
    """Whether some stretch of the samples is nearly the part."""
    size = 1 << 18
    start = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(part, size).conj()).argmax()
    found = samples[start : start + len(part)]
    return np.corrcoef(found, part[: len(found)])[0, 1] > 0.9


@needs("ffmpeg")
@pytest.mark.parametrize("form", FORMS)
def test_joined_files_are_read_whole(form, coded, tmp_path):
    path = saved(tmp_path, *(coded(number, FORMS[form]) for number in range(3)))
    samples = read_audio(path, RATE)
    assert len(samples) / RATE == pytest.approx(6, abs=0.3) == duration(path)
    assert holds(samples, PARTS[1]) and holds(samples, PARTS[2])
    assert np.array_equal(read_audio(path, RATE, start=4.5, end=5), samples[72000:80000])


@needs("ffmpeg")
@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("form", ["vorbis", "opus", "flac in ogg"])
def test_ogg_that_is_cut_in_its_last_page_is_truncated(form, parts, coded, tmp_path):
    with pytest.raises(InputWarning, match="truncated"):
        read_audio(saved(tmp_path, (parts * coded(0, FORMS[form]))[:-20]), RATE)


@needs("ffmpeg")
def test_unlike_files_that_are_joined_are_read_or_name_the_cause(coded, tmp_path):
    samples = read_audio(saved(tmp_path, coded(0, "-f mp3"), coded(1, "-f mp3 -ar 44100 -ac 2")), RATE)
    assert len(samples) / RATE == pytest.approx(4, abs=0.2)
    for first, second, cause in (
        ("-f mp3", "-f mp3 -ar 8000", "8000 Hz is left out"),
        ("-f opus", "-f opus -ac 2", "unlike files are joined"),
        (FORMS["vorbis"], "-f opus", "unlike files are joined"),
        ("-f opus -ar 8000", "-f opus -ar 8000", "upper bands"),
        ("-f flac", "-f flac", "FLAC files joined"),
    ):
        with pytest.raises((InputError, InputWarning), match=cause):
            read_audio(saved(tmp_path, coded(0, first), coded(1, second)), RATE)


@needs("ffmpeg")
def test_flac_in_ogg_is_lossless_and_a_lost_page_is_noticed(coded, tmp_path):
    assert np.array_equal(read_audio(saved(tmp_path, coded(0, FORMS["flac in ogg"])), RATE), PARTS[0])
    whole = coded(0, FORMS["flac in ogg"] + " -page_duration 500000")
    with pytest.raises(InputWarning, match="truncated"):
        read_audio(saved(tmp_path, whole[: len(whole) // 2], bytes(99), whole[len(whole) // 2 + 99 :]), RATE)


def test_a_playlist_is_not_followed(tmp_path):
    soundfile.write(tmp_path / "other.wav", PARTS[0], RATE)
    for text in ("ffconcat version 1.0\nfile other.wav\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.wav\n"):
        with pytest.raises(InputError, match="not audio"):
            read_audio(saved(tmp_path, text.encode()), RATE)


@pytest.mark.parametrize("signs", [(1, -1), (1, -1, -1, 1)])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_channels_of_opposite_sign_do_not_cancel(signs, subtype, tmp_path):
    talk = np.concatenate([np.zeros(20 * RATE, np.int16), PARTS[0]])
    soundfile.write(path := tmp_path / "a.wav", np.outer(talk, np.int16(signs)), RATE, subtype)
    assert np.array_equal(read_audio(path, RATE), talk)
    assert np.array_equal(read_audio(path, RATE, start=21), talk[21 * RATE :])
    assert np.array_equal(dict(read_spans(path, RATE, [(None, None)], channel=1))[0], -talk)


@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_a_miswired_pair_with_its_own_gains_and_noise_gets_the_verdict_of_a_sound_one(tmp_path):
    speaker, talk = fixedvq.enroll(voice(0, 0, 24, RATE), design="lean"), voice(0, 1, 4, RATE)
    pair = np.outer(talk, [1, 0.95]) + np.random.default_rng(0).normal(0, 10, (len(talk), 2))
    results = []
    for signs in ([1, 1], [1, -1]):
        soundfile.write(path := tmp_path / "a.wav", np.rint(pair * signs).astype(np.int16), RATE)
        results.append(fixedvq.verify(speaker, path))
    assert results[0] == results[1] and results[0].confidence is not None
