"""An arch that the compiler does not accept, or cannot work out."""

import re
from dataclasses import replace

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import split_names
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.gpu.archs import TARGET_ID, facts, parse_archs, unknown_arch


def _unknown_arch(match: LogMatch) -> Cause:
    return unknown_arch_named(match["name"])


def unknown_arch_named(name: str) -> Cause:
    code = "arch-unknown"
    if len(split_names([name])) > 1:
        return Cause(
            code, f'"{name}" is a list, where one arch is expected', "give one --offload-arch for each"
        )
    if name == "native":
        return _NO_NATIVE
    if re.fullmatch(r"(?i)none|null|off|false|\S*NOTFOUND|gfx000", name):
        return replace(
            _NO_NATIVE, message=f'the arch is "{name}": the build was given none, and found no GPU'
        )
    try:
        archs = parse_archs([name])
    except UserError as error:
        return Cause(code, error.message, error.fix or "")
    if archs != [name]:
        return Cause(code, f'"{name}" is not how the compiler spells an arch', f'write "{"".join(archs)}"')
    fix = "use a ROCm release that has it"
    if facts(name) is None:
        fix = f"{unknown_arch(name).fix}; otherwise, {fix}"
    return Cause(
        code, "this compiler does not know the arch: it is too new, or was removed", fix, archs=(name,)
    )


_NO_NATIVE = Cause(
    "arch-unset",
    "the build asked for this machine's GPU arch, and found no GPU",
    "name the archs, as in `--offload-arch=gfx1100` or `-DCMAKE_HIP_ARCHITECTURES=gfx1100`",
)


def _arch_combination(match: LogMatch) -> Cause:
    return Cause(
        "arch-unknown",
        "one processor is listed both with and without a feature such as xnack",
        "state the feature in every target id of that processor, or in none",
        archs=tuple(re.findall(rf"'({TARGET_ID})'", match.line)),
    )


RULES = [
    Rule("target ID", r"invalid target ID:? '(?P<name>[^'\n]{1,200})'", _unknown_arch),
    Rule(
        "gpu architecture", r"unsupported HIP gpu architecture:? '?(?P<name>[\w:;,+-]{1,200})", _unknown_arch
    ),
    Rule(" combination", r"invalid offload arch combinations.{0,100}", _arch_combination),
    Rule("cannot determine ", r"cannot determine (?:amdgcn|AMDGPU|hip) architecture", _NO_NATIVE),
]
