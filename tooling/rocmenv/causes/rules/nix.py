"""What Nix prints before there is a shell."""

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.findings import wording


def _untracked(match: LogMatch) -> Cause:
    return Cause(*wording.untracked_file(match["name"]))


_FLAKES_DISABLED = Cause(*wording.flakes_disabled())
_IN_FLAKE = r"'/nix/store/[^/'\n]{1,100}-source/(?P<name>[^'\n]{1,300})'"

RULES = [
    Rule(
        " Nix feature '", r"experimental \w{3} feature '(?:nix-command|flakes)' is disabled", _FLAKES_DISABLED
    ),
    Rule(
        " Lix feature '", r"experimental Lix feature '(?:nix-command|flakes)' is disabled", _FLAKES_DISABLED
    ),
    Rule("/nix/store/", rf"{_IN_FLAKE}(?: does not exist|: No such file or directory)", _untracked),
    Rule(
        " tracked by ",
        r"'(?P<name>[^'\n]{1,250})'(?: in the repository \"[^\"\n]{1,300}\")? is not tracked by Git",
        _untracked,
    ),
]
