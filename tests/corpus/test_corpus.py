"""Manifests, Kaldi data folders and trial lists."""

import csv
import io
import unicodedata
import warnings

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from fixedvq.audio.reading import read_audio
from fixedvq.corpus import Clip, load_clips, load_corpus, read_clips
from fixedvq.errors import InputError, InputWarning
from fixedvq.files.text import cell_text, csv_text, read_text, text_cell

pytestmark = pytest.mark.filterwarnings("error::fixedvq.errors.InputWarning")

MANIFEST = """role,speaker,path,start,end
background,Zoë B,audio/ë.wav,,
enroll,007,audio/a.wav,0,4.5
enroll,7,audio/b.wav,0,4.5
test,007,audio/a.wav,4.5,7.125
test,7,audio/b.wav,5,
"""
KALDI = {
    "wav.scp": "ra audio/a.wav\nrb audio/b.wav\nrc audio/ë.wav\n",
    "segments": "a1 ra 0 4.5\na2 ra 4.5 8.01\nb1 rb 0 4\nb2 rb 4 -1\nc1 rc 0 8\n",
    "utt2spk": "a1 a\na2 a\nb1 b\nb2 b\nc1 c\n",
}
DAMAGE = st.lists(
    st.tuples(
        st.integers(0, 170), st.integers(0, 6), st.sampled_from([*",;\t\"'\n \\/#=|\x1b\x85", "", "1e999", "x" * 300])
    ),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "audio").mkdir()
    for seed, name in enumerate("abë"):
        samples = np.random.default_rng(seed).integers(-999, 999, 64000, np.int16)
        soundfile.write(folder / "audio" / f"{name}.wav", samples, 8000)
    return folder


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def from_manifest(folder, text=MANIFEST, **options):
    return load_corpus(saved(folder / "manifest.csv", text), **options)


def from_kaldi(folder, trials=None, **changes):
    data = folder / "data" / "dev"
    for name, text in KALDI.items():
        saved(data / name, changes.get(name.removesuffix(".scp"), text))
    return load_corpus(data, trials=None if trials is None else saved(folder / "trials", trials))


def named_trials(corpus):
    trials = zip(corpus.trial_model, corpus.trial_test, corpus.trial_target, strict=True)
    return [(corpus.speakers[model], corpus.tests[test].name, target) for model, test, target in trials]


def test_a_manifest_tries_every_test_against_every_speaker(folder):
    corpus = from_manifest(folder)
    assert corpus.background == (Clip("Zoë B", folder / "audio/ë.wav", None, None, "audio/ë.wav"),)
    assert corpus.enrolments[1] == (Clip("7", folder / "audio/b.wav", 0, 4.5, "audio/b.wav@0-4.5"),)
    assert named_trials(corpus) == [
        ("007", "audio/a.wav@4.5-7.125", True),
        ("007", "audio/b.wav@5-", False),
        ("7", "audio/a.wav@4.5-7.125", False),
        ("7", "audio/b.wav@5-", True),
    ]
    assert corpus.speaker_pairs().tolist() == [[0, 0, 1, 1], [0, 1, 0, 1]]
    assert load_clips(folder / "manifest.csv") == corpus.clips


SAVED_OTHERWISE = {
    "bom and crlf": "\ufeff" + MANIFEST.replace("\n", "\r\n"),
    "cr": MANIFEST.replace("\n", "\r"),
    "decimal commas": MANIFEST.replace(",", ";").replace("4.5", "4,5").replace("7.1", "7,1"),
    "quoted decimal commas": MANIFEST.replace("4.5", '"4,5"').replace("7.125", '"7,125"'),
    "tabs": MANIFEST.replace(",", "\t"),
    "letter case": MANIFEST.replace("role,speaker", "Role,SPEAKER").replace("test", "Test"),
    "units": MANIFEST.replace("start,end", "Start (s),end_time"),
    "spaces": MANIFEST.replace(",", " , ").replace("ë B", "ë\xa0B"),
    "empty rows": MANIFEST.replace("\n", "\n,,,,\n\n"),
    "title": 'sep=,\n"My corpus, June",,,,\n' + MANIFEST,
    "extra columns": "".join(f"note,{line},,\n" for line in MANIFEST.splitlines()),
    "backslashes": MANIFEST.replace("/", "\\"),
    "enrol": MANIFEST.replace("enroll", "enrol"),
    "decomposed accents": unicodedata.normalize("NFD", MANIFEST),
    "two files joined": MANIFEST.replace("test,007", "\ufeffrole,speaker,path,start,end\ntest,007"),
}


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_a_manifest_saved_another_way_is_the_same(folder, form):
    assert from_manifest(folder, SAVED_OTHERWISE[form]).clips == from_manifest(folder).clips


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b.wav,5", "gone.wav,5", r"line 6: .*gone\.wav: no such file"),
        ("7.125", "9", "line 5: .*end 9 s is beyond"),
        ("7.125", "4", "line 5: there is no audio"),
        ("7.125", "0:07", "line 5: end is '0:07'"),
        ("7.125", "7,125", "line 5: more cells than columns"),
        ("7.125", '"7,125"', "line 5: .*thousands"),
        ("test,7,", "tset,7,", "line 6: the role is 'tset'"),
        ("test,7,", "test,,", "line 6: the speaker is empty"),
        ("enroll,007", 'enroll,"007', "line 3: a quote"),
        ("ë.wav", "\x1b.wav", "line 2: .*control character"),
        ("ë.wav", "\ufeff.wav", "line 2: .*control character"),
        ("start,", "strat,", "line 1: column 'strat'"),
        ("start,end", "start_ms,end_ms", "line 1: column 'start_ms'"),
        ("start,end", "start,duration", "line 1: column 'duration'"),
        ("start,end", "start,start", "line 1: two columns"),
        ("speaker", "who", "no header row"),
        ("test,", "test,other", "no target trials"),
        (",007,", ",7,", "no impostor trials"),
        ("background", "test", "no background"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_line(folder, old, new, message):
    with pytest.raises(InputError, match=message):
        from_manifest(folder, MANIFEST.replace(old, new))


def test_narrow_audio_is_refused_on_loading(folder):
    with pytest.raises(InputError, match=r"line 2: .*frontend\.sample_rate"):
        from_manifest(folder, rate=16000)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("test,007,audio/../audio/a.wav,4,5", "overlaps enrolment"),
        ("background,7,audio/ë.wav,1,2", "also in the background.*'7'"),
        ("test,7,audio/b.wav,5,", "more than once"),
        ("enroll,x,audio/ë.wav,0,1\ntest,X,audio/ë.wav,1,2", "letter case"),
    ],
)
def test_a_misleading_experiment_is_warned_of(folder, row, message):
    with pytest.warns(InputWarning, match=message) as issued:
        corpus = from_manifest(folder, MANIFEST + row)
    assert corpus.warnings == (str(issued[0].message),)


@pytest.mark.parametrize("name", ["=1+1", "'=1+1", "'t Hart", "-1", "a*/b", 'say "hi", <b>', "#1", "9 lives"])
def test_a_written_manifest_reads_back(folder, name):
    rows = [[name if cell == "007" else cell for cell in row] for row in csv.reader(io.StringIO(MANIFEST))]
    corpus = from_manifest(folder, csv_text(rows))
    text = corpus.manifest(folder / "out")
    again = load_corpus(saved(folder / "out" / "manifest.csv", text))
    assert again.speakers == (name, "7")
    assert named_trials(again) == named_trials(corpus)
    assert [clip.path.resolve() for clip in again.clips] == [clip.path.resolve() for clip in corpus.clips]
    assert not any(cell.startswith(("=", "-")) for row in csv.reader(io.StringIO(text)) for cell in row)


def test_a_written_manifest_keeps_a_repeated_enrolment_row(folder):
    with pytest.warns(InputWarning, match="more than once"):
        corpus = from_manifest(folder, MANIFEST + "enroll,7,audio/b.wav,0,4.5")
        assert from_manifest(folder, corpus.manifest(folder)).clips == corpus.clips


@given(st.text("'=+-@\ta"))
def test_cells_read_back_and_are_never_formulas(text):
    assert cell_text(text_cell(text)) == text
    assert not text_cell(text).startswith(tuple("=+-@\t"))


@pytest.mark.parametrize(
    ("content", "message"),
    [("ë".encode("cp1252"), "UTF-8"), ("a".encode("utf-16"), "UTF-8"), (b"a\0", "UTF-8"), (bytes(99), "limit")],
)
def test_text_that_cannot_be_read_names_the_cure(tmp_path, content, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "text", max_bytes=50)


def test_restricting_keeps_the_trials_among_those_speakers(folder):
    corpus = from_manifest(folder, MANIFEST.replace("enroll,007", "enroll,c,audio/ë.wav,0,1\nenroll,007"))
    assert named_trials(corpus.restrict(["7", "007"])) == named_trials(from_manifest(folder))
    for speakers in (["7"], ["7", "007", "nobody"], []):
        with pytest.raises(InputError):
            corpus.restrict(speakers)


def test_clips_read_together_equal_clips_read_alone(folder):
    clips = from_manifest(folder).clips[::-1] * 2
    found = dict(read_clips(clips, 8000))
    for index, clip in enumerate(clips):
        assert np.array_equal(found[index], read_audio(clip.path, 8000, start=clip.start, end=clip.end))


@pytest.mark.parametrize(
    ("trials", "models"),
    [
        ("a a2 target\nb a2 nontarget\nb b2 target\n", "ab"),
        ("\ufeffa\ta2\tTarget\r\n\r\n# a note\r\n b  a2 nontarget \r\nb;b2;target", "ab"),
        ("a1 a2 target\nb1 a2 nontarget\nb1 b2 target\n", ("a1", "b1")),
        ("1 a1 a2\n0 b1 a2\n1 b1 b2\n", ("a1", "b1")),
        ("a,a2,1.0\nb,a2,0.0\nb,b2,1.0\n", "ab"),
        ("a a2 1\nb a2 0\nb b2 1\n", "ab"),
        ("model,test,Label\na1,a2,TRUE\nb1,a2,FALSE\nb1,b2,TRUE\n", ("a1", "b1")),
        ("test,,label,enroll,note\na2,,1,a,x\na2,,0,b,\nb2,,1,b,y\n", "ab"),
        ("target a a2\nnontarget b a2\ntarget b b2\n", "ab"),
    ],
)
def test_kaldi_data_with_either_kind_of_trial_list(folder, trials, models):
    corpus = from_kaldi(folder, trials)
    assert named_trials(corpus) == [(models[0], "a2", True), (models[1], "a2", False), (models[1], "b2", True)]
    assert [clip.name for clip in corpus.clips] == ["c1", "a1", "b1", "a2", "b2"]
    assert corpus.tests[1] == Clip("b", folder / "audio/b.wav", 4, None, "b2")
    again = from_manifest(folder, corpus.manifest(folder), trials=folder / "trials")
    assert (again.clips, named_trials(again)) == (corpus.clips, named_trials(corpus))


@pytest.mark.parametrize(
    "key",
    [
        "modelid\tsegment\tside\ttargettype\na\ta2\ta\ttarget\nb\ta2\ta\tnontarget\nb\tb2\ta\ttarget\n",
        "modelid,segmentid,side,targettype,lang,note\na,a2.sph,A,target,yue,\nb,a2.sph,A,nontarget,,1\nb,b2,A,target\n",
        "Segment_ID\tModelID\tsource\ttargettype\na2\ta\tcts\ttarget\na2\tb\tcts\tnontarget\nb2\tb\tafv\ttarget\n",
        "a a2 a target\nb a2 a nontarget\nb b2 a target\n",
    ],
    ids=["plain", "more columns", "no side", "no header"],
)
def test_a_nist_key(folder, key):
    corpus = from_kaldi(folder, key)
    assert named_trials(corpus) == [("a", "a2", True), ("b", "a2", False), ("b", "b2", True)]
    assert [clip.name for clip in corpus.clips] == ["c1", "a1", "b1", "a2", "b2"]  # no test is enrolled on
    again = from_manifest(folder, corpus.manifest(folder), trials=folder / "trials")
    assert (again.clips, named_trials(again)) == (corpus.clips, named_trials(corpus))


def test_the_side_of_a_nist_key_is_the_channel_that_is_read(folder):
    call = np.column_stack([read_audio(folder / f"audio/{name}.wav", 8000) for name in "ab"])
    soundfile.write(folder / "audio/call.wav", call, 8000)
    key = saved(folder / "key.tsv", "modelid\tsegment\tside\ttargettype\n7\tcall\tb\ttarget\n007\tcall\tb\tnontarget")
    listed = "".join(MANIFEST.splitlines(True)[:4]).replace("end\n", "end,channel_index\n")
    for tests in ("test,7,audio/call.wav,,", "test,007,audio/call.wav,,,0\ntest,7,audio/call.wav,,,1"):
        (test,) = from_manifest(folder, listed + tests, trials=key).tests
        assert test.speaker == "7" and np.array_equal(test.samples(8000), call[:, 1])
    with pytest.raises(InputError, match="line 2: 'call' is of the other side"):
        from_manifest(folder, listed + "test,7,audio/call.wav,,,0", trials=key)
    with pytest.raises(InputError, match="no channel 1"):
        from_kaldi(folder, "a a2 b target\nb a2 b nontarget")


def test_kaldi_data_without_trials_is_split(folder):
    corpus = from_kaldi(folder)
    assert len(corpus.speakers) == 2
    assert {clip.speaker for clip in corpus.background} == set("abc") - set(corpus.speakers)


def test_a_clip_may_be_a_model_in_one_trial_and_a_test_in_another(folder):
    assert len(from_kaldi(folder, "1 a1 a2\n0 a2 b1\n").tests) == 2
    with pytest.warns(InputWarning, match="overlaps enrolment"):
        from_kaldi(folder, "1 a1 a1\n0 a2 b1\n")
    with pytest.warns(InputWarning, match="2 trials have a label"):
        from_kaldi(folder, "0 a1 a2\n1 a2 b1\n")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trials": "1 a1 a2\n0 a1 b9"}, "line 2: 'b9' is not in the corpus"),
        ({"trials": "1,a1,a2\n#N/A,b1,b2\n0,b1,a2"}, "line 2: .* is not a trial"),
        ({"trials": "a1 a2"}, "line 1: .* is not a trial"),
        ({"trials": "1 a1 a2"}, "no impostor"),
        ({"trials": ""}, "no target"),
        ({"trials": "1 a1 a2\n0 b1 a2\n0 a1 a2"}, "line 3: line 1 has this trial with the other label"),
        ({"segments": "a1 ra 0 1 A"}, "line 1: the channel is 'A'"),
        ({"segments": KALDI["segments"].replace("b1 rb 0 4", "b1 rb 0 4 1")}, "line 3: .*no channel 1"),
        ({"segments": KALDI["segments"].replace("8.01", "8.6")}, "line 2: .*end 8.6 s is beyond"),
        ({"trials": "c c1 target"}, "line 1: speaker 'c' has no clip"),
        ({"wav": "ra audio/a.wav\nra audio/b.wav"}, "line 2: 'ra' is listed twice"),
        ({"wav": "ra audio/a.wav"}, "line 3: recording 'rb'"),
        ({"utt2spk": "a1 a"}, "line 2: utterance 'a2'"),
        ({"utt2spk": "a1"}, "line 1: 'a1' has no value"),
        ({"segments": "a1 ra 0 1"}, "utterance 'a2' is not in segments"),
        ({"segments": "a1 ra 0"}, "line 1: not a segment"),
        ({"segments": "a1 ra 0 nan"}, "line 1: there is no audio"),
    ],
)
def test_faulty_kaldi_data_and_trial_lists(folder, changes, message):
    with pytest.raises(InputError, match=message):
        from_kaldi(folder, **changes)


@pytest.mark.parametrize("line", ["{model} {test} {label}", "{label} {model} {test}"])
def test_a_model_named_like_a_label_is_not_taken_for_one(folder, line):
    trials = [("0", "a2", True), ("1", "a2", False), ("1", "b2", True)]
    text = "\n".join(line.format(model=model, test=test, label=int(label)) for model, test, label in trials)
    assert named_trials(from_kaldi(folder, text, utt2spk="a1 0\na2 0\nb1 1\nb2 1\nc1 c")) == trials


def test_a_trial_listed_twice_counts_once(folder):
    with pytest.warns(InputWarning, match=r"line 3: trials .* count once \(2 in all\)"):
        corpus = from_kaldi(folder, "1 a1 a2\n0 b1 a2\n1 a1 a2\n0 ./b1.wav a2.wav\n1 a2 a1\n")
    assert named_trials(corpus) == [("a1", "a2", True), ("b1", "a2", False), ("a2", "a1", True)]
    with pytest.warns(InputWarning, match="line 6: tests .* count once"):
        assert len(from_manifest(folder, MANIFEST + "test,7,audio/b.wav,5,").trial_target) == 4


def test_a_segment_may_end_half_a_second_past_its_file(folder):
    corpus = from_kaldi(folder, "a a2 1\nb a2 0", segments=KALDI["segments"].replace("8.01", "8.5"))
    assert np.array_equal(corpus.tests[0].samples(8000), read_audio(folder / "audio/a.wav", 8000, start=4.5))


def test_a_segments_channel_is_read_alone_and_kept_in_the_manifest(folder):
    call = np.column_stack([read_audio(folder / f"audio/{name}.wav", 8000) for name in "ab"])
    soundfile.write(folder / "audio/call.wav", call, 8000)
    segments = "a1 r 0 4 0\na2 r 4 8 0\nb1 r 4 8 1\nb2 r 0 4 1\nc1 rc 0 8\n"  # sides overlap in time, which is no leak
    trials = "a a2 1\nb a2 0\nb b2 1"
    corpus = from_kaldi(folder, trials, wav="r audio/call.wav\nrc audio/ë.wav", segments=segments)
    for each in (corpus, from_manifest(folder, corpus.manifest(folder), trials=folder / "trials")):
        found = dict(read_clips(each.tests, 8000))
        assert np.array_equal(found[0], call[32000:, 0]) and np.array_equal(found[1], call[:32000, 1])
        assert np.array_equal(np.concatenate(list(each.tests[1].blocks(8000))), found[1])


def test_without_a_background_every_speaker_is_tried(folder):
    from_kaldi(folder)
    corpus = load_corpus(folder / "data" / "dev", with_background=False)
    assert (corpus.speakers, corpus.background) == (("a", "b", "c"), ())
    assert from_manifest(folder, MANIFEST.replace("ë.wav", "gone.wav"), with_background=False).background == ()


def test_a_shell_pipe_is_never_run(folder):
    with pytest.raises(InputError, match="line 1: shell commands are never run"):
        from_kaldi(folder, wav=f"ra touch {folder}/ran |\n")
    assert not (folder / "ran").exists()


@settings(max_examples=150)
@given(DAMAGE, st.booleans())
def test_damaged_text_loads_or_gives_one_line(folder, damage, manifest):
    text = MANIFEST if manifest else "a a2 target\nb a2 nontarget\n1 b1 b2\n" * 5
    for position, length, insert in damage:
        text = text[:position] + insert + text[position + length :]
    with warnings.catch_warnings(action="ignore"):
        try:
            corpus = from_manifest(folder, text) if manifest else from_kaldi(folder, text)
        except InputError as error:
            assert str(error).isprintable()
        else:
            assert 0 < corpus.trial_target.sum() < len(corpus.trial_target)
