"""`rocmenv doctor`, in a real rocm-shell."""

import os
from pathlib import Path

import pytest

from rocmenv.jobs.doctor.checks import hardening
from rocmenv.toolchain import discovery, rocm_shell
from tests.support import installs
from tests.support.doctor import examine, only
from tests.support.sysroot import machine


@pytest.fixture
def inside(shell, tmp_path_factory):
    """One cache for the module, so that the probes are built once."""
    shell.env["XDG_CACHE_HOME"] = str(tmp_path_factory.getbasetemp() / "doctor-cache")
    return shell


def status(run, name):
    return next(check["status"] for check in run.json["checks"] if check["id"] == name)


@pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="this machine has a GPU")
def test_a_healthy_build_machine_with_no_gpu(inside):
    run = inside.rocmenv("doctor", "--json").succeeded()
    assert (run.codes, run.json["can_build"], run.json["can_run"], run.json["gpus"]) == ([], True, False, [])
    assert (status(run, "runtime"), status(run, "host-stdlib")) == ("passed", "passed")
    assert run.json["archs"] == ["gfx1100"]
    text = inside.rocmenv("doctor", "--strict")
    assert text.status == 1
    for said in ("from this rocm-shell", "it loads, and finds no device", "Can build: yes", "Can run: no"):
        assert said in text.stdout


def test_a_sysroot_and_its_report(inside, tmp_path):
    root = machine(tmp_path / "quillon/root", "gfx1036", "gfx1100")
    env = {"USER": "quillon", "HIP_VISIBLE_DEVICES": "1"}
    run = inside.rocmenv("doctor", "--json", "--sysroot", root, "--report", "r.md", env=env).succeeded()
    assert run.json["can_run"]
    assert [(gpu["arch"], gpu["visible"]) for gpu in run.json["gpus"]] == [
        ("gfx1036", False),
        ("gfx1100", True),
    ]
    report = (inside.root / "r.md").read_text()
    assert "gfx1100: device 0" in report
    assert "`runtime` (skipped)" in report.partition("## Not run")[2]
    assert "quillon" not in report and inside.env["HOME"] not in report
    assert inside.rocmenv("doctor", "--json", "--sysroot", root).status == 1


@pytest.fixture
def check(inside, monkeypatch):
    """One check, with the real compiler. The whole command would build every probe again for each change."""
    monkeypatch.setenv("XDG_CACHE_HOME", inside.env["XDG_CACHE_HOME"])

    def run(name, **changes):
        toolchain = rocm_shell.of_environment(inside.environment(changes), "a test")
        return examine(name, archs=["gfx1100"], toolchain=toolchain)

    return run


def test_the_compiler_is_asked_about_hardening_flags(check):
    only(check("hardening", HIPFLAGS="-fzero-call-used-regs=used-gpr"), "hardening-flag", "error")
    only(check("hardening", HIPFLAGS="-fcf-protection=full"), "hardening-flag", "error")


def test_a_flag_that_the_device_pass_takes_is_accepted(inside):
    assert hardening.accepts(rocm_shell.of_environment(inside.env, "test"), "-fcf-protection=none")


def test_an_older_libstdcxx_in_ld_library_path(inside, check):
    real = Path(inside.run("g++", "-print-file-name=libstdc++.so.6").stdout.strip()).read_bytes()
    newest = max(n for n in range(30, 99) if b"GLIBCXX_3.4.%d\0" % n in real)
    folder = inside.write("conda/lib/libstdc++.so.6", real).parent
    assert check("host-stdlib", LD_LIBRARY_PATH=folder).findings == []
    older = real.replace(b"GLIBCXX_3.4.%d\0" % newest, b"GLIBCXX_0.0.%d\0" % newest)
    inside.write("conda/lib/libstdc++.so.6", older)
    findings = check("host-stdlib", LD_LIBRARY_PATH=folder).findings
    assert any(finding.code == "host-stdlib" and "conda/lib" in finding.message for finding in findings)


def test_a_host_library_that_fails_in_device_code(inside, check):
    """As GCC 15's does at -O0."""
    header = """#include_next <array>
#ifndef __OPTIMIZE__
namespace std { void __glibcxx_assert_fail(int); }
__attribute__((device)) inline void checked() { std::__glibcxx_assert_fail(0); }
#endif
"""
    folder = inside.write("gcc/array", header).parent
    finding = only(check("host-stdlib", CPATH=folder), "host-stdlib", "warning")
    assert "-O0" in finding.message


@pytest.mark.testbed
@pytest.mark.parametrize("make", [installs.opt_rocm, installs.debian_usr])
def test_the_real_runtime_of_an_install_outside_nix(tmp_path, make):
    toolchain = discovery.at(make(tmp_path), "--rocm-path", {"PATH": os.defpath})
    assert examine("runtime", toolchain=toolchain).findings == []
    for library in toolchain.lib_dirs[0].glob("libhsa-runtime64.so*"):
        library.unlink()
    finding = only(examine("runtime", toolchain=toolchain), "shared-library-missing", "error")
    assert "libhsa-runtime64.so.1" in finding.message


@pytest.mark.testbed
def test_with_no_rocm_the_gpus_are_still_examined(project, tmp_path):
    run = project.rocmenv("doctor", "--json", "--sysroot", machine(tmp_path / "root", "gfx942"))
    assert (run.status, run.codes, run.json["can_build"]) == (1, ["rocm-not-found"], False)
    assert run.json["archs"] == ["gfx942"]


@pytest.mark.testbed
@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--arch", "gxf1031"], "arch-unknown"),
        (["--arch", "native", "--sysroot", "."], "no-visible-gpu"),
        (["--rocm-path", "."], "rocm-not-found"),
        (["--report", "none/r.md"], "io-error"),
    ],
)
def test_bad_usage(project, arguments, code):
    run = project.rocmenv("doctor", "--json", *arguments)
    assert (run.status, run.codes) == (2, [code])
