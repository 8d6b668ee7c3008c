"""Every rule against the logs that must raise it, and the near misses that must not."""

import re

import pytest

from rocmenv.causes.cleaning import plain
from rocmenv.causes.known import RULES
from rocmenv.causes.local_context import LocalContext
from rocmenv.causes.search import Search, windows
from rocmenv.findings.codes import CODES as ALL_CODES
from rocmenv.sources import cuda_headers
from rocmenv.toolchain.advice import Advice
from tests.support.logs import LOGS, codes, explained

CODES = [code.name for code in ALL_CODES.values() if code.layer]
PLAIN = {name: plain(text) for name, text in LOGS.items()}
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.cue)


def fires(rule, name):
    search = Search([rule], LocalContext(Advice()))
    [window] = windows([LOGS[name]])
    return bool(list(search.occurrences(window)))


@pytest.mark.parametrize("name", [name for name in LOGS if name != "several"])
def test_a_log_gives_the_code_in_its_name_once(name):
    code = name.partition(".")[0]
    findings = explained(LOGS[name]).findings
    assert [finding.code for finding in findings] == ([] if code == "none" else [code])
    assert all(finding.fix for finding in findings)


def test_every_code_has_a_log():
    assert {name.partition(".")[0] for name in LOGS} == {*CODES, "none", "several"}


@each_rule
def test_some_log_fires_a_rule_and_another_has_its_cue_and_does_not(rule):
    with_the_cue = [name for name, text in PLAIN.items() if rule.cue in text and rule.needs in text]
    assert {fires(rule, name) for name in with_the_cue} == {True, False}


def repeats_without_a_bound(pattern):
    without_escapes = re.sub(r"\\.", "c", pattern)
    without_classes = re.sub(r"\[[^\]]+\]", "c", without_escapes)
    return bool(re.search(r"[*+]|,}", without_classes))


def test_no_pattern_repeats_without_a_bound():
    assert [rule.pattern for rule in RULES if repeats_without_a_bound(rule.pattern)] == []


def test_a_repeat_without_a_bound_is_told_from_a_plus_or_star_in_the_text():
    assert all(map(repeats_without_a_bound, [r"a.*b", r"[\w+]+", r"\d{2,}"]))
    assert not any(map(repeats_without_a_bound, [r"c\+\+", r"[*+\]]{1,9}"]))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("component-missing.needed.written", "hipblas-common"),
        ("component-missing.cmake", "composable_kernel"),
        ("component-broken", "rocwmma"),
        ("stale-hip-path.written", "unset HIP_PATH"),
        ("compiler-crash.triton-pipeline.written", "num_stages=1"),
        ("compiler-crash.triton-llvm.written", "a later Triton"),
        ("builtin-arch.triton.written", "a later Triton"),
        ("builtin-arch.abort", "#if defined"),
        ("gpu-exception.stub.written", "stub"),
        ("gpu-exception.index.written", "sizes and indices"),
        ("gpu-exception.message.written", "own assert failed"),
        ("source-build.memory.written", "out of memory"),
        ("source-build.disk.written", "out of disk"),
        ("rocm-too-old.nix.written", "nix flake update"),
        ("rocm-too-old.python.written", "install a later release"),
        ("component-broken.gcc.written", "rocblas"),
        ("arch-unknown.typo", 'did you mean "gfx1031"'),
        ("arch-unknown.removed", "was removed"),
        ("cuda-header", "cuda_compat = true"),
        ("cuda-header.fp8", "<hip/hip_fp8.h>"),
        ("cuda-header.cub.written", "<hipcub/hipcub.hpp>"),
        ("lds-overflow", "32768 bytes smaller"),
        ("untracked-file", "git add rocmenv.toml"),
        ("hardening-flag.registers", "zerocallusedregs"),
        ("kfd-access", "modprobe"),
        ("kfd-access.permission.written", "usermod"),
        ("compiler-crash.killed.written", "memory"),
        ("symbol-missing.fp8.written", "came with ROCm 6.3, and this is 6.2"),
        ("symbol-missing.atomic.written", "unsafeAtomicAdd"),
        ("symbol-clash.atomic.written", "HIP_VERSION < 71300000"),
        ("symbol-missing.rtc.written", "typedef"),
        ("mixed-installs.distro.written", "libamdhip64-dev"),
        ("mixed-installs.backtrace.written", "19 and 20"),
        ("mixed-installs.hip-path.written", "unset HIP_PATH"),
        ("device-link.shared.written", "static"),
        ("device-link.no-rdc.written", "every file with -fgpu-rdc"),
        ("library-not-linked.written", "-lrocblas"),
        ("host-compiler-flags.msvc.written", "-G Ninja"),
        ("hip-runtime-not-found.rtc.written", "to hipRTC"),
        ("compiler-crash.dpp.written", "-O2"),
        ("host-stdlib.windows.written", "vcvars64"),
        ("component-missing.wheel.written", "rocm-sdk init"),
        ("component-missing.fedora.written", "dnf install hipcub-devel"),
        ("gpu-not-targeted.split.written", "rocm[device-gfx1201]"),
        ("component-arch.split.written", "amdrocm10.0-gfx1102"),
        ("component-missing.amdrocm.written", "amdrocm-ccl-dev10.0"),
        ("component-missing.dll-a.written", "libhipblaslt.dll.a"),
        ("rocm-incomplete.written", "rocm[devel]"),
        ("device-libs.wheel.written", "_rocm_sdk_core"),
    ],
)
def test_a_finding_names_its_particulars(name, said):
    [finding] = explained(LOGS[name]).findings
    assert said in f"{finding.message} {finding.fix}"


@pytest.mark.parametrize(
    "name", ["component-missing.optional", "arch-unset.hip-config.written", "macro-redefined"]
)
def test_what_did_not_stop_the_build_is_a_warning(name):
    assert [finding.severity for finding in explained(LOGS[name]).findings] == ["warning"]


def test_a_crash_beside_a_known_abort_is_its_own_cause():
    log = LOGS["builtin-arch.abort"] + LOGS["compiler-crash.signal"]
    assert codes(log) == ["builtin-arch", "compiler-crash"]


def test_hips_own_equivalents_exist(shell):
    own = {header for header in cuda_headers.EQUIVALENTS.values() if header and header.startswith("hip/")}
    include = shell.root / shell.env["ROCM_PATH"] / "include"
    assert [header for header in own if not (include / header).exists()] == []
