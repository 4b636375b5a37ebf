import io
import json
import pickle
import stat
import zipfile
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fixedvq
from fixedvq import InputError
from fixedvq.audio.synthetic import voice
from fixedvq.design import load_design, parse_settings
from fixedvq.verifier import storage

# synthetic_speaker(synthetic_background(load_design("lean"))), saved when format 1 was new. It must stay readable.
FORMAT_1 = Path(__file__).parents[1] / "data" / "format1.fvq"
FORMAT_1_SCORE = 3.0785651


@pytest.fixture(scope="module")
def speaker():
    return storage.load(FORMAT_1)


def resealed(change, good=None):
    """A stored file with its contents changed under a right checksum."""
    good = good or FORMAT_1.read_bytes()
    contents = json.loads(good)["model"]
    change(contents)
    return good[:13] + storage.enveloped(json.dumps(contents).encode())[13:]


def test_format_1_still_gives_its_score(speaker):
    with pytest.warns(fixedvq.InputWarning) as warned:
        result = fixedvq.verify(speaker, voice(0, 1, 3, 16000))
    assert "synthetic" in str(warned[0].message) and "enrol again" in str(warned[1].message)
    assert result.score == pytest.approx(FORMAT_1_SCORE, abs=1e-6)


def test_a_file_holds_the_settings_of_its_format_and_comes_back_the_same(speaker, tmp_path):
    storage.save(speaker, path := tmp_path / "a")
    shipped = Path(fixedvq.__file__).parent / "backgrounds" / "0.2.0" / "lean.fvq"
    written, released = (json.loads(each.read_bytes())["model"]["design"] for each in (path, shipped))
    assert written.keys() == released.keys()
    again = storage.load(path)
    assert again.to_bytes() == speaker.to_bytes()
    assert storage.encode(again) == path.read_bytes()


def test_only_the_owner_reads_a_voice(speaker, tmp_path):
    for save in (storage.save, storage.save_for_device):
        save(speaker, path := tmp_path / save.__name__)
        path.chmod(0o644)
        save(speaker, path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_device_bytes_carry_zlibs_crc_and_need_their_background(speaker, tmp_path):
    storage.save_for_device(speaker, path := tmp_path / "a.bin")
    data = path.read_bytes()
    assert data[:4] == b"FVQ\2" and int.from_bytes(data[8:12], "little") == zlib.crc32(data[12:])
    assert storage.load(path, speaker.background).to_bytes() == data
    with pytest.raises(InputError, match="--background"):
        storage.load(path)
    with pytest.raises(InputError, match="another background"):
        fixedvq.inspect(path, background="lean")
    for damaged, cause in ((data[:-4], "bytes"), (data[:40] + bytes([data[40] ^ 1]) + data[41:], "damaged")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            storage.load(path, speaker.background)


def zip_bomb():
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.npy", bytes(1 << 24))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda good: b"", "not a fixedvq model"),
        (lambda good: pickle.dumps(print), "not a fixedvq model"),
        (lambda good: zip_bomb(), "not a fixedvq model"),
        (lambda good: good.replace(b'"fixedvq":1', b'"fixedvq":4'), "upgrade"),
        (lambda good: good.replace(b"{", b"{\n  "), "reformatted"),
        (lambda good: good[:-100], "checksum"),
        (lambda good: good.replace(b'"anchor_q8":', b'"anchor_q8":-'), "checksum"),
        (lambda good: good + b" " * storage.MAX_BYTES, "limit"),
        (lambda good: storage.enveloped(b"[" * 100_000), "damaged"),
    ],
)
def test_a_bad_file_is_refused_by_name(make, cause, tmp_path):
    (path := tmp_path / "bad.fvq").write_bytes(make(FORMAT_1.read_bytes()))
    with pytest.raises(InputError, match=f"bad.fvq: .*{cause}"):
        storage.load(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(dct=[32767] * len(m["dct"])), "overflow"),
        (lambda m: m.update(dct=m["dct"] * 2), "shapes"),
        (lambda m: m.update(scaling=[32767] * len(m["scaling"])), "gains"),
        (lambda m: m.update(mixture=[0] * len(m["mixture"])), "mixture is out of range"),
        (lambda m: m.update(mixture=[2**31]), "less than"),
        (lambda m: m.update(rates=m["rates"][::-1]), "ascend"),
        (lambda m: m.update(thresholds_q8=[]), "thresholds"),
        (lambda m: m["design"].update({"background.components": 512}), "not a mixture"),
        (lambda m: m["speaker"].update(mixture=m["speaker"]["mixture"][:-1]), "bytes"),
        (lambda m: m["speaker"].update(mixture=[-1] * len(m["speaker"]["mixture"])), "damaged"),
    ],
)
def test_a_right_checksum_does_not_vouch_for_the_tables(change, cause):
    with pytest.raises(InputError, match=cause):
        storage.decode(resealed(change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(owner_network=[32767] * len(m["owner_network"])), "overflow"),
        (lambda m: m.update(speech_network=m["speech_network"][1:]), "not a network"),
        (lambda m: m.update(thresholds_q8=m["thresholds_q8"][1:]), "thresholds"),
        (lambda m: m["speaker"].update(profile=[2**30] * len(m["speaker"]["profile"])), "damaged"),
    ],
)
def test_nor_for_the_decision(change, cause, speaker):
    with pytest.raises(InputError, match=cause):
        storage.decode(resealed(change, storage.encode(speaker)))


def test_device_bytes_are_refused_under_other_decision_settings(speaker):
    design = speaker.background.design
    for change in ({"decision.window_s": 2}, {"decision.least_speech_s": 0.5}, {"scoring.highest_ratio": 8}):
        with pytest.raises(InputError, match="other settings"):
            fixedvq.Speaker.from_bytes(speaker.to_bytes(), speaker.background.under(design.with_settings(change)))


def test_a_speaker_prints_as_one_line(speaker):
    assert len(repr(speaker)) < 200 and len(repr(speaker.background)) < 200


@given(st.data())
def test_any_changed_byte_is_noticed(data):
    changed = bytearray(FORMAT_1.read_bytes())
    changed[data.draw(st.integers(0, len(changed) - 2))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(InputError):
        storage.decode(bytes(changed))


@pytest.mark.parametrize("setting", ["features.bits=0x" + "f" * 5000, "scoring.best=" + "9" * 5000, "x" * 5000 + "=1"])
def test_an_absurd_setting_gets_a_short_error(setting):
    with pytest.raises(InputError) as refused:
        load_design("lean", parse_settings([setting]))
    assert len(str(refused.value)) < 300


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), ("a = " + "9" * 5000, "TOML"), ("a = " + "[" * 5000, "TOML")]
)
def test_an_empty_or_absurd_design_file_is_refused(text, cause, tmp_path):
    (path := tmp_path / "design.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_design(path)


def test_a_device_s_bytes_of_layout_1_still_open(speaker):
    """Devices in the field hold the fingerprint that their background had when it was exported."""
    stored = storage.load(FORMAT_1.with_name("layout1.bin"), speaker.background)
    assert stored.to_bytes() == speaker.to_bytes()
