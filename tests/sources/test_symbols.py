"""The table of symbols against the real compiler, and what scan makes of it."""

import re

import pytest

from rocmenv.causes.build import diagnose
from rocmenv.sources.symbols import SYMBOLS
from rocmenv.toolchain.advice import Advice

INSTALLED = (7, 2)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_the_compiler_refuses_what_the_table_says_and_its_errors_lead_back_to_the_table(shell, arch):
    sampled = dict(enumerate((symbol for symbol in SYMBOLS if symbol.sample), 1))
    headers = sorted({"hip/hip_fp16.h", *(symbol.header for symbol in SYMBOLS if symbol.header)})
    includes = "".join(f"#include <{header}>\n" for header in ["hip/hip_runtime.h", *headers])
    kernels = [f"__global__ void k{n}(float* out) {{ {symbol.sample} }}" for n, symbol in sampled.items()]
    shell.write("a.hip", f"{includes}#line 1\n" + "\n".join(kernels))
    log = shell.run("hipcc", f"--offload-arch={arch}", "--cuda-device-only", "-fsyntax-only", "a.hip").stderr
    expected = {n: "symbol-missing" for n, symbol in sampled.items() if not symbol.is_in(INSTALLED)}
    expected |= {n: "symbol-arch" for n, symbol in sampled.items() if symbol.is_host_only(arch)}
    assert {int(line) for line in re.findall(r"a\.hip:(\d+):\d+: error", log)} == set(expected)
    assert {finding.line: finding.code for finding in diagnose(log, Advice(), shell.root)} == expected


def test_scan_finds_an_fp8_type_made_on_an_arch_of_the_other_format(scan):
    kernel = "__global__ void k(char* p, float x) { *p = __hip_fp8_e4m3_fnuz(x).__x; }\n"
    host = kernel.replace("__global__ void k", "void h")
    findings = scan({"a.hip": f"{kernel}{host}#ifdef __gfx942__\n{kernel}#endif\n"}).findings
    assert [(f.code, f.line, f.archs) for f in findings] == [("symbol-arch", 1, ["gfx1200"])]


@pytest.mark.parametrize(
    ("before", "pointer", "expected"),
    [
        ("", "__half2", ["warning symbol-missing a.hip:2"]),
        ("", "float", []),
        ("__device__ void atomicAdd(__half2* address, __half2 value);", "__half2", []),
        ("#if HIP_VERSION >= 71300000", "__half2", []),
    ],
)
def test_scan_finds_a_half_atomic_that_nothing_supplies(found, before, pointer, expected):
    kernel = f"__global__ void k({pointer}* __restrict__ sum) {{ atomicAdd(sum + 1, *sum); }}"
    assert found({"a.hip": f"{before}\n{kernel}\n"}) == expected


def test_scan_finds_a_removed_field_and_not_its_namesake(found):
    text = "int f(hipDeviceProp_t p, Mine m) {\nreturn p.gcnArch +\nm.gcnArch + p.gcnArchName[0]; }"
    assert found({"a.hip": text}) == ["error symbol-missing a.hip:2"]
