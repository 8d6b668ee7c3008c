"""Source that takes the size of a wave for granted."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.toolchain import OLD_HEADERS
from rocmenv.findings import wording

_WARP_MASK = Cause(*wording.narrow_mask())
WARP_SIZE = Cause(*wording.warp_size_as_constant())
_WAVE_MACRO = Cause(*wording.wave_macro_removed())


def _quoted(match: LogMatch) -> str:
    place = match.diagnostic.place
    return place.source if place and place.source else ""


def _warp_size(match: LogMatch) -> Cause | None:
    found = match.diagnostic
    if found.severity in ("warning", "note"):
        return None
    # "declared here" would show warpSize for a constant that only depends on the faulty one.
    notes = [note for note in found.notes if "declared here" not in note.text]
    texts = [match.line, *(f"{note.text} {note.place.source}" for note in notes)]
    texts.append(_quoted(match) or match.onward(1))
    return WARP_SIZE if re.search(r"(?<![\w.>])warpSize\b", " ".join(texts)) else None


def _template_argument(match: LogMatch) -> Cause | None:
    found = match.diagnostic
    refused = any("invalid explicitly-specified argument" in note.text for note in found.notes)
    source = _quoted(match)
    return WARP_SIZE if refused and re.search(r"<[^<>]{0,200}(?<![\w.])warpSize\b", source) else None


def _wave_macro(match: LogMatch) -> Cause:
    # The place that spells the macro is the last one that it was expanded from.
    expansions = [note.place.file for note in match.diagnostic.notes if "expanded from" in note.text]
    file = expansions[-1] if expansions else match.file
    return OLD_HEADERS if file and not match.context.is_users(file) else _WAVE_MACRO


RULES = [
    Rule("The mask must be a ", r"The mask must be a 64-bit integer", _WARP_MASK),
    Rule("constant expression", r"constant expression", _warp_size, needs="warpSize"),
    Rule("length array", r"length array", _warp_size, needs="warpSize"),
    Rule("an integer constant", r"to be an integer constant", _warp_size, needs="warpSize"),
    Rule("no matching function", r"no matching function for call", _template_argument, needs="warpSize"),
    Rule("'__AMDGCN_WAVEFRONT_SIZE", r"undeclared identifier '__AMDGCN_WAVEFRONT_SIZE(?:__)?'", _wave_macro),
]
