"""One exported folder, taken in by each build system. Every program runs the self-test and prints "ok"."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tools import needs

import fixedvq
from fixedvq.audio.synthetic import voice

DATA = Path(__file__).parents[1] / "data" / "build_systems"


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries") / "door"
    fixedvq.export([], folder, "lean", prefix="door")
    return folder


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs("cmake", "make", "gcc")
def test_cmake_builds_and_tests_the_folder_by_itself(door, tmp_path):
    output_of("cmake", "-S", door, "-B", tmp_path)
    output_of("cmake", "--build", tmp_path)
    assert "100% tests passed" in output_of("ctest", cwd=tmp_path)


@needs("cmake", "make", "gcc")
@pytest.mark.parametrize("system", ["subdirectory", "idf", "zephyr"])
def test_a_cmake_project_and_stand_ins_for_esp_idf_and_zephyr_link_the_library(system, door, tmp_path):
    output_of("cmake", "-S", DATA, "-B", tmp_path, f"-DSYSTEM={system}", f"-DEXPORT={door}")
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "app") == "ok\n"


@pytest.mark.parametrize(
    "compiler",
    [
        pytest.param(["gcc"], marks=needs("gcc"), id="gcc"),
        pytest.param(["clang"], marks=needs("clang"), id="clang"),
        pytest.param(
            ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "--specs=nosys.specs"], marks=needs("arm-none-eabi-gcc"), id="arm"
        ),
    ],
)
def test_a_project_that_compiles_every_file_as_eclipse_does_runs_its_own_main(compiler, door, tmp_path):
    sources = [*sorted(door.rglob("*.c")), DATA / "main.c"]
    output_of(*compiler, "-Wall", "-Wextra", "-Werror", "-I", door, *sources, "-o", tmp_path / "app")
    assert len(compiler) > 1 or output_of(tmp_path / "app") == "ok\n"


@needs("cmake", "make", "gcc")
@pytest.mark.filterwarnings("ignore::fixedvq.InputWarning")
def test_built_programs_are_private_and_do_not_outlive_their_voices(tmp_path):
    speaker = fixedvq.enroll(talk := voice(1, 0, 20, 16000), design="lean")
    fixedvq.export(speaker, tmp_path, prefix="door")
    output_of("make", "-C", tmp_path, "example", "check", "CFLAGS=-O0 -s", umask=0o022)
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", umask=0o022)
    output_of("cmake", "--build", tmp_path / "build", umask=0o022)
    subprocess.run([tmp_path / "example", "enroll", tmp_path / "mine.bin"], input=talk.tobytes(), umask=0o022)
    assert (tmp_path / "mine.bin").stat().st_mode & 0o077 == 0
    (tmp_path / "mine.bin").unlink()
    shutil.copy(shutil.which("make"), users := tmp_path / "board.elf")

    def holders():
        return [path for path in tmp_path.rglob("*") if path.is_file() and speaker.to_bytes() in path.read_bytes()]

    assert {path.name for path in holders()} >= {"example", "door_check", "door_example", "door_example.c.o"}
    assert not any(path.stat().st_mode & 0o077 for path in holders())
    fixedvq.export([], tmp_path, "lean")
    assert holders() == []
    assert users.exists()


def test_zephyrs_files_name_each_other(door):
    kconfiglib, yaml = pytest.importorskip("kconfiglib"), pytest.importorskip("yaml")
    module = yaml.safe_load((door / "zephyr/module.yml").read_text())
    (symbol,) = kconfiglib.Kconfig(str(door / module["build"]["kconfig"])).unique_defined_syms
    assert module["name"] == "door"
    assert f"if(CONFIG_{symbol.name})" in (door / module["build"]["cmake"] / "CMakeLists.txt").read_text()


@needs("arduino-builder", "g++")
def test_arduino_builds_the_example_sketch(door, tmp_path):
    builders_own = "/usr/share/arduino-builder"
    output_of(
        *("arduino-builder", "-hardware", builders_own, "-hardware", DATA / "arduino", "-tools", builders_own),
        *("-libraries", door.parent, "-fqbn", "test:host:host", "-build-path", tmp_path, "-warnings", "all"),
        door / "examples/SelfTest/SelfTest.ino",
    )
    assert output_of(tmp_path / "sketch.elf") == "ok\n"


@needs("gcc", "g++")
def test_platformio_builds_a_project_with_the_library(door, tmp_path):
    wanted = pytest.importorskip("platformio.dependencies").get_core_dependencies()["tool-scons"]
    # PlatformIO would download its platform and SCons. Both are laid out here, so the test needs no network.
    shutil.copytree(DATA / "platformio", tmp_path / "core/platforms/host")
    shutil.copytree(door, tmp_path / "lib/door")
    scons = {"name": "tool-scons", "version": wanted.lstrip("~")}
    files = {
        "core/packages/tool-scons/scons.py": "import SCons.Script\nSCons.Script.main()\n",
        "core/packages/tool-scons/package.json": json.dumps(scons),
        "core/packages/tool-scons/.piopm": json.dumps(
            scons | {"type": "tool", "spec": {"owner": "platformio", "name": "tool-scons"}}
        ),
        "platformio.ini": "[env:host]\nplatform = host\n",
        "src/main.c": (DATA / "main.c").read_text(),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    offline = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}
    environment = os.environ | offline | {"PLATFORMIO_CORE_DIR": str(tmp_path / "core")}
    output_of(sys.executable, "-m", "platformio", "run", "-j1", cwd=tmp_path, env=environment)
    assert output_of(tmp_path / ".pio/build/host/program") == "ok\n"
