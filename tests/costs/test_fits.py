import importlib.util
import re
from typing import get_args

import calibrate_profiles
import pytest

from fixedvq.costs.fits import FOLDER, fit_of, fitted_cores
from fixedvq.costs.profiles import Operation
from fixedvq.kernels import all_kernels

KERNEL = '''
from fixedvq.compiler.language import i32, kernel

GAIN = 3


@kernel("mel")
def scale(x: i32) -> i32:
    """Return more."""
    return GAIN * x  # exactly
'''


def test_the_fits_are_of_todays_kernels():
    stamps = {fit_of(core).kernels_hash for core in fitted_cores()}
    assert stamps == {calibrate_profiles.kernels_hash()}, "run python benchmarks/calibrate_profiles.py"


def test_the_stamp_follows_code_and_constants_but_not_prose(tmp_path, monkeypatch):
    def stamp(text):
        (path := tmp_path / f"kernels{len(list(tmp_path.iterdir()))}.py").write_text(text)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        monkeypatch.setattr(calibrate_profiles, "all_kernels", lambda: {"scale": module.scale})
        return calibrate_profiles.kernels_hash()

    assert stamp(KERNEL) == stamp(KERNEL.replace("more", "a multiple").replace("  # exactly", ""))
    assert len({stamp(KERNEL), stamp(KERNEL.replace("= 3", "= 4")), stamp(KERNEL.replace("* x", "+ x"))}) == 3


@pytest.mark.parametrize("core", fitted_cores())
def test_every_row_names_a_kernel_and_no_operation_is_free(core):
    for prices in fit_of(core).prices.values():
        assert {re.split("[ ,]", name)[0] for name in prices.routines} <= {*all_kernels(), "clear"}
        assert tuple(prices.operations) == get_args(Operation)
    cycles = fit_of(core).prices["cycles"]
    assert all(cycles.of("a new kernel", {name: 1}) > 0 for name in get_args(Operation))


def test_the_fits_are_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 200_000


def test_no_two_kernels_share_a_name():
    """The fits, `measure` and the C all know a kernel by its name alone."""
    sources = (path.read_text("utf-8") for path in (FOLDER.parents[1] / "kernels").rglob("*.py"))
    names = [name for text in sources for name in re.findall(r"^@kernel\(.*\n+def (\w+)", text, re.MULTILINE)]
    assert sorted(names) == sorted(all_kernels())
