"""Triton, C++ in Python strings, and Jinja templates."""

import textwrap

import pytest

CALL = 'tl.inline_asm_elementwise("ex2.approx.f32 $0, $1;", "=f,f", [x])'
LIBRARY = {"include/lib/core/here.h": ""}


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        (CALL, "error"),
        ('ASM = "ex2.approx.f32 $0, $1;"\ninline_asm_elementwise(asm=ASM)', "error"),
        (f"if x.is_cuda:\n    {CALL}", "warning"),
        (f"if FAST:\n    {CALL}", "warning"),
        (f"if is_cuda():\n    {CALL}", None),
        (f"if not IS_HIP and FAST:\n    {CALL}", None),
        (f'if target.backend == "cuda":\n    {CALL}', None),
        (f"if torch.version.hip is not None:\n    return x\n{CALL}", None),
        (f"portable = tl.constexpr(is_hip())\ny = x if portable else {CALL}", None),
        ('tl.inline_asm_elementwise("v_exp_f32 $0, $1", "=v,v", [x])', None),
        (f"# {CALL}\npass", None),
    ],
)
def test_triton(scan, body, severity):
    report = scan({"k.py": "@triton.jit\ndef k(x):\n" + textwrap.indent(body, "    ")})
    assert [(f.code, f.severity) for f in report.findings] == ([("ptx-asm", severity)] if severity else [])


def test_a_helper_runs_only_where_it_is_called(found):
    text = f"def fast(x):\n    return {CALL}\ndef k(x):\n    if TEST:\n        fast(x)\n"
    assert found({"k.py": text.replace("TEST", "is_cuda()")}) == []
    assert found({"k.py": text.replace("TEST", "is_hip()")}) == ["error ptx-asm k.py:2"]


def test_cpp_in_strings_is_placed_on_its_own_line(scan):
    text = '''"""Use it so:
#include <lib/docs.h>
"""
ONE = f"""\\
#include <hip/hip_runtime.h>
#include <lib/core/here.h>
#include <lib/{name}.h>
#include <hipcub/hipcub.hpp>
__global__ void {name}() {{ asm("bar.sync 0;"); }}
"""
TWO = ("#include <vector>\\n"
       # a remark
       "#include<lib/core/gone.h>\\n")
CUDA = "#include <cuda_fp16.h>"
'''
    report = scan(LIBRARY | {"jit.py": text})
    assert [(f.code, f.line) for f in report.findings] == [("ptx-asm", 9), ("include-unresolved", 13)]
    assert list(report.components) == ["hipcub"]


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("#include <lib/old/here.h>", True),
        ('#include "gone.cuh"', True),
        ('#include "lib/core/here.h"', False),
        ("#include <lib/{{ name }}.h>", False),
        ("{# #include <lib/gone.h> #}", False),
        ('#include "stdio.h"', False),
        ('#include "torch/extension.h"', False),
        ("#include <other/library.h>", False),
        ("#include <gemm/impl/tile.h>", False),
        ('#include "config.inc"', False),
        ('#include "version.h"', False),
    ],
)
def test_includes_in_templates(found, line, missing):
    made = {"gen.py": 'write(folder / "config.inc")', "version.h.in": "", "src/nv/gemm/own.h": ""}
    files = LIBRARY | made | {"k.jinja": "{% set a = 1\n%}\n" + line}
    assert found(files) == ["error include-unresolved k.jinja:3"] * missing


def test_a_missing_submodule_may_hold_the_header(found):
    files = {"k.jinja": '#include "fmha.hpp"', ".gitmodules": '[submodule "ck"]\n\tpath = ck\n'}
    assert found(files) == []
    assert found({"ck/README": ""}) == ["error include-unresolved k.jinja:1"]


def test_a_templates_own_branches(found):
    ptx = 'asm("bar.sync 0;");'
    text = f'{{% if backend == "cuda" %}}{ptx}\n{{% elif fast %}}{ptx}\n{{% endif %}}{ptx}'
    assert found({"k.hip.j2": text}) == ["error ptx-asm k.hip.j2:3", "warning ptx-asm k.hip.j2:2"]


def test_the_working_directory_is_the_project_where_there_is_no_git(found, project):
    (project.root / ".git").rmdir()
    files = LIBRARY | {"templates/k.jinja": '#include "lib/core/here.h"\n#include <lib/gone.h>'}
    assert found(files, "templates/k.jinja") == ["error include-unresolved templates/k.jinja:2"]


@pytest.mark.parametrize(("folder", "expected"), [("generic", 1), ("hopper", 0)])
def test_a_string_that_is_chosen_for_an_nvidia_gpu(found, folder, expected):
    files = {
        "jit_hip.py": f'if fast:\n  text = "#include <{folder}/a.cuh>"',
        f"{folder}/a.cuh": 'asm("trap;");',
    }
    assert found(files) == [f"warning ptx-asm {folder}/a.cuh:1"] * expected


@pytest.mark.parametrize(("use", "expected"), [("write(text)", 0), ("hiprtc.create(text)", 1)])
def test_an_include_in_a_string_counts_only_in_a_module_that_compiles(found, use, expected):
    files = LIBRARY | {"a.py": f'text = "#include <lib/gone.h>"\n{use}\n'}
    assert found(files) == ["error include-unresolved a.py:1"] * expected
