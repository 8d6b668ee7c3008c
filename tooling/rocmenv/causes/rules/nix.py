"""What Nix prints before there is a shell."""

import shlex

from rocmenv.causes.hit import Hit
from rocmenv.causes.rule import Cause, Rule


def _untracked(hit: Hit) -> Cause:
    name = hit["name"]
    return Cause(
        "untracked-file",
        f"Nix cannot see {name}: a flake in a git repository has only the files that git tracks",
        f"run `git add {shlex.quote(name)}`",
    )


_FLAKES_DISABLED = Cause(
    "flakes-disabled",
    "this Nix has flakes turned off",
    "add `experimental-features = nix-command flakes` to ~/.config/nix/nix.conf "
    "(on NixOS: nix.settings.experimental-features)",
)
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
        "is not tracked by Git",
        r"'(?P<name>[^'\n]{1,250})'(?: in the repository \"[^\"\n]{1,300}\")? is not tracked by Git",
        _untracked,
    ),
]
