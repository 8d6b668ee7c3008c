"""Every rule against the logs that must raise it, and the near misses that must not."""

import re

import pytest

from rocmenv.causes.known import RULES
from rocmenv.causes.scene import Scene
from rocmenv.causes.search import Search, windows
from rocmenv.findings.codes import CODES as ALL_CODES
from rocmenv.sources import cuda_headers
from rocmenv.toolchain.advice import Advice
from tests.support.logs import LOGS, codes, explained

CODES = [code.name for code in ALL_CODES.values() if code.layer]
NEAR_MISSES = {
    "arch-unknown": "cuda-arch.written",
    "arch-unset": "cuda-default.written",
    "bare-hipcc": "nvcc.written",
    "builtin-arch": "x86-builtin",
    "cmake-cache-stale": "ninja",
    "cmake-hipcc": "cmake-compiler.written",
    "cmake-root": "cmake-compiler.written",
    "compiler-crash": "program-crash.written",
    "component-arch": "own-assertion",
    "component-broken": "misuse",
    "component-missing": "header",
    "cuda-header": "own-cuda-folder.written",
    "device-libs": "symbol.written",
    "flakes-disabled": "nix-feature",
    "gfx-override": "override.written",
    "gpu-not-targeted": "cuda-kernel-image.written",
    "hardcoded-rocm-path": "opt-rocm.written",
    "hardening-flag": "option-for-target.written",
    "hip-runtime-not-found": "cuda-installation.written",
    "hipblas-api": "hipblas-call",
    "host-compiler-flags": "unknown-option",
    "host-stdlib": "overload.written",
    "kfd-access": "kfd.written",
    "lds-overflow": "stack.written",
    "macro-redefined": "redefinition",
    "mixed-installs": "registered.written",
    "no-visible-gpu": "quoted-source",
    "ptx-asm": "amd-assembly",
    "runtime-init-failed": "runtime-loaded.written",
    "runtime-missing": "runtime-loaded.written",
    "shared-library-missing": "optional-library.written",
    "untracked-file": "store-path.written",
    "warp-mask": "mask.written",
    "wave-size": "not-constant",
    "windows-sdk": "windows-command.written",
    "wsl-bridge": "wsl.written",
}


@pytest.mark.parametrize("name", [name for name in LOGS if name != "several"])
def test_a_log_gives_the_code_in_its_name_once(name):
    code = name.partition(".")[0]
    findings = explained(LOGS[name]).findings
    assert [finding.code for finding in findings] == ([] if code == "none" else [code])
    assert all(finding.fix for finding in findings)


def test_every_code_has_a_log_and_a_near_miss():
    assert {name.partition(".")[0] for name in LOGS} == {*CODES, "none", "several"}
    assert sorted(NEAR_MISSES) == sorted(CODES)
    assert all(f"none.{name}" in LOGS for name in NEAR_MISSES.values())


def test_every_rule_fires_on_some_log():
    pieces = [window for log in LOGS.values() for window in windows([log])]

    def fires(rule):
        search = Search([rule], Scene(Advice()))
        return any(list(search.sightings(window)) for window in pieces if rule.cue in window.text)

    assert [rule.pattern for rule in RULES if not fires(rule)] == []


def test_no_pattern_repeats_without_a_bound():
    bare = {rule.cue: re.sub(r"\[(?:\\.|[^\]])+\]", "c", re.sub(r"\\.", "c", rule.pattern)) for rule in RULES}
    assert [cue for cue, pattern in bare.items() if re.search(r"[*+]|,}", pattern)] == []


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("component-missing.needed.written", "hipblas-common"),
        ("component-missing.cmake", "composable_kernel"),
        ("component-broken", "rocwmma"),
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
