"""What scan believes of the compiler, set against the compiler."""

import random
import re

from rocmenv.gpu.catalogue import ARCHS
from rocmenv.sources.faults import builtins
from tests.support.scanning import ARRAY_BOUNDS, BOUND_MACROS

PTX = 'asm("bar.sync 0;");'
CLANG = ["clang++", "-x", "hip", "--cuda-device-only", "-nogpuinc", "-nogpulib"]


def preprocessed(shell, arch, name):
    return shell.run(*CLANG, f"--offload-arch={arch}", "-E", "-P", name).succeeded().stdout


def test_random_conditions_select_the_same_sites(shell, scan):
    chance = random.Random(5)
    archs = ["gfx90a:xnack+", "gfx1100", "gfx11-generic", "gfx1201"]
    atoms = [
        "__gfx90a__",
        "__GFX9__",
        "__GFX11__",
        "__gfx1100__",
        "__gfx11_generic__",
        "__GFX12__",
        "__HIPCC__",
    ]
    atoms += ["__CUDA_ARCH__", "__AMDGCN_WAVEFRONT_SIZE", "A", "B"]

    def condition(depth=2):
        if not depth:
            return chance.choice(["defined({})", "!{}", "{}", "({} > 1)"]).format(chance.choice(atoms))
        return f"({condition(depth - 1)} {chance.choice(['&&', '||', '!=', '+'])} {condition(depth - 1)})"

    def block(depth):
        name = chance.choice("AB")
        if not depth:
            return [f"{PTX} at __LINE__", f"#undef {name}", f"#define {name} {chance.randrange(3)}"]
        heads = [f"#if {condition()}", f"#elif {condition()}", "#else"]
        return [*(line for head in heads for line in (head, *block(depth - 1))), "#endif"]

    lines = ["#undef A", "#undef B", *(line for _ in range(20) for line in block(2))]
    findings = scan({"a.hip": "\n".join(lines)}, archs=archs).findings
    assert {finding.severity for finding in findings} == {"error"}
    for arch in archs:
        kept = [int(line) for line in re.findall(r"at (\d+)", preprocessed(shell, arch, "a.hip"))]
        assert [finding.line for finding in findings if arch in finding.archs] == kept


def test_the_array_bounds_that_scan_refuses_are_those_that_clang_refuses(shell):
    lines = [f"namespace case{number} {{ {text} }}" for number, (text, _) in enumerate(ARRAY_BOUNDS)]
    shell.write("a.hip", f"#include <hip/hip_runtime.h>\n{BOUND_MACROS}#line 1\n" + "\n".join(lines))
    run = shell.run("hipcc", "--offload-arch=gfx1100", "--cuda-device-only", "-fsyntax-only", "a.hip")
    refused = {int(line) for line in re.findall(r"a\.hip:(\d+):\d+: error", run.stderr)}
    assert refused == {line for line, (_, faulty) in enumerate(ARRAY_BOUNDS, 1) if faulty}, run.stderr


def test_no_builtin_is_credited_to_an_arch_that_clang_denies_it(shell):
    names = """
        mfma_f32_16x16x16f16 mfma_f32_16x16x16bf16_1k mfma_f32_16x16x32_fp8_fp8 mfma_f32_16x16x32_f16
        smfmac_f32_16x16x64_bf16 wmma_f32_16x16x16_f16_w32 wmma_f32_16x16x16_f16_w32_gfx12 cvt_pk_fp8_f32
        swmmac_f32_16x16x32_f16_w32 wmma_f32_16x16x32_f16 cvt_scalef32_f32_fp8 permlanex16
        permlane64 sudot4 sdot4
    """
    names = [builtins.PREFIX + name for name in names.split()]
    shell.write("a.hip", "".join(f"#if __has_builtin({name})\n{name}\n#endif\n" for name in names))
    # The front end accepts these, and the back end then cannot select them.
    late = {("gfx908", names[1]), *((arch, names[5]) for arch in ARCHS if arch.startswith("gfx12"))}
    for arch in (
        "gfx906",
        "gfx908",
        "gfx90a",
        "gfx942",
        "gfx950",
        "gfx1010",
        "gfx1030",
        "gfx1151",
        "gfx1200",
    ):
        accepted = [name for name in preprocessed(shell, arch, "a.hip").split() if (arch, name) not in late]
        assert [name for name in names if builtins.available(name, arch)] == accepted, arch
