"""Every kind of file that the real tools make, and our figures against llvm-readelf's."""

import os
import re
from pathlib import Path

import pytest

from rocmenv.binaries import code_objects
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.gpu import catalogue
from tests.support.clang import BARE, llvm, llvm_for

pytestmark = pytest.mark.testbed

ARCHS = ["gfx11-generic", "gfx90a:sramecc-:xnack+"]
FOR_ARCHS = [f"--offload-arch={arch}" for arch in ARCHS]
WINDOWS = "--target=x86_64-pc-windows-msvc"
SOURCE = """
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
    static __attribute__((global, used)) void stub(float*) {}
    template <class T> __attribute__((global)) void real(T* out) { *out = 1; }
    template __attribute__((global)) void real(TYPE*);
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(name, *flags, kind="float"):
    Path(f"{kind}.hip").write_text(SOURCE.replace("TYPE*", f"{kind}*"))
    llvm("clang++", *BARE, *FOR_ARCHS, "-O2", *flags, "-c", f"{kind}.hip", "-o", name)
    return name


def verdicts(name):
    found = code_objects.read(Path(name))
    return sorted(
        (one.arch, one.bitcode, sorted((k.bare_name, k.empty) for k in one.kernels)) for one in found
    )


MACHINE_CODE = [(arch, False, [("real", False), ("stub", True)]) for arch in ARCHS]
BITCODE = [(arch, True, []) for arch in ARCHS]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--no-offload-compress", MACHINE_CODE),
        ("--offload-compress", MACHINE_CODE),
        ("--offload-new-driver", MACHINE_CODE),
        ("--offload-device-only", MACHINE_CODE),
        ("--offload-device-only --offload-compress", MACHINE_CODE),
        ("-flto", MACHINE_CODE),
        (WINDOWS, MACHINE_CODE),
        ("-fgpu-rdc --no-offload-new-driver", BITCODE),
        ("-fgpu-rdc --offload-new-driver", BITCODE),
        ("-fgpu-rdc --offload-new-driver -flto", BITCODE),
        ("-fgpu-rdc --offload-device-only --gpu-bundle-output", BITCODE),
        (f"-fgpu-rdc {WINDOWS}", BITCODE),
        ("--offload-host-only", []),
    ],
)
def test_objects_and_bundles(flags, expected):
    assert verdicts(build("k.o", *flags.split())) == expected


def test_bare_bitcode_names_its_target():
    build("k.bc", "-fgpu-rdc", "--offload-device-only", f"--no-offload-arch={ARCHS[0]}")
    assert verdicts("k.bc") == BITCODE[1:]


def test_clangs_version_2_bundle(monkeypatch):
    monkeypatch.setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", "2")
    assert Path(build("k", "--offload-device-only", "--offload-compress")).read_bytes()[:6] == b"CCOB\2\0"
    assert verdicts("k") == MACHINE_CODE


def test_programs_libraries_and_archives():
    objects = (
        build("a-name-too-long-for-ar.o", "-fPIC", "--offload-compress"),
        build("b.o", "-fPIC", kind="int"),
    )
    Path("main.cpp").write_text("int main() {}")
    llvm("clang++", "main.cpp", *objects, "-s", "-Wl,--unresolved-symbols=ignore-all", "-o", "program")
    llvm("clang++", "-shared", *objects, "-o", "library.so")
    os.mkdir("lib")
    for name, *flags in (("gnu.a",), ("bsd.a", "--format=bsd"), ("lib/thin.a", "--thin")):
        llvm("llvm-ar", *flags, "rc", name, *objects)
    for name in ("program", "library.so", "gnu.a", "bsd.a", "lib/thin.a"):
        assert verdicts(name) == sorted(2 * MACHINE_CODE), name
    assert {one.file for one in code_objects.read(Path("gnu.a"))} == {f"gnu.a({name})" for name in objects}


def test_a_dll_and_its_static_library():
    objects = build("a.obj", WINDOWS), build("b.obj", WINDOWS, kind="int")
    llvm("lld", "-flavor", "link", "/dll", "/noentry", "/force:unresolved", "/out:k.dll", *objects)
    llvm("llvm-lib", "/out:k.lib", *objects)
    assert verdicts("k.dll") == verdicts("k.lib") == sorted(2 * MACHINE_CODE)


@pytest.mark.parametrize("driver", ["--offload-new-driver", "--no-offload-new-driver"])
def test_relocatable_code_has_kernels_once_linked(shell, driver):
    build(shell.root / "k.o", "-fPIC", "-fgpu-rdc", driver)
    shell.run(
        "clang++", "-fgpu-rdc", "--hip-link", driver, *FOR_ARCHS, "-shared", "k.o", "-o", "k.so"
    ).succeeded()
    assert verdicts(shell.root / "k.so") == MACHINE_CODE


@pytest.mark.parametrize("needs_23", [False, True])
def test_header_flags_name_the_target_that_llvm_does(needs_23):
    recent = [name for name, known in catalogue.ARCHS.items() if known.clang > 22]
    for arch in recent if needs_23 else [name for name in (*catalogue.ARCHS, *ARCHS) if name not in recent]:
        name, *features = arch.split(":")
        attributes = "-mattr=" + ",".join(feature[-1] + feature[:-1] for feature in features)
        llvm(
            "llvm-mc",
            "-triple=amdgcn-amd-amdhsa",
            f"-mcpu={name}",
            attributes,
            "-filetype=obj",
            "-o",
            "o",
            stdin="",
            prefix=llvm_for(arch),
        )
        assert DeviceElf(Path("o").read_bytes()).target() == arch


def by_readelf(path):
    found = {}
    for block in re.split(r"(?m)^  - ", llvm("llvm-readelf", "--notes", path))[1:]:
        fields = dict(re.findall(r"(?m)^    \.(\w+): +(\S+)$", "    " + block))
        if "name" in fields:
            keys = "wavefront_size", "group_segment_fixed_size", "vgpr_count", "vgpr_spill_count"
            *numbers, spilt = (int(fields[key]) for key in keys)
            found[fields["name"]] = (*numbers, spilt + int(fields["sgpr_spill_count"]))
    return found


def test_librocblas_agrees_with_llvm(shell_env):
    library = Path(shell_env("rocblas")["ROCM_PATH"]) / "lib/librocblas.so"
    compared = []
    for ours, (arch, image) in zip(code_objects.read(library), code_objects.images(library), strict=True):
        Path("o").write_bytes(image)
        assert ours.arch == arch
        assert {k.symbol: (k.wave_size, k.lds_bytes, k.vgprs, k.spills) for k in ours.kernels} == by_readelf(
            "o"
        )
        compared += ours.kernels
        if (
            any(k.spills for k in compared)
            and any(k.lds_bytes for k in compared)
            and len({k.wave_size for k in compared}) == 2
        ):
            return
    pytest.fail("no kernel with spills, or with LDS, or of each wave size was compared")
