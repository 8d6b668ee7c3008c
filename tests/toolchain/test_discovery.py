"""Trees of each install's documented shape. test_real_installs.py has those that compile."""

import os
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.toolchain import discovery, runtime_library
from tests.support.installs import shape

HEADER = "include/hip/hip_runtime.h"
HIP_VERSION = "#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 4\n#define HIP_VERSION_PATCH 43482\n"
SITE = "lib/python3.12/site-packages"


def amd(root, version="7.2.4"):
    files = HEADER, "bin/hipcc", "llvm/bin/clang++", "amdgcn/bitcode/ocml.bc", "lib/libamdhip64.so.7"
    return shape(root, *files, texts={".info/version": f"{version}-86\n"})


def the_rock(root, *more):
    files = HEADER, "bin/hipcc", "lib/llvm/bin/clang++", "lib/llvm/amdgcn/bitcode/ocml.bc"
    return shape(root, *files, "lib/libamdhip64.so.7", *more)


def windows(root, *programs):
    files = HEADER, "bin/clang++.exe", "amdgcn/bitcode/ocml.bc", "lib/amdhip64.lib", "bin/amdhip64_7.dll"
    version = {"bin/.hipVersion": "HIP_VERSION_MAJOR=7\r\nHIP_VERSION_MINOR=1\r\n"}
    return shape(root, *files, *(f"bin/{name}" for name in programs), texts=version)


def at(root, **env):
    return discovery.at(root, "--rocm-path", {"PATH": ""} | {name: str(value) for name, value in env.items()})


def find(sysroot, **env):
    return discovery.find({"PATH": ""} | {name: str(value) for name, value in env.items()}, sysroot)


def device_libs(toolchain):
    [flag] = [flag for flag in toolchain.clang if flag.startswith("--rocm-device-lib-path=")]
    assert flag.endswith(f"={toolchain.env['HIP_DEVICE_LIB_PATH']}")
    return os.path.relpath(flag.partition("=")[2], toolchain.root)


def test_amds_packages(tmp_path):
    found = at(amd(tmp_path))
    assert (found.kind, found.version, found.hipcc) == ("prefix", "7.2.4", (f"{tmp_path}/bin/hipcc",))
    assert found.clang[0] == f"{tmp_path}/llvm/bin/clang++"
    assert device_libs(found) == "amdgcn/bitcode"
    assert runtime_library.candidates(found) == [f"{tmp_path}/lib/libamdhip64.so.7"]


@pytest.mark.parametrize("given", ["bin", "hip", "."])
def test_a_folder_near_the_root_will_do(tmp_path, given):
    shape(amd(tmp_path), "hip/README")
    assert at(tmp_path / given).root == tmp_path


@pytest.mark.parametrize(
    ("hipcc", "libs"),
    [
        ("", "lib/llvm-17/lib/clang/17/amdgcn/bitcode"),
        ("\0lib/llvm-17/bin\0", "lib/x86_64-linux-gnu/amdgcn/bitcode"),
    ],
)
def test_debian_takes_rocms_clang_and_not_the_newest(tmp_path, hipcc, libs):
    clangs = "bin/clang++", "lib/llvm-17/bin/clang++", "lib/llvm-19/bin/clang++"
    files = HEADER, *clangs, f"{libs}/ocml.bc", "lib/x86_64-linux-gnu/libamdhip64.so.5"
    root = shape(
        tmp_path / "usr", *files, texts={"bin/hipcc": hipcc, "include/hip/hip_version.h": HIP_VERSION}
    )
    found = find(tmp_path)
    assert (found.kind, found.version, found.clang[0]) == ("distro", "6.4", f"{root}/lib/llvm-17/bin/clang++")
    assert device_libs(found) == libs
    assert found.lib_dirs[0] == root / "lib/x86_64-linux-gnu"


def test_fedora(tmp_path):
    libs = "lib64/rocm/llvm/lib/clang/19/amdgcn/bitcode"
    files = "bin/clang++", "lib64/rocm/llvm/bin/clang++", "lib64/llvm18/bin/clang++", "lib/libc.so"
    root = shape(tmp_path / "usr", HEADER, *files, "bin/hipcc", f"{libs}/ocml.bc", "lib64/libamdhip64.so.6")
    found = find(tmp_path)
    assert (found.kind, found.clang[0]) == ("distro", f"{root}/lib64/rocm/llvm/bin/clang++")
    assert device_libs(found) == libs
    assert found.lib_dirs[0] == root / "lib64"


def test_a_tarball(tmp_path):
    found = at(the_rock(tmp_path / "install").parent)
    assert found.clang[0] == f"{tmp_path}/install/lib/llvm/bin/clang++"
    assert device_libs(found) == "lib/llvm/amdgcn/bitcode"


def test_wheels_are_found_from_their_environment(tmp_path):
    venv = shape(
        tmp_path / "venv", "bin/hipcc", "bin/python3", f"{SITE}/rocm_sdk_core-7.11.0a2026.dist-info/RECORD"
    )
    core = the_rock(venv / SITE / "_rocm_sdk_core")
    libraries = shape(venv / SITE / "_rocm_sdk_libraries_gfx1151", "lib/librocblas.so.5")
    found = find(tmp_path, PATH=venv / "bin")
    assert (found.kind, found.root, found.version) == ("wheel", core, "7.11.0a2026")
    assert libraries / "lib" in found.lib_dirs

    devel = the_rock(venv / SITE / "_rocm_sdk_devel")
    assert {find(tmp_path, VIRTUAL_ENV=venv).root, at(venv).root, at(venv / SITE).root} == {devel}


@pytest.mark.parametrize(
    ("programs", "expected"),
    [
        (["hipcc", "hipcc.bat", "hipcc.bin.exe", "hipcc.exe"], ["hipcc.exe"]),
        (["hipcc", "hipcc.bat", "hipcc.bin.exe"], ["hipcc.bin.exe"]),
        (["hipcc", "hipcc.bat"], ["cmd", "/c", "call", "hipcc.bat"]),
    ],
)
def test_the_windows_sdk(tmp_path, programs, expected):
    home = tmp_path / "Program Files"
    windows(home / "AMD/ROCm/6.4")
    root = windows(home / "AMD/ROCm/7.1", *programs)
    found = find(tmp_path, PROGRAMFILES=home)
    assert (found.kind, found.root, found.version) == ("windows", root, "7.1")
    assert found.hipcc == (*expected[:-1], str(root / "bin" / expected[-1]))
    assert found.clang[:2] == (str(root / "bin/clang++.exe"), f"--rocm-path={root}")
    assert found.link_flags == (f"-L{root}/lib",)
    assert shlex.split(found.env["HIPFLAGS"]) == list(found.clang[1:])


def test_hip_path_as_windows_sets_it(tmp_path):
    root = windows(tmp_path / "Program Files/ROCm")
    assert find(tmp_path, HIP_PATH=f'"{root}\\"').root == root


def test_windows_loads_the_drivers_dll_first(tmp_path):
    root, system = windows(tmp_path / "sdk"), shape(tmp_path / "Windows", "System32/amdhip64_6.dll")
    own = str(root / "bin/amdhip64_7.dll")
    assert runtime_library.candidates(at(root, SystemRoot=system)) == [own]
    shape(system, "System32/amdhip64_7.dll")
    assert runtime_library.candidates(at(root, SystemRoot=system)) == [
        f"{system}/System32/amdhip64_7.dll",
        own,
    ]


def test_runtime_names_with_no_install(monkeypatch):
    assert runtime_library.candidates(None)[:2] == ["libamdhip64.so", "libamdhip64.so.7"]
    monkeypatch.setattr("sys.platform", "win32")
    assert runtime_library.candidates(None) == ["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"]


def test_links_to_one_runtime_are_one_candidate(tmp_path):
    shape(amd(tmp_path), "lib/libamdhip64.so.6")
    (tmp_path / "lib/libamdhip64.so").symlink_to("libamdhip64.so.7")
    names = [os.path.basename(path) for path in runtime_library.candidates(at(tmp_path))]
    assert names == ["libamdhip64.so", "libamdhip64.so.6"]


def test_the_order_of_discovery(tmp_path):
    assert find(tmp_path) is None
    system = amd(tmp_path / "usr")
    assert find(tmp_path).root == system
    for name in ("rocm-7.9.0", "rocm-7.10.0", "rocm-6.4.1"):
        amd(tmp_path / "opt" / name)
    assert find(tmp_path).root.name == "rocm-7.10.0"
    (tmp_path / "opt/rocm").symlink_to("rocm-6.4.1")
    assert find(tmp_path).root.name == "rocm"

    (tmp_path / "links").mkdir()
    (tmp_path / "links/hipcc").symlink_to(amd(tmp_path / "a") / "bin/hipcc")
    env = {"PATH": tmp_path / "links"}
    assert find(tmp_path, **env).root.name == "a"
    env["HIP_PATH"] = amd(tmp_path / "b")
    assert find(tmp_path, **env).root.name == "b"
    found = find(tmp_path, **env, ROCM_PATH=amd(tmp_path / "c"))
    assert (found.root.name, found.origin) == ("c", "ROCM_PATH")


def test_a_wrong_variable_is_never_passed_over_in_silence(tmp_path):
    with pytest.raises(UserError, match=r"gone \(ROCM_PATH\) is not a folder"):
        find(tmp_path, ROCM_PATH=tmp_path / "gone")
    amd(tmp_path / "opt/rocm")
    assert "ROCM_PATH names no usable ROCm" in find(tmp_path, ROCM_PATH=tmp_path / "gone").origin


@pytest.mark.parametrize(
    ("files", "code", "words"),
    [
        (["README", "bin/clang++"], "rocm-not-found", "holds no ROCm"),
        (["lib/libamdhip64.so.7"], "rocm-incomplete", "no HIP headers or clang++"),
        ([HEADER, "bin/hipcc"], "rocm-incomplete", "it has no clang++"),
        ([".rocmenv/clang.cfg"], "overlay-damaged", "unfinished"),
    ],
)
def test_what_is_lacking_is_named(tmp_path, files, code, words):
    with pytest.raises(UserError) as raised:
        at(shape(tmp_path, *files))
    assert raised.value.code == code
    assert words in raised.value.message
    assert raised.value.fix


def test_an_install_in_several_prefixes_is_found_by_its_own_variables(tmp_path):
    root = shape(tmp_path / "hip-7", HEADER)
    parts = shape(tmp_path / "parts", "clang++", "ocml.bc")
    env = {"HIP_CLANG_PATH": parts, "HIP_DEVICE_LIB_PATH": parts}
    assert find(tmp_path, HIP_PATH=root, **env).clang[0] == f"{parts}/clang++"
    with pytest.raises(UserError, match="no clang"):
        at(root, HIP_PATH=amd(tmp_path / "other"), **env)


def test_nothing_of_another_install_is_inherited(tmp_path):
    root, other = amd(tmp_path / "rocm-7"), amd(tmp_path / "old rocm")
    near = f"{other}-tools"
    inherited = dict.fromkeys(["ROCM_PATH", "HIP_PATH", "ROCM_OVERLAY", "HSA_PATH", "hip_ROOT"], other) | {
        "HIP_CLANG_PATH": other / "llvm/bin",
        "DEVICE_LIB_PATH": other / "amdgcn/bitcode",
        "HIP_PLATFORM": "nvidia",
        "ROCMENV_SHELL": "shell.json",
        "HIPFLAGS": f'"--hip-path={other}" -DKEPT --rocm-path=/elsewhere "--config={other}/clang.cfg"',
        "CXXFLAGS": f'-O2 -isystem "{other}/include" -g',
        "CXX": other / "bin/hipcc",
        "PATH": f"{other}/bin:{near}:/usr/bin",
        "LD_LIBRARY_PATH": other / "lib",
        "EDITOR": "vi",
    }
    env = at(root, **inherited).env
    assert env["PATH"] == f"{root}/bin:{near}:/usr/bin"
    assert [name for name, value in env.items() if str(other) in value] == ["PATH"]
    assert (env["CXXFLAGS"], env["EDITOR"], env["HIP_PLATFORM"]) == ("-O2 -g", "vi", "amd")
    assert env["HIPFLAGS"].endswith(f"{root}/include -DKEPT")
    assert env["ROCM_PATH"] == env["HIP_PATH"] == str(root)
    assert not {"ROCM_OVERLAY", "ROCMENV_SHELL", "CXX"} & set(env)


def test_a_prefix_that_holds_more_than_rocm_keeps_its_place_on_path(tmp_path):
    system, venv = shape(amd(tmp_path / "usr"), "bin/sh"), tmp_path / "venv/bin"
    path = f"{venv}:{system}/bin"
    assert at(system, PATH=path).env["PATH"] == path
    assert at(amd(tmp_path / "new"), PATH=path, ROCM_PATH=system).env["PATH"] == f"{tmp_path}/new/bin:{path}"


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    return amd(tmp_path_factory.mktemp("install"))


@given(st.text("-IL='\" /\\ab$", max_size=20), st.text("/.:'\"[*\\ a", max_size=8))
def test_any_inherited_text_gives_this_installs_variables(install, flags, other):
    env = at(install, HIPFLAGS=flags, ROCM_PATH=other).env
    assert env["ROCM_PATH"] == str(install)
    assert env["HIPFLAGS"].startswith(f"--rocm-path={install} ")
