import json
import subprocess
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.adopt.job import init, nix_string
from rocmenv.adopt.settings import Settings
from rocmenv.errors import UserError
from tests.support.overlays import fill, snapshot
from tests.support.project import CHECKOUT
from tests.support.sources import KERNEL

CMAKE = """cmake_minimum_required(VERSION 3.21)
project(demo LANGUAGES CXX)
option(DEMO_USE_HIP "Build for AMD" OFF)
option(DEMO_HIP_GRAPHS "" OFF)
# set(GPU_TARGETS gfx803)
set(DEMO_ARCHS "gfx1100;GFX1200" CACHE STRING "such as gfx906")
if(DEMO_USE_HIP)
  set(CMAKE_HIP_ARCHITECTURES ${DEMO_ARCHS})
  enable_language(HIP)
  add_library(demo src/a.hip)
  target_include_directories(demo PRIVATE include)
endif()
"""
SOURCES = {
    "src/a.hip": '#include <hip/hip_runtime.h>\n#include <math_constants.h>\n#include "demo/tile.hpp"\n'
    + KERNEL,
    "include/demo/tile.hpp": "#ifdef __gfx1200__\n#include <rocprim/types.hpp>\n#endif\n",
}


def config_for(folder, files, archs=()):
    return tomllib.loads(Settings(fill(folder, files), list(archs)).text())


def test_a_cmake_project(tmp_path):
    config = config_for(tmp_path / "demo", SOURCES | {"CMakeLists.txt": CMAKE})
    assert config == {
        "archs": ["gfx1100", "gfx1200"],
        "components": ["rocprim"],
        "cuda_compat": True,
        "target": [
            {"name": "demo", "cmake": ".", "cmake_args": ["-DDEMO_USE_HIP=ON", "-DDEMO_ARCHS={arch}"]}
        ],
    }


def test_loose_sources(tmp_path):
    extra = {
        "src/b.cpp": KERNEL,
        "src/host.cpp": "int main() {}",
        ".gitignore": "build\n",
        "build/c.hip": KERNEL,
    }
    config = config_for(tmp_path / 'a "b"', SOURCES | extra, ["gfx1100"])
    assert config["components"] == []
    assert config["target"] == [
        {"name": 'a "b"', "sources": ["src/*.hip", "src/b.cpp"], "include_dirs": ["include"]}
    ]


def test_archs_from_presets_and_from_the_gpus(tmp_path, monkeypatch):
    presets = json.dumps({"configurePresets": [{"cacheVariables": {"GPU_TARGETS": "gfx90a:xnack+;gfx942"}}]})
    assert config_for(tmp_path / "a", {"CMakePresets.json": presets})["archs"] == ["gfx90a:xnack+", "gfx942"]
    monkeypatch.setattr("rocmenv.adopt.settings.present_archs", lambda: ["gfx1151"])
    assert config_for(tmp_path / "b", {}) == {"archs": ["gfx1151"], "components": []}


def test_an_error_writes_nothing(tmp_path):
    for archs, source, code in (([], "github:a/b", "arch-unset"), (["gfx1100"], "./absent", "usage")):
        with pytest.raises(UserError) as caught:
            init(tmp_path, archs, source)
        assert (caught.value.code, snapshot(tmp_path)) == (code, {})


def test_nothing_is_overwritten(tmp_path):
    mine = {"flake.nix": "{ outputs = _: { }; }", ".envrc": "use nix", "rocmenv.toml": 'archs = "gfx942"'}
    report = init(fill(tmp_path, mine), ["gfx1100"], "github:a/b")
    assert snapshot(tmp_path) == mine
    assert 'inputs.rocmenv.url = "github:a/b";' in report.lines_to_add["flake.nix"]
    assert "use flake .#rocm-shell" in report.lines_to_add[".envrc"]
    assert report.findings[0].archs == ["gfx1100"]


def test_the_source_defaults_to_this_checkout(project):
    project.rocmenv("init", "--arch", "gfx1100").succeeded()
    assert (
        f"{CHECKOUT.name}"
        in (project.root / "flake.nix").read_text().partition("rocmenv.url")[2].partition(";")[0]
    )


@pytest.mark.testbed
def test_any_reference_stays_text_in_nix():
    texts = []

    @settings(max_examples=200)
    @given(st.text("\"\\${}'\n\r\té ab"))
    def gather(text):
        texts.append(text)

    gather()
    command = [
        "nix-instantiate",
        "--eval",
        "--strict",
        "--json",
        "-E",
        f"[ {' '.join(map(nix_string, texts))} ]",
    ]
    assert json.loads(subprocess.check_output(command)) == texts


@pytest.fixture
def repository(project, tmp_path):
    project.root = fill(tmp_path / "my project", SOURCES | {".gitignore": "*.toml\n.envrc\n"})
    project.run("git", "init", "-q").succeeded()
    project.track()
    project.run("git", "commit", "-qm", "Start").succeeded()
    return project


@pytest.mark.parametrize("cmake", [True, False], ids=["cmake", "sources"])
def test_init_then_smoke_with_no_edit(repository, source, cmake):
    if cmake:
        repository.write("CMakeLists.txt", CMAKE)
    # As a newcomer would, from the flake: it then knows where it came from.
    repository.run(
        "nix", "run", source, "--", "init", *([] if cmake else ["--arch", "gfx1100,gfx1200"])
    ).succeeded()
    run = repository.rocmenv("smoke", "--json").succeeded()
    assert {cell["arch"]: cell["kernels"] for cell in run.cells.values()} == {"gfx1100": 1, "gfx1200": 1}
    assert repository.run("git", "diff", "--cached", "--name-only").stdout == ""


def test_the_lines_for_an_existing_flake_work(repository, source):
    repository.write("flake.nix", "{ outputs = _: { }; }")
    lines = repository.rocmenv("init", "--arch", "gfx1100", "--from", source, "--json").json["lines_to_add"]
    inputs, outputs = lines["flake.nix"].split("\n\n")
    repository.write("flake.nix", f"{{\n{inputs}\noutputs = {{ rocmenv, ... }}: {{\n{outputs} }}; }}")
    repository.rocmenv("exec", "--", "hipcc", "--version").succeeded()


def test_the_template_is_what_init_writes(project, source, tmp_path):
    project.rocmenv("init", "--arch", "gfx1100,gfx1200", "--from", "flake:rocmenv").succeeded()
    project.run("nix", "flake", "new", "-t", source, tmp_path / "new").succeeded()
    assert snapshot(tmp_path / "new") == snapshot(project.root)


def test_direnv_loads_the_shell_and_reloads_on_a_config_edit(repository, source, tmp_path):
    repository.rocmenv("init", "--arch", "gfx1100", "--from", source).succeeded()
    script = """
        prompt() { eval "$(direnv export bash)"; ls "$ROCM_PATH/include" | grep -c hipcub; }
        direnv allow; prompt
        sed -i 's/^components = .*/components = ["hipcub"]/' rocmenv.toml
        touch -d '+5 seconds' rocmenv.toml; prompt
        cd ..; eval "$(direnv export bash)"; echo "[$ROCM_PATH]"
    """
    run = repository.run("bash", "-c", script, env={"XDG_DATA_HOME": tmp_path / "data"})
    assert run.stdout.split() == ["0", "1", "[]"], run.stderr
