"""`trace --against`, on dumps as other programs save them."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import soundfile
from exported import lean_background
from hypothesis import given
from hypothesis import strategies as st

import fixedvq
from firmware_model.ctext import Table
from firmware_model.differences import Difference, check_dumps
from firmware_model.dumps import read_dump
from fixedvq import InputError
from fixedvq.audio.synthetic import voice
from fixedvq.background_training.synthetic import synthetic_speaker

PCM = np.concatenate([np.zeros(3200, np.int16), voice(0, 0, 0.6, 16000)])


@pytest.fixture(scope="module")
def trace():
    return fixedvq.trace(PCM)


@pytest.fixture
def check(trace, tmp_path):
    def check(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8", newline="")
        return check_dumps(tmp_path, trace.stages, trace.frames, 160)

    return check


def table(values, cell="{}", between=",", end="\n"):
    return "".join(between.join(map(cell.format, np.ravel(row).tolist())) + end for row in values)


def words(values, bits, form="{:0{}x}\n"):
    return "".join(form.format(each % 2**bits, -(-bits // 4)) for each in values.ravel().tolist())


@pytest.mark.parametrize("settings", [{}, {"frontend.fft": "packed", "scoring.frame_step": 2}])
def test_a_trace_agrees_with_its_own_files(tmp_path, settings):
    speaker = synthetic_speaker(lean_background(*settings.items()))
    stages = fixedvq.trace(PCM, tmp_path, model=speaker).stages
    dumps = fixedvq.trace(PCM, model=speaker, against=tmp_path).dumps
    assert dumps and len(dumps.stages) == 2 * len(stages) and not dumps.ignored


FORMS = {
    "semicolons.csv": lambda v: "\ufeffsep=;\r\n" + table(v, "{},00", ";", ";;\r\n") + ";;;\r\n",
    "titled.csv": lambda v: "Run 3, cepstra\n\n" + table([range(20)], "c{}") + table(v, '"{}"'),
    "thousands.csv": lambda v: table(v, '"{:,}"').replace("-", "−"),
    "points.csv": lambda v: table(v, "{:,}", ";").replace(",", "."),
    "savetxt.csv": lambda v: "# cepstra\n" + table(v, "{:.18e}", " "),
    "pandas.csv": lambda v: "," + table([range(20)]) + table(np.column_stack([np.arange(len(v)), v])),
    "numbered.csv": lambda v: table([range(20)]) + table(v),
    "padded.csv": lambda v: table(v, "{:7}", " "),
    "unsigned.csv": lambda v: table(v.ravel().view(np.uint16), "{:6}"),
    "tabs.TSV": lambda v: table(v, between="\t"),
    "upper.hex": lambda v: "/* cepstra,\n Q7.8 */\n" + words(v, 16).upper().replace("\n", "\r\n"),
    "extended.mem": lambda v: words(v, 32, "{:09_x} "),
    "long.hex": lambda v: words(v, 64),
    "narrow.hex": lambda v: words(v, 15),
    "printf.hex": lambda v: words(v, 32, "0x{:x},\n"),
    "addressed.hex": lambda v: "@14\n" + words(v[1:], 16) + "@0 " + words(v[:1], 16, "{:x} "),
    "roomy.hex": lambda v: words(v, 16) + "xxxx\n" * 99,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_one_wrong_value(trace, check, form):
    values, name = trace["cepstra"].copy(), f"Cepstra{Path(form).suffix}"
    assert check({name: FORMS[form](values)})
    values[31, 4] -= 1
    dumps = check({name: FORMS[form](values)})
    assert dumps.first_difference == Difference("cepstra", 31, 4, values[31, 4] + 1, values[31, 4])
    assert (dumps.stages[0].differing, dumps.stages[0].mean_error, dumps.stages[0].remarks) == (1, -1, [])


@given(st.sampled_from(["i1", "i2", "i4", "u2", "u4"]), st.data())
def test_any_words_are_read_back(tmp_path_factory, kind, data):
    limits, folder = np.iinfo(kind), tmp_path_factory.mktemp("dump")
    stage = Table("any", np.array(data.draw(st.lists(st.integers(limits.min, limits.max), max_size=9)), kind))
    for name, text in (("a.hex", stage.hex()), ("a.csv", table(stage.values))):
        (folder / name).write_text(text)
        assert read_dump(folder / name, stage).tolist() == stage.values.tolist()


@pytest.mark.parametrize(("name", "cell"), [("hex", "xxxx"), ("hex", "0x12"), ("hex", "00Z0"), ("csv", "  X")])
def test_an_unknown_value_is_a_difference(trace, check, name, cell):
    lines = (words(trace["logs"], 16) if name == "hex" else table(trace["logs"].ravel())).splitlines()
    lines[0] = lines[25 * 40 + 3] = cell
    (stage,) = check({f"logs.{name}": "\n".join(lines)}).stages
    assert (stage.first_difference, stage.unknown) == (Difference("logs", 0, 0, 0, "x"), 2)


def test_frames_count_the_silent_ones_too(trace, check):
    values, spoken = trace["features"].copy(), np.flatnonzero(trace["speech"])
    values[5, 2] += 1
    every_frame = np.full((len(trace["speech"]), 20), 99)
    every_frame[spoken] = values
    for rows in (values, every_frame):
        first = check({"features.csv": table(rows)}).first_difference
        assert (first.frame, first.index) == (spoken[5], 2) and spoken[5] > 20


def test_a_wrong_value_comes_before_a_short_dump_and_an_early_stage_before_a_late_one(trace, check):
    cut = check({"power.csv": table(trace["power"][:9]) + "0,0"})
    assert cut.first_difference == Difference("power", 9, 2, 0, None) and "short" in cut.stages[0].remarks[0]
    assert check({"best.csv": table(trace["best"] + 1)}).first_difference.stage == "best"
    assert check({"logs.csv": table(trace["logs"] + (np.arange(79) > 70)[:, None])}).first_difference.frame == 71


@pytest.mark.parametrize(("change", "remark"), [(lambda v: v[:0], "short"), (lambda v: [*v, v[-1]], "too long")])
def test_an_empty_or_longer_dump_does_not_agree(trace, check, change, remark):
    dumps = check({"features.csv": table(change(trace["features"]))})
    assert not dumps and remark in dumps.stages[0].remarks[0]


@pytest.mark.parametrize(("values", "frames"), [(40, 2), (-60, -3), (1, None)])
def test_a_plain_shift_is_pointed_out(trace, check, values, frames):
    (stage,) = check({"cepstra.hex": words(np.roll(trace["cepstra"].ravel(), values), 16)}).stages
    assert (stage.shift_values, stage.shift_frames) == (values, frames)
    assert ("late" if values > 0 else "early") in stage.remarks[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("notes.csv", "1\n", "nothing to compare"),
        ("logs.txt", "1\n", "save decimal text as .csv"),
        ("ratios.csv", "1\n", "--model"),
        ("best.csv", "1\n2.5\n", "line 2: '2.5' is not a whole number"),
        ("best.csv", "01\n0a\n", "name a hex dump .hex"),
        ("best.hex", "// best\n1\n-2\n", "line 3: '-2' is not a hex word"),
        ("logs.csv", "1,#VALUE!,3\n", "line 1: '#VALUE!'"),
        ("best.hex", "@ffffffffff 1", "address"),
        ("logs.csv", "1,2\n3,4\n", "a frame of logs has 25"),
        ("logs.csv", "1,2\n3\n5,6\n", "line 2 does not have the 2 values"),
    ],
)
def test_what_cannot_be_compared_is_an_error(check, name, text, cause):
    with pytest.raises(InputError, match=cause):
        check({name: text})


def test_the_command_exits_with_0_1_or_2(run, trace, tmp_path):
    soundfile.write(audio := tmp_path / "talk.wav", PCM, 16000)
    assert run("trace", audio, "--against", tmp_path).returncode == run("trace", audio).returncode == 2
    (tmp_path / "exponent.csv").write_text(table(trace["exponent"]))
    (tmp_path / "feature.csv").write_text("1")
    done = run("trace", audio, "--against", tmp_path)
    assert done.returncode == 0 and "feature.csv" in done.stdout
    (tmp_path / "speech.csv").write_text(text := table(1 - trace["speech"]))
    done = run("trace", audio, "--against", tmp_path, "--json")
    first = {"stage": "speech", "frame": 0, "index": 0, "expected": 0, "got": 1}
    assert (done.returncode, json.loads(done.stdout)["first_difference"]) == (1, first)
    assert run("trace", audio, "--against", tmp_path, "--out", tmp_path).returncode == 2
    assert (tmp_path / "speech.csv").read_text() == text


def test_the_example_finds_its_wrong_cepstrum(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["check_dump.py"])
    runpy.run_path(path := Path(__file__).parents[2] / "examples/check_dump.py")
    assert "First difference: cepstra, frame 42, index 7" in capsys.readouterr().out
    assert len(path.read_text().splitlines()) < 30
