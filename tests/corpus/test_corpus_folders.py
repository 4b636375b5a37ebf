"""Folders of speakers, and the rule that splits them."""

import numpy as np
import pytest
import soundfile

from fixedvq.corpus import load_clips, load_corpus, read_clips
from fixedvq.errors import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("error::fixedvq.errors.InputWarning")


def build(root, names, seconds=3):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / name, np.zeros(round(1000 * seconds), np.int16), 1000, format="WAV")
    return root


def seconds(clips, rate=1000):
    return sum(len(samples) for _, samples in read_clips(clips, rate)) / rate


@pytest.mark.parametrize(
    ("pattern", "speaker"),
    [
        ("{n}/{take}.wav", "{n}"),
        ("corpus/wav/s{n}/day{take}/a.WAV", "s{n}"),
        ("train-{take}/s{n}/a.flac", "s{n}"),
        ("LibriSpeech/part{half}/{n}/5{take}/{n}-5{take}-0001.flac", "{n}"),
        ("vox{half}/wav/id1000{n}/video{take}/00001.wav", "id1000{n}"),
        ("timit/test/dr{n}/fabc{n}/sx{take}.wav", "fabc{n}"),
        ("word{take}/0a7c2a8{n}_nohash_0.wav", "0a7c2a8{n}"),
        ("recordings/{take}_name{n}_0.wav", "name{n}"),
        ("s{n}/1_take{half}_{take}.wav", "s{n}"),
    ],
)
def test_speakers_are_found_at_any_depth(tmp_path, pattern, speaker):
    names = {pattern.format(n=n, take=take, half=n % 2): speaker.format(n=n) for n in range(1, 7) for take in range(3)}
    build(tmp_path, names)
    for clutter in (".DS_Store", "._x.wav", "x.trans.txt", "SA1.PHN"):
        (tmp_path / min(names)).with_name(clutter).write_text("not audio")
    build(tmp_path, ["__MACOSX/a/x.wav", ".trash/x.wav"])
    (tmp_path / "loop").symlink_to(tmp_path)
    assert {clip.name: clip.speaker for clip in load_clips(tmp_path)} == names
    corpus = load_corpus(tmp_path)
    assert len(corpus.speakers) == 4
    assert {clip.speaker for clip in corpus.background} == set(names.values()) - set(corpus.trial_speakers)


def test_long_recordings_are_cut_by_a_seeded_rule(tmp_path):
    root = build(tmp_path / "corpus", [f"{n}/all.wav" for n in range(9)], seconds=200)
    corpus = load_corpus(root)
    assert [(clip.start, clip.end) for clip in corpus.enrolments[0]] == [(0, 24)]
    assert [(clip.start, clip.end) for clip in corpus.tests[:20]] == [(t, t + 3) for t in range(24, 84, 3)]
    assert (len(corpus.tests), seconds(corpus.background)) == (6 * 20, 480)
    assert load_corpus(root).clips == corpus.clips != load_corpus(root, seed=1).clips
    (root / "split.csv").write_text(corpus.manifest(root))
    assert load_corpus(root / "split.csv").clips == corpus.clips
    with pytest.warns(InputWarning, match=r"split\.csv"):
        load_corpus(root)


def test_speech_commands_tries_the_speakers_who_say_enough(tmp_path):
    words = [f"{word}/many{n}_nohash_{take}.wav" for word in ("go", "no", "up") for n in range(4) for take in (0, 1)]
    build(tmp_path, [*words, "go/few0_nohash_0.wav", "no/few1_nohash_0.wav", "_background_noise_/tap.wav"], seconds=1)
    corpus = load_corpus(tmp_path)
    assert corpus.speakers == ("many0", "many1", "many2", "many3")
    assert {clip.speaker for clip in corpus.background} == {"few0", "few1"}
    with pytest.warns(InputWarning, match="1 files have no speaker in their name"):
        assert load_corpus(build(tmp_path, ["go/mine.wav"])).clips == corpus.clips


def test_timit_follows_the_paper(tmp_path):
    sentences = ["SA1", "SA2", "SI1", "SI2", "SI3", "SX1", "SX2", "SX3", "SX4", "SX5"]
    speakers = ["TRAIN/DR1/FAAA0", "TRAIN/DR2/MBBB0", "TEST/DR1/FCCC0", "TEST/DR2/MDDD0"]
    build(tmp_path, [f"{speaker}/{sentence}.WAV" for speaker in speakers for sentence in sentences])
    build(tmp_path, ["TEST/DR1/FCCC0/SA1.WAV.wav"])
    with pytest.warns(InputWarning, match="1 files differ from another only in suffix"):
        corpus = load_corpus(tmp_path)
    assert corpus.speakers == ("FCCC0", "MDDD0")
    assert [clip.path.stem for clip in corpus.enrolments[0]] == sentences[:8]
    assert [clip.path.stem for clip in corpus.tests] == sentences[8:] * 2
    assert {clip.speaker for clip in corpus.background} == {"FAAA0", "MBBB0"}


def test_a_voxceleb_list_names_files_below_the_folder(tmp_path):
    root = build(tmp_path / "vox", [f"aac/id1000{n}/v/0000{take}.flac" for n in (1, 2) for take in (1, 2)])
    trials = tmp_path / "trials.txt"
    trials.write_text("1 id10001/v/00001.wav id10001/v/00002.wav\n0 id10001/v/00001.wav id10002\\v\\00001.wav\n")
    with pytest.warns(InputWarning, match="also in the background"):
        corpus = load_corpus(root, trials=trials)
    assert [clip.speaker for clip in corpus.tests] == ["id10001", "id10002"]
    assert [clip.name for clip in corpus.background] == ["aac/id10002/v/00002.flac"]
    trials.write_text("1 00001.wav 00002.wav")
    with pytest.raises(InputError, match="fits 2 clips"):
        load_corpus(root, trials=trials)


def test_files_outside_speaker_folders_are_warned_of(tmp_path):
    with pytest.warns(InputWarning, match="each file is taken as a speaker"):
        assert [clip.speaker for clip in load_clips(build(tmp_path, ["007.wav", "7.wav"]))] == ["007", "7"]
    with pytest.warns(InputWarning, match="2 files are in no speaker's folder"):
        assert len(load_clips(build(tmp_path, ["a/1.wav", "b/1.wav"]))) == 2


def test_headerless_files_count_once_their_rate_is_given(tmp_path):
    (tmp_path / "a").mkdir()
    np.arange(2000, dtype=">i2").tofile(tmp_path / "a" / "capture.raw")
    [clip] = load_clips(tmp_path, raw_rate=8000, raw_format="s16be")
    assert (clip.name, clip.samples(8000).tolist()) == ("a/capture.raw", list(range(2000)))
    with pytest.raises(InputError, match="--raw-rate"):
        load_clips(tmp_path)


def test_what_is_not_a_corpus(tmp_path):
    build(tmp_path, ["a/1.wav", "b/1.wav"])
    for name, message in [("", "at least 3"), ("a/1.wav", "not a corpus"), ("gone", "No such file")]:
        with pytest.raises(InputError, match=message):
            load_corpus(tmp_path / name)


def test_the_real_corpus_has_the_trials_that_the_manual_quotes(speech):
    for name, targets, impostors in [("same-chapter", 765, 35955), ("cross-chapter", 381, 17907)]:
        assert np.bincount(load_corpus(speech / f"{name}.csv").trial_target).tolist() == [impostors, targets]
    for name, tried, others in [("digits", 4, 2), ("speakers", 32, 16)]:
        corpus = load_corpus(speech / name)
        assert (len(corpus.speakers), len({clip.speaker for clip in corpus.background})) == (tried, others)
        assert 10 < seconds(corpus.enrolments[0], 8000) <= 25
