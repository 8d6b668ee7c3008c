"""Reads a Makefile for the .cu files that hipcc compiles, its libraries and fixed ROCm paths."""

import os
import re

from rocmenv.gpu import catalogue
from rocmenv.sources.builds.evidence import Evidence
from rocmenv.sources.faults import rocm_path
from rocmenv.sources.files.index import Index

_LIBRARY = re.compile(r"(?<![\w-])-l(\w+)")
_HARMLESS = re.compile(r"\?=|\$[({](?:or|if|wildcard|warning|error|info)\s|\becho\b|:-/opt")
_FROM_THE_SHELL = ("ROCM_PATH", "HIP_PATH", "ROCM_HOME", "ROCM_ROOT")
_ASSIGNED = re.compile(r"\s*+(?:export\s++)?(\w++)\s*+:*+=")


def read(path: str, text: str, index: Index, evidence: Evidence) -> None:
    lines = [line.partition("#")[0] for line in text.split("\n")]
    conditions: list[str] = []
    harmless = False
    for number, line in enumerate(lines, 1):
        first = "".join(line.split(maxsplit=1)[:1])
        continued = number > 1 and lines[number - 2].endswith("\\")
        harmless = (continued and harmless) or bool(_HARMLESS.search(line))
        if first in ("ifdef", "ifndef", "ifeq", "ifneq"):
            conditions.append(line)
        elif first == "endif":
            del conditions[-1:]
        elif rocm_path.FIXED.search(line) and not harmless and not _is_fallback(line, conditions[-20:]):
            evidence.findings.append(rocm_path.finding(path, number, "`ROCM_PATH ?= /opt/rocm`"))
        owners = map(catalogue.owner_of_library, _LIBRARY.findall(line))
        evidence.components += [(owner.name, path) for owner in owners if owner]
    code, folder = "\n".join(lines), os.path.dirname(path)
    if "hipify" in code:
        evidence.hipify_folders.add(folder)
    if "hipcc" in code and "nvcc" not in code.lower():
        for word in set(re.split(r"[\s:=(),]+", code)):
            if not word.endswith(".cu"):
                continue
            for source in index.glob(os.path.join(folder, word.replace("%", "*"))):
                evidence.compiles(source, True, "hipify" in code)


def _is_fallback(line: str, conditions: list[str]) -> bool:
    assigned = _ASSIGNED.match(line)
    # `make PREFIX=...` overrides a variable of the file's own. One that the shell sets would be overwritten.
    if assigned and assigned[1] not in _FROM_THE_SHELL and line[assigned.end() :].strip(" \t/") == "opt/rocm":
        return True
    return any(
        rocm_path.OVERRIDE.search(test) or "/opt/rocm" in test or (assigned and assigned[1] in test)
        for test in conditions
    )
