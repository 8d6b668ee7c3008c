"""Installs of ROCm 7.14 and later: wheels, amdrocm packages, kpack files, and Windows' import libraries."""

import msgpack
import pytest

from rocmenv.base.errors import UserError
from rocmenv.binaries import kpack
from rocmenv.toolchain import kernels
from rocmenv.toolchain.advice import Advice
from tests.support.binaries import elf
from tests.support.doctor import examine, install, only
from tests.support.installs import shape


def test_wheels_without_devel_get_one_finding(tmp_path):
    core = install(tmp_path / "_rocm_sdk_core", "include/rocblas/rocblas.h", kind="wheel")
    fix = only(examine("build", toolchain=core, archs=["gfx1201"]), "rocm-incomplete", "error").fix
    assert 'pip install "rocm[devel]"' in fix
    assert not install(tmp_path / "_rocm_sdk_devel", kind="wheel").lacks_devel


@pytest.mark.testbed
def test_dpkg_tells_amds_packages_from_a_tarball_in_the_same_place(tmp_path):
    marks = [f"opt/rocm/{folder}/share/therock/dist_info.json" for folder in ("core", "core-10.0")]
    record = "Package: amdrocm-llvm10.0\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n"
    texts = {
        "etc/os-release": "ID=ubuntu",
        "var/lib/dpkg/status": f"{record}Maintainer: a\nDescription: a\n",
        "var/lib/dpkg/info/amdrocm-llvm10.0.list": "/opt/rocm/core-10.0/share/therock\n",
    }
    system = shape(tmp_path, *marks, texts=texts)
    (system / "opt/rocm/share").symlink_to("core-10.0/share")

    packaged = Advice(install(system / "opt/rocm", version="10.0.0"), system)
    assert packaged.add_component("rocwmma") == "run `sudo apt install amdrocm-ccl-dev10.0`"
    assert "--reinstall amdrocm-ck10.0`" in packaged.replace_component("composable_kernel")
    assert packaged.add_kernels("rocblas", "gfx1201") == "run `sudo apt install amdrocm10.0-gfx1201`"
    assert packaged.add_kernels("hipblaslt", "gfx1030") is None
    assert "tarball" in Advice(install(system / "opt/rocm/core"), system).add_component("rocwmma")


def split_library(reference):
    return elf([(".hip_fatbin", 8, b"", 0), (".rocm_kpack_ref", 1, reference + bytes(64), 0)])


def test_a_split_library_has_the_archs_of_its_own_kpack_files(tmp_path):
    packs = ["fft_lib_gfx1201", "fft_lib_gfx90a", "rand_lib_gfx1100"]
    rocm = install(tmp_path / "a[1]", "lib/librocsparse.so", *(f".kpack/{name}.kpack" for name in packs))
    for name, group in (("rocfft", "fft"), ("rocalution", "rocalution")):
        reference = {"kernel_name": "x", "kpack_search_paths": [f"../.kpack/{group}_lib_@GFXARCH@.kpack"]}
        (rocm.root / f"lib/lib{name}.so").write_bytes(split_library(msgpack.packb(reference)))
    assert kernels.packed_archs(rocm, "rocfft") == ["gfx90a", "gfx1201"]
    assert kernels.packed_archs(rocm, "rocalution") == []
    assert kernels.packed_archs(rocm, "rocsparse") is None


@pytest.mark.parametrize(
    "reference", [b"\xc1", b"\xdd\xff\xff\xff\xff", msgpack.packb({"kpack_search_paths": 1})]
)
def test_a_malformed_kpack_reference_is_damage(tmp_path, reference):
    (tmp_path / "a.so").write_bytes(split_library(reference))
    with pytest.raises(UserError, match="kpack files is malformed"):
        kpack.of(tmp_path / "a.so")


def test_a_gnu_import_library_is_linked_by_its_path(tmp_path):
    sdk = install(
        tmp_path, "lib/libhipblaslt.dll.a", "lib/hipblas.lib", "lib/libhipblas.dll.a", kind="windows"
    )
    assert sdk.link_with("hipblaslt") == ["-Xlinker", str(tmp_path / "lib/libhipblaslt.dll.a")]
    assert sdk.link_with("hipblas") == ["-lhipblas"]
