import copy
import pickle

from fixedvq.design import Design, load_design


def test_designs_are_equal_and_hash_alike_exactly_when_their_settings_are():
    lean = load_design("lean")
    alike = [Design().with_settings(lean.settings()), copy.deepcopy(lean), pickle.loads(pickle.dumps(lean))]
    assert {lean, *alike} == {lean}
    other = lean.with_settings({"training.seed": 1})
    assert other != lean != "lean"
    assert lean.model_copy(update={"training": other.training}) in {other}
