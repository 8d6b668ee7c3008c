"""Source that is not portable to the arch."""

import os
from dataclasses import replace

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.crashes import is_tritons


def foreign_builtin(name: str) -> Cause:
    if "mfma" in name or "smfmac" in name:
        guard = "MFMA is CDNA's: guard it by arch, as in `#if defined(__gfx90a__) || defined(__gfx942__)`"
    elif "wmma" in name or "swmmac" in name:
        guard = (
            "WMMA differs between RDNA3, RDNA4 (with gfx117x) and gfx125x: guard it by arch, as in "
            "`#if defined(__gfx1200__) || defined(__gfx1201__)`"
        )
    else:
        guard = "guard it with `#if __has_builtin(...)`, or by arch"
    message = f"{name} belongs to another GPU family"
    return Cause(
        "builtin-arch", message, f"{guard}, and give the other archs a path of their own", subject=name
    )


def _builtin(match: LogMatch) -> Cause:
    return foreign_builtin(match["name"])


def _intrinsic(match: LogMatch) -> Cause:
    cause = _builtin(match)
    if not is_tritons(match):
        return cause
    fix = "Triton chose it for this arch: try a later Triton, or other types or block sizes for tl.dot"
    return replace(cause, fix=fix)


def _lds(match: LogMatch) -> Cause:
    used, limit = int(match["used"]), int(match["limit"])
    kernel = match["kernel"].partition("(")[0] or "a kernel"
    return Cause(
        "lds-overflow",
        f"{kernel} needs {used} bytes of LDS (shared memory), and a workgroup has {limit}",
        f"make its shared arrays or tiles at least {used - limit} bytes smaller, or choose their "
        "size by arch",
    )


def _triton_lds(match: LogMatch) -> Cause | None:
    # NVIDIA's limits are other numbers.
    return _lds(match) if match["limit"] in ("65536", "163840", "327680") else None


def _redefined(match: LogMatch) -> Cause:
    earlier = next(
        (note.place for note in match.diagnostic.notes if "previous definition" in note.text), None
    )
    where = ""
    if earlier and earlier.file.startswith("<"):
        where = ", after the command line or the compiler defined it"
    elif earlier:
        folder, name = os.path.split(earlier.file)
        where = f", after {os.path.join(os.path.basename(folder).strip('.'), name)}:{earlier.line} defined it"
    return Cause(
        "macro-redefined",
        f"{match['name']} is defined again, differently{where}",
        "rename one of the two, or #undef the first if it is meant to be replaced",
        "error" if match["severity"] == "error" else "warning",
    )


MACRO_RULES = [
    Rule(
        " redefined",
        r": (?P<severity>warning|error): ['\"](?P<name>\w{1,200})['\"] (?:macro )?redefined",
        _redefined,
    )
]


RULES = [
    Rule("needs target feature", r"'(?P<name>__builtin_amdgcn_\w{1,100})' needs target feature", _builtin),
    Rule(
        "Cannot select: intrinsic",
        r"Cannot select: intrinsic %(?P<name>llvm\.amdgcn\.[\w.]{1,100})",
        _intrinsic,
    ),
    Rule(
        ") exceeds limit (",
        r"local memory \((?P<used>\d{1,12})\) exceeds limit \((?P<limit>\d{1,12})\)"
        r"(?: in (?:function )?'(?:void )?(?P<kernel>[^'\n]{1,200}))?",
        _lds,
    ),
    Rule(
        "out of resource: shared memory",
        r"out of resource: shared memory, Required: (?P<used>\d{1,12}), Hardware limit: (?P<limit>\d{1,12})",
        _triton_lds,
    ),
    *MACRO_RULES,
]
