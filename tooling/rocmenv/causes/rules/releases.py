"""A project that asks for a later ROCm than it is given."""

import re
from itertools import islice

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.sources.symbols import release

_ROCM = r"(?i:ROCm/HIP|ROCm|HIP)(?: version)?"
_VERSION = r"[vV]?(?P<version>\d{1,2}\.\d{1,2})[.\d]{0,9}"
_AT_LEAST = re.compile(
    r"(?i)>=|at least|minimum|\d\+| or (?:later|newer|higher|above|greater)|requested version"
)
_FOUND = re.compile(
    r"(?i)(?:found|version:|detected|unsuitable version) \"?(?:ROCm |HIP |version )?(\d{1,2}\.\d{1,2})"
)
_IN_THE_STORE = re.compile(r"/nix/store/\w+-(?:rocm|clr|hip)[a-z_-]*-((?:[4-9]|\d\d)\.\d+)")


def _too_old(match: LogMatch) -> Cause | None:
    said = " ".join([match.line, *islice(match.before(), 2)])
    if not re.search(r"(?i)error|\*\*\*", said) or re.search(r"(?i)warning|^\s*-- ", match.line):
        return None
    if not _AT_LEAST.search(match.line) or re.search(r"(?i)(?:was|is) not found|no ROCm", match.line):
        return None
    stored = _IN_THE_STORE.search(match.origin.text)
    stated = _FOUND.search(match.line + match.onward(7)) or stored
    has, needs = release(stated[1]) if stated else match.release, release(match["version"])
    if has and needs and has >= needs:
        return None
    fix = "install a later release, and set ROCM_PATH to it"
    if stored:
        fix = "run `nix flake update`, as flake.lock holds the old one, or take a later nixpkgs"
    found = f", and has {'.'.join(map(str, has))}" if has else ""
    return Cause("rocm-too-old", f"the project needs ROCm {match['version']} or later{found}", fix)


RULES = [
    Rule("equire", rf"{_ROCM}(?: >=| is)? ?{_VERSION}(?=.{{0,20}} required)", _too_old),
    Rule("equire", rf"equire[sd]?(?: at least)? {_ROCM}(?: >=| is)? ?{_VERSION}", _too_old),
    Rule("must be", rf"{_ROCM} must be (?:>=|at least) ?{_VERSION}", _too_old),
    Rule("is at least", rf"NOT find HIP: .{{1,80}} is at least \"{_VERSION}", _too_old),
    Rule("requested version", rf"requested version \"{_VERSION}", _too_old, needs='for package "hip"'),
]
