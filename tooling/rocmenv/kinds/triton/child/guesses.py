"""Plausible values and types for what is known only at run time."""

from __future__ import annotations

import ast
import re
from typing import Any

from .usage import Usage

_FRACTION = re.compile(
    r"(?i)(^|_)(eps|epsilon|scale|alpha|beta|temp|temperature|smoothing|mult\w*|softcap|p)(_|$)"
)
_WIDTH = re.compile(r"(?i)bits?$|bit_?width")
_FLAG = re.compile(r"(?i)(has|have|is|use|even|return|store|allow|enable)_")
_NEGATED = re.compile(r"(?i)(^|_)(no|not|disable|without)_")
_FOR_NVIDIA = re.compile(r"(?i)(?<![a-z])(tma|pdl|warp_?specializ\w*|hopper|blackwell)(?![a-z])")
# A kernel can take these as parameters too.
_OPTIONS = {"num_warps": 4, "num_stages": 2, "waves_per_eu": 0, "matrix_instr_nonkdim": 0, "kpack": 1}
_ELEMENTS = {
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "long": "i64",
    "bool": "i1",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
}


def values(name: str, usage: Usage) -> list[Any]:
    """For a constexpr: the likeliest value first, and last the one that takes the other branch."""
    roles = usage.roles[name]
    if "called" in roles:
        return []
    if name in _OPTIONS:
        return [_OPTIONS[name]]
    if "dtype" in roles:
        return ["tl.float32"]
    if "precision" in roles:
        return ["ieee"]
    if "factor" in roles:
        return [4]
    if "size" in roles:
        # Tiles of three or more dimensions are slow to compile.
        return [64 if sum("size" in each for each in usage.roles.values()) < 3 else 32]
    if "flag" in roles or _FLAG.match(name):
        return [bool(_NEGATED.search(name))] if _FOR_NVIDIA.search(name) else [True, False]
    choices = list(dict.fromkeys(usage.choices[name]))
    is_named_choice = any(isinstance(choice, str) for choice in choices)
    if _is_fraction(name, roles) and len(choices) < 2 and not is_named_choice:
        return [0.5]
    if choices:
        return choices
    return [4 if "count" in roles or _WIDTH.search(name) else 64]


def kind(name: str, usage: Usage, passed: ast.expr | None, is_tensor: bool) -> str:
    """The type of an argument. `passed` is what the launch site made it from."""
    roles = usage.roles[name]
    if "descriptor" in roles:
        return "tensordesc<fp16[64,64]>"
    if is_tensor or "pointer" in roles or ("ptr" in name.lower() and "stride" not in name.lower()):
        for keyword in getattr(passed, "keywords", ()):
            if keyword.arg == "dtype" and getattr(keyword.value, "attr", "") in _ELEMENTS:
                return "*" + _ELEMENTS[keyword.value.attr]
        if "bytes" in roles:
            return "*u8"
        return "*i32" if "index" in roles else "*fp32"
    return "fp32" if _is_fraction(name, roles) else "i32"


def _is_fraction(name: str, roles: set[str]) -> bool:
    """What bounds a loop is whole, whatever its name."""
    return bool(_FRACTION.search(name)) and "stride" not in name.lower() and "bound" not in roles


def kind_of_literal(passed: ast.expr | None) -> str | None:
    if not isinstance(passed, ast.Constant):
        return None
    if isinstance(passed.value, bool):
        return "i1"
    if isinstance(passed.value, int):
        return "i32" if passed.value < 2**31 else "i64"
    return "none" if passed.value is None else "fp32" if isinstance(passed.value, float) else None
