"""An error about a name in the table of symbols."""

import re

from rocmenv.causes.complaint import complaint_in
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.findings.wording import Wording
from rocmenv.sources.symbols import SYMBOLS, Symbol, lookup

_NAMES = "|".join(symbol.names for symbol in SYMBOLS)
_HOST_ONLY_TYPES = "|".join(symbol.names for symbol in SYMBOLS if symbol.host_only_on)
_ON_THE_HOST = re.compile(r"(?:call|reference) to __host__ function")


def _named(match: LogMatch) -> Cause | None:
    complaint = complaint_in(match.line)
    symbol = lookup(complaint.symbol) if complaint else None
    if complaint is None or symbol is None or not _applies(symbol, match):
        return None
    name, said = complaint.symbol, None
    if complaint.kind == "defined-twice":
        said = symbol.defined_twice(name) if symbol.since and _notes_hips_own(match) else None
    elif complaint.kind == _kind_when_absent(symbol):
        said = symbol.absent(name, match.release)
    return _cause(said, symbol) if said else None


def _kind_when_absent(symbol: Symbol) -> str:
    if symbol.operand:
        return "no-overload"
    return "no-member" if symbol.member_of else "undeclared"


def _applies(symbol: Symbol, match: LogMatch) -> bool:
    if symbol.only_in == "hiprtc":
        return match.is_hiprtc
    if match.origin.compiler == "nvcc" or not (
        match.context.cwd or match.origin.involves_rocm or "hip" in match.line
    ):
        return False
    if symbol.only_in == "cuda":
        # A build may have a CUDA half too.
        return bool(match.context.cwd or match.compiled_for)
    if symbol.operand:
        notes = (f"{note.text} {note.place.source}" for note in match.diagnostic.notes)
        return bool(re.search(rf"\b(?:{symbol.operand}) ?\*", " ".join([match.line, *notes])))
    return symbol.member_of in match.line


def _notes_hips_own(match: LogMatch) -> bool:
    files = [match.file or "", *(note.place.file for note in match.diagnostic.notes)]
    return any("amd_detail" in file for file in files)


def _cause(said: Wording, symbol: Symbol) -> Cause:
    return Cause(*said, subject=symbol.what)


def _host_only(match: LogMatch) -> Cause | None:
    """The header marks the type's functions __host__ on these archs, and the error is clang's usual one."""
    symbol = lookup(match["name"])
    notes = [note for note in match.diagnostic.notes if "amd_hip_fp8" in note.place.file]
    said = " ".join([match.line, *(f"{note.text} {note.place.source}" for note in notes)])
    if symbol is None or not notes or not (_ON_THE_HOST.search(said) or "__FP8_HOST__" in said):
        return None
    return _cause(symbol.host_only(match["name"]), symbol)


RULES = [
    Rule("rror", rf" '(?:{_NAMES})['(]", _named),
    Rule("fatal error: ", r"fatal error: hip/\w{1,40}\.h: No such file", _named),
    Rule("__hip_fp8", rf"error: [^\n]{{0,200}}?(?P<name>{_HOST_ONLY_TYPES})\b", _host_only),
]
