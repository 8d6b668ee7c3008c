"""The project's hipBLASLt tuning tables. One for another arch or version is ignored without a word."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.gpu import archs, support
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts.host import read_text
from rocmenv.project.root import shown
from rocmenv.toolchain import kernels
from rocmenv.toolchain.model import Toolchain

_IN_USE = "HIPBLASLT_TUNING_OVERRIDE_FILE"


@dataclass(frozen=True)
class Table:
    arch: str
    file: str
    size: int | None
    """None if it is absent."""
    other_versions: list[str]


def installed_version(toolchain: Toolchain) -> tuple[int, ...] | None:
    header = toolchain.header("hipblaslt/hipblaslt-version.h")
    defined = r"(?m)^\s*#\s*define\s+HIPBLASLT_VERSION_(MAJOR|MINOR|PATCH)\s+([0-9]{1,9})"
    parts = dict(re.findall(defined, read_text(header))) if header else {}
    return tuple(int(parts[name]) for name in ("MAJOR", "MINOR", "PATCH")) if len(parts) == 3 else None


def number(version: tuple[int, ...]) -> str:
    """As hipblasLtGetVersion gives it: 100202 for 1.2.2."""
    return str(version[0] * 100000 + version[1] * 100 + version[2])


def find_table(root: Path, pattern: str, arch: str, version: str) -> Table:
    parts = pattern.replace("{arch}", arch).split("{version}")
    path = root / version.join(parts)
    any_version = (root / name for name in glob.glob("[0-9]*".join(map(glob.escape, parts)), root_dir=root))
    return Table(
        arch,
        shown(path),
        os.path.getsize(path) if os.path.isfile(path) else None,
        sorted(shown(other) for other in any_version if other != path),
    )


def judge(tables: list[Table], version: str, in_use: str | None = None) -> list[Finding]:
    """`in_use` is the table that the environment names."""
    findings = []
    for table in (table for table in tables if not table.size):
        message = f"there is no tuning table for hipBLASLt {version}"
        if table.size == 0:
            message = f"the tuning table for hipBLASLt {version} is empty"
        elif table.other_versions:
            message += f"; it would ignore {', '.join(table.other_versions)}"
        findings.append(
            Finding(
                code="tuning-mismatch",
                severity="warning",
                message=message,
                fix=f"tune on a {table.arch} with this hipBLASLt, and save the table under that name",
                file=table.file,
                archs=[table.arch],
            )
        )
    for table in (table for table in tables if table.size and in_use in table.other_versions):
        findings.append(
            Finding(
                code="tuning-mismatch",
                severity="warning",
                message=f"{_IN_USE} names {in_use}, which is not for hipBLASLt {version}",
                fix=f"set it to {table.file}",
                archs=[table.arch],
            )
        )
    return findings


def _check(context: Context) -> Outcome:
    config, toolchain = context.config, context.toolchain
    assert config and config.tuning
    version = installed_version(toolchain) if toolchain else None
    if toolchain is None or version is None:
        return Outcome("hipBLASLt is not installed, so its version is unknown", skipped=True)
    # A table is for one processor, so a generic target needs one for each that it covers.
    wanted = list(dict.fromkeys(name for arch in context.archs for name in archs.processors(arch)))
    shipped = kernels.served_archs(toolchain, "hipblaslt")
    answers = {
        name: support.of_kernels(shipped, name)
        if shipped
        else support.of("hipblaslt", name, toolchain.release)
        for name in wanted
    }
    names = [name for name in wanted if answers[name] == "yes"]
    not_run = [f"{name}: hipBLASLt does not support it" for name in wanted if name not in names]
    tables = [find_table(config.root, config.tuning, name, number(version)) for name in names]
    dotted, in_use = ".".join(map(str, version)), context.env.get(_IN_USE)
    return Outcome(
        f"{sum(bool(table.size) for table in tables)} of {len(tables)} tables for hipBLASLt {dotted}",
        judge(tables, dotted, shown(in_use) if in_use else None),
        skipped=not tables,
        details=[table.file for table in tables if table.size],
        not_run=not_run,
    )


def _applies(context: Context) -> bool:
    return bool(context.config and context.config.tuning)


CHECKS = [Check("tuning", "environment", _check, applies=_applies)]
