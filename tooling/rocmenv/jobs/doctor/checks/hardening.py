"""Hardening flags that are meant for the host and would reach the device pass."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import search
from rocmenv.toolchain.model import Toolchain

# Each flag's value that turns it off, and its name in NIX_HARDENING_ENABLE.
_FLAGS = {"-fzero-call-used-regs": ("skip", "zerocallusedregs"), "-fcf-protection": ("none", "shadowstack")}
_ALWAYS_REACH = ("HIPFLAGS", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND")
_MAY_REACH = ("CFLAGS", "CXXFLAGS", "CPPFLAGS")


class Suspect(NamedTuple):
    variable: str
    flag: str


def unguarded(words: Sequence[str]) -> list[str]:
    """The hardening flags that the device pass gets. The last of a kind wins."""
    last: dict[str, str] = {}
    for before, word in zip(["", *words], words, strict=False):
        if word.partition("=")[0] in _FLAGS and before != "-Xarch_host":
            last[word.partition("=")[0]] = word
    return [word for name, word in last.items() if word != f"{name}={_FLAGS[name][0]}"]


def suspects(env: Mapping[str, str]) -> list[Suspect]:
    names = (*_ALWAYS_REACH, *_MAY_REACH)
    return [Suspect(name, flag) for name in names for flag in unguarded(search.words(env, name))]


def accepts(toolchain: Toolchain, flag: str) -> bool:
    """Releases differ, so the compiler is asked. Any arch will do."""
    device = ["-x", "hip", "--offload-arch=gfx1030", "-nogpuinc", "-nogpulib", "--cuda-device-only"]
    # It must make code: -fsyntax-only passes -fcf-protection, which a build then refuses.
    return process.run(
        [*toolchain.clang, *device, flag, "-S", "-o", "-", "-"], timeout=20, env=toolchain.env
    ).ok


def wrapped_clang(env: Mapping[str, str]) -> Path | None:
    """A clang behind Nix's cc-wrapper that builds would give HIP to. ROCm's own is not wrapped."""
    named = [env.get("HIPCXX") or "clang++", os.path.join(env.get("HIP_CLANG_PATH", ""), "clang++")]
    for found in filter(None, (search.program(env, name) for name in named)):
        # Not add-hardening.sh: ROCm's toolchain has that too, from the linker's wrapper.
        if os.path.exists(found.resolve().parent.parent / "nix-support/orig-cc"):
            return found
    return None


def judge_flag(suspect: Suspect, accepted: bool) -> Finding:
    fix = f"write `-Xarch_host {suspect.flag}` in {suspect.variable}, or take the flag out"
    if accepted:
        message = f"{suspect.variable} has {suspect.flag}: this clang accepts it with HIP, but others do not"
        return Finding(code="hardening-flag", severity="info", message=message, fix=fix)
    always = suspect.variable in _ALWAYS_REACH
    return Finding(
        code="hardening-flag",
        severity="error" if always else "warning",
        message=f"{suspect.variable} has {suspect.flag}, which the device pass refuses"
        + ("" if always else " if a build gives those flags to HIP sources"),
        fix=fix,
    )


def judge_wrapper(env: Mapping[str, str], clang: Path | None) -> Iterator[Finding]:
    enabled = env.get("NIX_HARDENING_ENABLE", "").split()
    if clang and (names := [name for _, name in _FLAGS.values() if name in enabled]):
        listed = " ".join(f'"{name}"' for name in names)
        yield Finding(
            code="hardening-flag",
            severity="warning",
            message=f"{clang} is wrapped by Nix, which adds {' and '.join(names)} to the device pass too",
            fix=f"use ROCm's own clang, or give the shell `hardeningDisable = [ {listed} ];`",
        )


def _check(context: Context) -> Outcome:
    env, toolchain = context.env, context.toolchain
    found = suspects(env)
    accepted = {
        flag for flag in {suspect.flag for suspect in found} if toolchain and accepts(toolchain, flag)
    }
    findings = [judge_flag(suspect, suspect.flag in accepted) for suspect in found]
    findings += judge_wrapper(env, wrapped_clang(env))
    return Outcome(f"{'a' if findings else 'no'} host-only flag reaches the device pass", findings)


CHECKS = [Check("hardening", "environment", _check, 60)]
