"""Source that is not portable to the arch."""

import os
import re

from rocmenv.causes.hit import Hit
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.toolchain import OLD_HEADERS
from rocmenv.findings import wording

_PTX = Cause(*wording.ptx())
_WARP_MASK = Cause(*wording.narrow_mask())
_WARP_SIZE = Cause(*wording.warp_size_as_constant())
_WAVE_MACRO = Cause(*wording.wave_macro_removed())
_FOREIGN_INSTRUCTION = Cause(
    "builtin-arch",
    "inline assembly uses an instruction that the arch does not have",
    "put it under a guard for its family, such as `#ifdef __GFX9__`, with a portable path for the rest",
)

_LOOKS_LIKE_PTX = re.compile(
    r"\b[a-z][a-z0-9]{1,15}(?:\.[\w:]{1,20}){0,8}\.(?:[bsuf](?:8|16|32|64)|bf16|pred|sync|async|gl|cta|sys)(?:x2)?\b"
    r"|\.reg\b|%(?:laneid|warpid|smid|tid|clock)"
)
_AMD_MNEMONIC = re.compile(r"(?:^|\")\s{0,9}(?:[vs]|ds|buffer|global|flat|scratch|image)_\w")


def _assembly(hit: Hit) -> list[str]:
    """The assembly as the assembler saw it, then the statement, as far as the log quotes them."""
    found = hit.diagnostic
    places = [*(note.place for note in found.notes), found.place]
    return [place.source for place in places if place and place.source]


def _invalid_instruction(hit: Hit) -> Cause | None:
    quoted = _assembly(hit)
    if quoted and (_AMD_MNEMONIC.search(quoted[0]) or re.fullmatch(r"\w+ .*%[re]\w\w\b.*", quoted[0])):
        return None
    return _PTX


def _if_ptx(hit: Hit) -> Cause | None:
    return _PTX if any(map(_LOOKS_LIKE_PTX.search, _assembly(hit))) else None


def _constraint(hit: Hit) -> Cause | None:
    # x86 has a "d" too.
    return _if_ptx(hit) if hit["letter"] == "d" and _assembly(hit) else _PTX


def _warp_size(hit: Hit) -> Cause | None:
    found = hit.diagnostic
    if found.severity in ("warning", "note"):
        return None
    # "declared here" would show warpSize for a constant that only depends on the faulty one.
    notes = [note for note in found.notes if "declared here" not in note.text]
    texts = [hit.line, *(f"{note.text} {note.place.source}" for note in notes)]
    texts.append(found.place.source if found.place and found.place.source else hit.onward(1))
    return _WARP_SIZE if re.search(r"(?<![\w.>])warpSize\b", " ".join(texts)) else None


def _template_argument(hit: Hit) -> Cause | None:
    found = hit.diagnostic
    refused = any("invalid explicitly-specified argument" in note.text for note in found.notes)
    source = (found.place and found.place.source) or ""
    return _WARP_SIZE if refused and re.search(r"<[^<>]{0,200}(?<![\w.])warpSize\b", source) else None


def _wave_macro(hit: Hit) -> Cause:
    # The place that spells the macro is the last one that it was expanded from.
    expansions = [note.place.file for note in hit.diagnostic.notes if "expanded from" in note.text]
    file = expansions[-1] if expansions else hit.file
    return OLD_HEADERS if file and not hit.scene.is_users(file) else _WAVE_MACRO


def foreign_builtin(name: str) -> Cause:
    if "mfma" in name or "smfmac" in name:
        guard = "MFMA is CDNA's: guard it by arch, as in `#if defined(__gfx90a__) || defined(__gfx942__)`"
    elif "wmma" in name or "swmmac" in name:
        guard = "WMMA differs between gfx11 and gfx12: guard it with `#ifdef __GFX11__` or `#ifdef __GFX12__`"
    else:
        guard = "guard it with `#if __has_builtin(...)`, or by arch"
    message = f"{name} belongs to another GPU family"
    return Cause(
        "builtin-arch", message, f"{guard}, and give the other archs a path of their own", subject=name
    )


def _builtin(hit: Hit) -> Cause:
    return foreign_builtin(hit["name"])


def _lds(hit: Hit) -> Cause:
    used, limit = int(hit["used"]), int(hit["limit"])
    kernel = hit["kernel"].partition("(")[0] or "a kernel"
    return Cause(
        "lds-overflow",
        f"{kernel} needs {used} bytes of LDS (shared memory), and a workgroup has {limit}",
        f"make its shared arrays or tiles at least {used - limit} bytes smaller, or choose their "
        "size by arch",
    )


def _triton_lds(hit: Hit) -> Cause | None:
    # NVIDIA's limits are other numbers.
    return _lds(hit) if hit["limit"] in ("65536", "163840") else None


def _redefined(hit: Hit) -> Cause:
    earlier = next((note.place for note in hit.diagnostic.notes if "previous definition" in note.text), None)
    where = ""
    if earlier and earlier.file.startswith("<"):
        where = ", after the command line or the compiler defined it"
    elif earlier:
        folder, name = os.path.split(earlier.file)
        where = f", after {os.path.join(os.path.basename(folder).strip('.'), name)}:{earlier.line} defined it"
    return Cause(
        "macro-redefined",
        f"{hit['name']} is defined again, differently{where}",
        "rename one of the two, or #undef the first if it is meant to be replaced",
        "error" if hit["severity"] == "error" else "warning",
    )


MACRO_RULES = [
    Rule(
        " redefined",
        r": (?P<severity>warning|error): ['\"](?P<name>\w{1,200})['\"] (?:macro )?redefined",
        _redefined,
    )
]

_CONSTRAINT = r"constraint '[=+&]{0,2}(?P<letter>[fdlh])'"

RULES = [
    Rule("constraint '", rf"invalid (?:in|out)put {_CONSTRAINT} in asm", _constraint),
    Rule("constraint '", rf"allocate (?:output register|input reg) for {_CONSTRAINT}", _constraint),
    Rule(
        "error: invalid ", r"error: invalid instruction(?:, did you mean.{0,100})?\r?$", _invalid_instruction
    ),
    Rule("error: invalid ", r"error: invalid % escape in inline assembly", _if_ptx),
    Rule(
        "error: un", r"error: un(?:known directive|expected token|known token)", _if_ptx, needs="<inline asm>"
    ),
    Rule(
        "instruction not supported on this GPU",
        r"instruction not supported on this GPU",
        _FOREIGN_INSTRUCTION,
    ),
    Rule("The mask must be a 64-bit integer", r"The mask must be a 64-bit integer", _WARP_MASK),
    Rule("constant expression", r"constant expression", _warp_size, needs="warpSize"),
    Rule("length array", r"length array", _warp_size, needs="warpSize"),
    Rule("an integer constant", r"to be an integer constant", _warp_size, needs="warpSize"),
    Rule("no matching function", r"no matching function for call", _template_argument, needs="warpSize"),
    Rule("'__AMDGCN_WAVEFRONT_SIZE", r"undeclared identifier '__AMDGCN_WAVEFRONT_SIZE(?:__)?'", _wave_macro),
    Rule("needs target feature", r"'(?P<name>__builtin_amdgcn_\w{1,100})' needs target feature", _builtin),
    Rule(
        "Cannot select: intrinsic",
        r"Cannot select: intrinsic %(?P<name>llvm\.amdgcn\.[\w.]{1,100})",
        _builtin,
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
