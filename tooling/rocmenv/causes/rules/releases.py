"""A project that asks for a later ROCm than it is given."""

import re
from itertools import islice

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.sources.symbols import release

_ROCM = r"(?i:ROCm|HIP|ROCm/HIP)"
_VERSION = r"(?:version |[vV])?(?P<version>\d{1,2}\.\d{1,2})[.\d]{0,9}"
_OR_LATER = r"(?:\+| or (?:later|newer|higher|above|greater))"
_IN_THE_STORE = re.compile(r"/nix/store/\w+-(?:rocm|clr|hip)[a-z_-]*-(\d+\.\d+)")


def _too_old(match: LogMatch) -> Cause | None:
    said = " ".join([match.line, *islice(match.before(), 2)])
    if not re.search(r"(?i)error|\*\*\*", said) or re.search(r"(?i)warning|^\s*-- ", match.line):
        return None
    stored = _IN_THE_STORE.search(match.origin.text)
    has, needs = release(stored[1]) if stored else match.release, release(match["version"])
    if has and needs and has >= needs:
        return None
    fix = "install a later release, and set ROCM_PATH to it"
    if stored:
        fix = "run `nix flake update`, as flake.lock holds the old one, or take a later nixpkgs"
    found = f", and has {'.'.join(map(str, has))}" if has else ""
    return Cause("rocm-too-old", f"the project needs ROCm {match['version']} or later{found}", fix)


RULES = [
    Rule(
        "equire",
        rf"(?:(?<=[Aa]t least ){_ROCM}|{_ROCM}(?= >=|.{{1,20}}{_OR_LATER}))"
        rf"(?: >=)? ?{_VERSION}{_OR_LATER}?(?: is)? required",
        _too_old,
    ),
    Rule(
        "equire",
        rf"equires?(?: at least)? {_ROCM}(?: version)?(?: >=)? ?{_VERSION}",
        _too_old,
    ),
    Rule(
        "requested version",
        r"requested version \"(?P<version>\d{1,2}\.\d{1,2})",
        _too_old,
        needs='for package "hip"',
    ),
]
