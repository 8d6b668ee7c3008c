import json
import subprocess
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.jobs.init.job import init, nix_string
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
    init(fill(folder, files), list(archs), "github:a/b")
    return tomllib.loads((folder / "rocmenv.toml").read_text())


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


HIP_PROJECT = "project(a HIP)\nadd_library(a a.hip)\n"
TORCH = {
    "setup.py": 'from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension("e", ["a.cu", "b.hip"])',
    "a.cu": "#include <cuda_runtime.h>\n__global__ void k() {}",
}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ('set(B cpu CACHE STRING "")\nif(${B} STREQUAL "cuda")\nelseif(${B} STREQUAL "hip")', ["-DB=hip"]),
        ('set(B hip CACHE STRING "")\nif(B STREQUAL "rocm")', []),
        ('if(HIP_PLATFORM STREQUAL "amd")', []),
        ('option(USE_CUDA "" ON)\noption(USE_HIP "" OFF)', ["-DUSE_HIP=ON", "-DUSE_CUDA=OFF"]),
        ('option(USE_CUDA "" ON)\noption(USE_CUDA_GRAPHS "" ON)', []),
        ("if(A AND ENABLE_AMD)", ["-DENABLE_AMD=ON"]),
        ("set(BUILD_HIP OFF)\nif(BUILD_HIP)", []),
        ('set(SUPPORTED_ARCHS gfx900 CACHE STRING "")', []),
    ],
)
def test_what_turns_hip_on(tmp_path, text, arguments):
    config = config_for(tmp_path, {"CMakeLists.txt": f"{HIP_PROJECT}{text}"}, ["gfx1100"])
    assert config["target"][0].get("cmake_args", []) == arguments


@pytest.mark.parametrize(
    ("text", "archs"),
    [
        ("set(SUPPORTED_ARCHS gfx900 gfx942)\nset(MY_ARCH gfx942)", ["gfx942"]),
        ("set(SUPPORTED_ARCHS gfx900 gfx942)", ["gfx900", "gfx942"]),
        ("set(CMAKE_HIP_ARCHITECTURES gfx1100 gfx1390:xnack+)", ["gfx1100", "gfx1390:xnack+"]),
        ("set(GPU_TARGETS gfx11 gfx110X gfx11000 gfx942 gfx1100:xnack+)", ["gfx942", "gfx1100"]),
        ("add_compile_options(--offload-arch=gfx942)", ["gfx942"]),
        (
            "set(GPU_TARGETS gfx90a:xnack- gfx90a:xnack+)\nset(GPU_TARGETS gfx90a)",
            ["gfx90a:xnack-", "gfx90a:xnack+"],
        ),
    ],
)
def test_which_archs_are_the_chosen_ones(tmp_path, text, archs):
    assert config_for(tmp_path, {"CMakeLists.txt": text})["archs"] == archs


def test_cmake_projects_below_the_top(tmp_path):
    chosen = 'project(b CXX)\nset(RUNTIME HIP CACHE STRING "")\nenable_language(${RUNTIME})'
    files = {"a": HIP_PROJECT, "a/inner": HIP_PROJECT, "b/c": chosen, "host": "project(h CXX)"}
    config = config_for(tmp_path, {f"{k}/CMakeLists.txt": text for k, text in files.items()}, ["gfx1100"])
    assert config["target"] == [{"name": "a", "cmake": "a"}, {"name": "b/c", "cmake": "b/c"}]


def test_vendored_code_counts_only_in_a_wrapper(tmp_path):
    files = {
        "CMakeLists.txt": "project(a CXX)\nset(GPU_TARGETS gfx1100)",
        "third_party/x/CMakeLists.txt": HIP_PROJECT + 'option(X_USE_HIP "" OFF)\nset(GPU_TARGETS gfx803)',
        "third_party/x/a.hip": KERNEL,
    }
    config = config_for(tmp_path / "a", files | {"own.hip": KERNEL})
    assert (config["archs"], config["target"]) == (["gfx1100"], [{"name": "a", "sources": ["*.hip"]}])
    assert config_for(tmp_path / "b", files)["target"][0]["cmake_args"] == ["-DX_USE_HIP=ON"]


def test_the_flags_of_a_makefile(tmp_path):
    makefile = (
        "CXX = hipcc\nFLAGS=-std=c++20 -O3 \\\n  -DTILE=16 -DN=$(N) # -DOLD\nNVCCFLAGS = -DNV\n"
        "ifdef SLOW\nFLAGS += -DSLOW\nendif\nFLAGS += -DFAST\n"
    )
    config = config_for(tmp_path, {"Makefile": makefile, "a.hip": KERNEL}, ["gfx1100"])
    assert config["target"][0]["flags"] == ["-std=c++20", "-DTILE=16", "-DFAST"]


def test_what_no_target_covers_is_said(tmp_path):
    def summary(name, files):
        return "\n".join(init(fill(tmp_path / name, files), ["gfx1100"], "github:a/b").summary)

    bound = {"b.hip": '#include "ops.h"\n' + KERNEL, "ops.h": "#include <ATen/ATen.h>", "c.hip": KERNEL}
    assert "left out: sources that need PyTorch" in summary("bound", bound)
    assert tomllib.loads((tmp_path / "bound/rocmenv.toml").read_text())["target"][0]["sources"] == ["c.hip"]
    assert "probes only\nleft out: sources that need PyTorch" in summary("torch", TORCH)
    assert "probes only\nleft out: Triton" in summary("triton", {"k.py": "@triton.jit\ndef k(): pass"})
    assert "left out" not in summary("plain", {"c.hip": KERNEL})


def test_an_include_in_a_comment_counts_for_nothing(tmp_path):
    torch = "#include <torch/extension.h>\n"
    files = {"comment.hip": f"/*\n{torch}*/\n{KERNEL}", "real.hip": torch + KERNEL}
    assert config_for(tmp_path, files, ["gfx1100"])["target"][0]["sources"] == ["comment.hip"]


def test_a_project_in_one_folder_of_a_repository(tmp_path):
    fill(tmp_path, {".git/HEAD": "", "CMakeLists.txt": HIP_PROJECT, "a.hip": "#include <hipcub/hipcub.hpp>"})
    config = config_for(tmp_path / "part", {"b.hip": KERNEL}, ["gfx1100"])
    assert (config["components"], config["target"]) == ([], [{"name": "part", "sources": ["*.hip"]}])


def test_archs_from_presets_and_from_the_gpus(tmp_path, monkeypatch):
    presets = json.dumps({"configurePresets": [{"cacheVariables": {"GPU_TARGETS": "gfx90a:xnack+;gfx942"}}]})
    assert config_for(tmp_path / "a", {"CMakePresets.json": presets})["archs"] == ["gfx90a:xnack+", "gfx942"]
    monkeypatch.setattr("rocmenv.jobs.init.survey.present_archs", lambda: ["gfx1151"])
    assert config_for(tmp_path / "b", {}) == {"archs": ["gfx1151"], "components": []}


def test_an_error_writes_nothing(tmp_path):
    for archs, source, code in (([], "github:a/b", "arch-unset"), (["gfx1100"], "./absent", "usage")):
        with pytest.raises(UserError) as caught:
            init(tmp_path, archs, source)
        assert (caught.value.code, snapshot(tmp_path)) == (code, {})


@pytest.mark.testbed  # Its user is not root, who can write anywhere.
def test_a_folder_that_cannot_be_written(project):
    project.root.chmod(0o555)
    run = project.rocmenv("init", "--arch", "gfx1100", "--json")
    project.root.chmod(0o755)
    assert run.status == 2 and "can write to" in run.finding("io-error")["fix"]


def test_nothing_is_overwritten(tmp_path):
    mine = {"flake.nix": "{ outputs = _: { }; }", ".envrc": "use nix", "rocmenv.toml": 'archs = "gfx942"'}
    report = init(fill(tmp_path, mine), ["gfx942"], "github:a/b")
    assert snapshot(tmp_path) == mine
    assert 'inputs.rocmenv.url = "github:a/b";' in report.lines_to_add["flake.nix"]
    assert "rocm-shell" in report.lines_to_add[".envrc"]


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
    project.commit()
    return project


@pytest.mark.parametrize(
    "cmake", [pytest.param(True, marks=pytest.mark.slow), False], ids=["cmake", "sources"]
)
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
    assert repository.run("git", "ls-files", "--others", "--exclude-standard").stdout == ""

    no_nix = fill(tmp_path / "broken", {"nix": f"#!/bin/sh\ntouch {tmp_path}/asked; exit 1\n"})
    (no_nix / "nix").chmod(0o755)
    env = {"XDG_DATA_HOME": tmp_path / "data", "PATH": f"{no_nix}:{repository.env['PATH']}"}
    repository.run("direnv", "exec", ".", "hipcc", "--version", env=env).succeeded()
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://name:token@example.org/a/rocmenv.git", "git+https://example.org/a/rocmenv.git"),
        ("git@example.org:a/rocmenv.git", "git+ssh://git@example.org/a/rocmenv.git"),
        ("ssh://git@example.org:2222/a/rocmenv", "git+ssh://git@example.org:2222/a/rocmenv"),
        ("/srv/git/rocmenv", None),
        (None, None),
    ],
)
def test_a_clone_stands_for_its_remote_and_one_without_is_called_local(project, tmp_path, remote, url):
    clone = fill(tmp_path / "clone", {"flake.nix": "", "overlays/default.nix": ""})
    project.run("git", "init", "-q", cwd=clone).succeeded()
    if remote:
        project.run("git", "remote", "add", "origin", remote, cwd=clone).succeeded()
    run = project.rocmenv("init", "--arch", "gfx1100", "--from", clone, "--json").succeeded()
    expected = url or f"git+file://{clone}"
    assert f'url = "{expected}";' in (project.root / "flake.nix").read_text()
    assert ("local-source" in run.codes) == (url is None)
