"""Verdicts on what the real compiler makes."""

import re
from pathlib import Path

import pytest

from rocmenv.binaries import code_objects
from tests.support.clang import BARE, DEVICE_ONLY, FAMILIES, llvm
from tests.support.project import CASES

pytestmark = pytest.mark.testbed

SOURCE = Path(__file__).parent / "sources/verdicts.hip"
PRELOAD = "-O3 -mllvm -amdgpu-kernarg-preload-count=16"
SPREAD = ("gfx90a", "gfx1030", "gfx1201")


def kernels(folder, arch, flags):
    llvm("clang++", *BARE, *DEVICE_ONLY, f"--offload-arch={arch}", *flags.split(), SOURCE, "-o", folder / "k")
    [found] = code_objects.read(folder / "k")
    assert found.arch == arch
    assert len(found.kernels) == SOURCE.read_text().count("\nKERNEL ")
    return found.kernels


@pytest.mark.parametrize(
    ("arch", "flags"),
    [
        *((arch, "-O3") for arch in FAMILIES),
        *((arch, flags) for arch in SPREAD for flags in ("-O1", "-Os", "-O2 -g")),
        ("gfx942", PRELOAD),
        ("gfx950:xnack+", PRELOAD),
        ("gfx1100", "-O3 -mwavefrontsize64 -mcode-object-version=4"),
    ],
)
def test_only_kernels_with_no_effect_are_empty(tmp_path, arch, flags):
    found = kernels(tmp_path, arch, flags)
    assert [kernel.name for kernel in found if kernel.empty != kernel.name.startswith("empty_")] == []
    assert [kernel.name for kernel in found if kernel.unoptimised] == []


@pytest.mark.parametrize(
    ("arch", "flags"),
    [*((arch, "-O0") for arch in ("gfx803", "gfx942", *SPREAD)), ("gfx1100", "-O0 -fomit-frame-pointer")],
)
def test_unoptimised_code_is_said_to_hide_the_answer(tmp_path, arch, flags):
    found = kernels(tmp_path, arch, flags)
    assert [k.name for k in found if k.name.startswith("empty_") and not (k.empty or k.unoptimised)] == []
    assert [k.name for k in found if k.name.startswith("real_") and k.empty] == []


def test_printf_and_assert_are_effects(shell):
    more = """
        #include <cassert>
        __global__ void says(int n) { printf("%d", n); }
        __global__ void checks(int n) { assert(n); }
    """
    shell.write("k.hip", (CASES / "sources/empty_kernel.hip").read_text() + more)
    shell.run("clang++", "-O2", *DEVICE_ONLY, "--offload-arch=gfx1200", "k.hip", "-o", "k").succeeded()
    [found] = code_objects.read(shell.root / "k")
    verdicts = {kernel.bare_name: (kernel.empty, kernel.unoptimised) for kernel in found.kernels}
    assert verdicts == {"scale": (True, False), "says": (False, False), "checks": (False, False)}


def test_rocprims_stubs_are_exempt_and_the_projects_are_not(enter):
    shell = enter("hipcub")
    source = """
        #include <hip/hip_runtime.h>
        #include <hipcub/device/device_reduce.hpp>
        #include <rocprim/device/device_transform.hpp>
        template <class Op> __global__ void mine(int*, Op) {}
        void run(void* scratch, size_t& bytes, int* in, int* out) {
          (void)hipcub::DeviceReduce::Sum(scratch, bytes, in, out, 99);
          (void)rocprim::transform(in, out, 99, rocprim::identity<int>());
          mine<<<1, 1>>>(in, rocprim::plus<int>());
          mine<<<1, 1>>>(in, rocprim::plus<float>());
        }
    """
    shell.write("k.hip", source)
    shell.run("clang++", "-O2", *DEVICE_ONLY, "--offload-arch=gfx1100", "k.hip", "-o", "k").succeeded()
    run = shell.rocmenv("inspect", "k", "--json").succeeded()
    theirs = [kernel["empty"] for kernel in run.json["code_objects"][0]["kernels"] if kernel["from_rocm"]]
    assert theirs.count(True) > theirs.count(False) > 0
    assert re.search(r"kernel mine<.* and 1 more of its instances", run.finding("empty-kernel")["message"])
