import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from rocmenv.cli.inspect import command
from tests.support.binaries import END, STORE, archive, bundle, code_object, elf, host, note, record

REAL = STORE + END


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.root)


def inspect(*arguments):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False)
    return result.return_value, json.loads(result.output) if "--json" in arguments else result.output


def test_an_empty_kernel_is_one_warning_for_its_template_and_archs(project):
    kernels = {"_Z1kIiEvPT_": END, "_Z1kIfEvPT_": END, "_Z1kIdEvPT_": REAL, "_ZN7rocprim1kEPi": END}
    images = {arch: code_object(arch, kernels) for arch in ("gfx1151", "gfx1100")}
    project.write("lib.a", archive([("k.o/", host(bundle(images=images)))]))
    status, report = inspect("lib.a", "--json")
    [finding] = report["findings"]
    assert (status, report["ok"], finding["code"], finding["severity"]) == (
        0,
        True,
        "empty-kernel",
        "warning",
    )
    assert (finding["file"], finding["archs"]) == ("lib.a(k.o)", ["gfx1100", "gfx1151"])
    assert finding["message"].startswith("the kernel k<int> and 1 more of its instances ")
    assert finding["kernel"] == "void k<int>(int*)"
    first = report["code_objects"][0]
    assert (first["file"], first["member"], first["arch"]) == ("lib.a", "k.o", "gfx1151")
    assert [(k["name"], k["empty"]) for k in first["kernels"]][1:3] == [
        ("void k<float>(float*)", True),
        ("void k<double>(double*)", False),
    ]
    assert inspect("lib.a", "--strict")[0] == 1


def test_a_sound_file_passes_strictly_and_shows_its_figures(project):
    figures = record(
        "k", vgpr_count=77, group_segment_fixed_size=4096, vgpr_spill_count=3, sgpr_spill_count=2
    )
    project.write(
        "k.co", code_object(kernels={"k": REAL}, notes=note({"amdhsa.kernels": [figures]}), flags=0x41)
    )
    status, text = inspect("k.co", "--strict")
    shown = dict(zip(*(line.split() for line in text.splitlines()[-2:]), strict=True))
    assert status == 0
    assert [shown[name] for name in ("wave", "VGPRs", "spills", "LDS", "empty", "kernel")] == [
        *("32", "77", "5", "4096", "no", "k")
    ]


def unoptimised():
    kinds = "by_value", "hidden_default_queue", "hidden_completion_action"
    listed = [record("k", args=[{".value_kind": kind} for kind in kinds])]
    return code_object(kernels={"k": [0xBEA10080, *REAL]}, notes=note({"amdhsa.kernels": listed}), flags=0x41)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (elf([]), "no-gpu-code"),
        (bundle(images={"gfx1100": b"BC\xc0\xde"}), "device-bitcode"),
        (bundle(images={"amdgcnspirv": b"\x03\x02\x23\x07"}), "device-bitcode"),
        (unoptimised(), "unoptimised"),
    ],
    ids=["host", "bitcode", "SPIR-V", "-O0"],
)
def test_what_could_not_be_judged_is_said_and_fails_only_strictly(project, content, code):
    project.write("file", content)
    assert f"info[{code}]" in inspect("file")[1]
    assert (inspect("file")[0], inspect("file", "--strict")[0]) == (0, 1)


def test_many_kernels_are_summarised_unless_asked_for(project):
    project.write("big", code_object(kernels={f"kernel{number}": REAL for number in range(1200)}))
    summary = inspect("big")[1].splitlines()
    assert summary[2].split()[:3] == ["gfx1100", "1,200", "0"]
    assert len(summary) == 4
    assert max(map(len, summary)) <= 80
    assert "kernel1199" in inspect("big", "-v")[1]


def test_names_cannot_act_on_the_terminal(project):
    project.write("lib.a", archive([("\x1b[2J/", code_object(kernels={"\x1b]0;x\a": END}))]))
    text = inspect("lib.a")[1]
    assert "\x1b" not in text
    assert "\\x1b[2J" in text


def test_a_bad_file_gives_status_2_and_the_others_are_still_shown(project):
    project.write("good", bundle("gfx1100"))
    project.write("bad", bundle("gfx1100")[:-1])
    status, report = inspect("bad", "good", "--json")
    assert (status, report["ok"], report["findings"][0]["code"]) == (2, False, "binary-damaged")
    assert [found["file"] for found in report["code_objects"]] == ["good"]


@pytest.mark.slow
def test_the_whole_of_librocblas(enter):
    shell = enter("rocblas")
    run = shell.rocmenv("inspect", Path(shell.env["ROCM_PATH"]) / "lib/librocblas.so").succeeded()
    rows = {
        words[0]: words[1:]
        for line in run.stdout.splitlines()
        if (words := line.split()) and line[2:5] == "gfx"
    }
    assert len(rows) > 10
    assert len({row[0] for row in rows.values()}) == 1, "every arch has the same kernels"
    # It has kernels for gfx942 alone, which are stubs elsewhere.
    assert rows["gfx942"][1] == "0" != rows["gfx1100"][1]
    assert "rocblas_sger_gfx942_kernel" in run.stdout


def test_names_that_are_not_utf8(project):
    name = os.fsdecode(b"caf\xe9.a")
    project.write(name, archive([("k_.o/", code_object())]).replace(b"k_.o", b"k\xe9.o"))
    assert "caf\\udce9.a(k\\udce9.o)" in inspect(name)[1]
    assert inspect(name, "--json")[1]["code_objects"][0]["file"] == name
