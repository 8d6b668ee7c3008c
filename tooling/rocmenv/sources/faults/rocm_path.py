"""A build file that names /opt/rocm with no way to override it."""

import re

from rocmenv.findings.model import Finding

FIXED = re.compile(r"/opt/rocm(?<![\w})]/opt/rocm)(?![a-zA-Z_])")
OVERRIDE = re.compile(r"(?i)(ROCM|HIP)_?(PATH|HOME|ROOT|DIR)|HIPCC|HIPCXX")


def finding(path: str, line: int, instead: str) -> Finding:
    return Finding(
        code="hardcoded-rocm-path",
        severity="warning",
        message="/opt/rocm is named with no way to override it; Nix and distributions keep ROCm elsewhere",
        fix=f"take it from ROCM_PATH, with /opt/rocm as the default: {instead}",
        file=path,
        line=line,
    )
