"""What Nix prints before there is a shell."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.findings import wording
from rocmenv.gpu.catalogue import COMPONENT_NAMES


def _untracked(match: LogMatch) -> Cause:
    return Cause(*wording.untracked_file(match["name"]))


def _built_from_source(match: LogMatch) -> Cause | None:
    name, said = match["name"], match.onward(30)
    is_rocms = name in COMPONENT_NAMES or re.match(
        "rocm-llvm|(?:llvm|clang|lld)-rocm|composable_kernel", name
    )
    was_not_compiled = (
        r"Reason: (?:\d+ dependenc|required system|missing system)|Hunk #|can't find file to patch"
    )
    if not is_rocms or re.search(was_not_compiled, said):
        return None
    fix = (
        "use ROCm as the binary cache has it: from nixos-unstable or a release, with no override, overlay, "
        "`gpuTargets` or scope of one arch. `nix build --dry-run` lists what would be compiled"
    )
    ending = ""
    if re.search("No space left", said):
        ending, fix = ", and ran out of disk", f"{fix}. To compile it all the same, give Nix more room"
    elif re.search(r"Killed|signal 9|[Oo]ut of memory|exit code 137", said):
        ending, fix = ", and ran out of memory", f"{fix}. To compile it all the same, give `--cores 2 -j 1`"
    message = (
        f"no binary cache has this {name}, so Nix compiled it from source{ending or ', and that failed'}"
    )
    return Cause("source-build", message, fix)


_FLAKES_DISABLED = Cause(*wording.flakes_disabled())
_IN_FLAKE = r"'/nix/store/[^/'\n]{1,100}-source/(?P<name>[^'\n]{1,300})'"

RULES = [
    Rule(
        " Nix feature '", r"experimental \w{3} feature '(?:nix-command|flakes)' is disabled", _FLAKES_DISABLED
    ),
    Rule(
        " Lix feature '", r"experimental Lix feature '(?:nix-command|flakes)' is disabled", _FLAKES_DISABLED
    ),
    Rule(
        ".drv'",
        r"(?:builder for|Cannot build) '/nix/store/\w{32}-"
        r"(?P<name>[\w-]{1,60}?)(?:-gfx\w{3,4})?-\d[\w.+-]{0,40}\.drv'",
        _built_from_source,
    ),
    Rule("/nix/store/", rf"{_IN_FLAKE}(?: does not exist|: No such file or directory)", _untracked),
    Rule(
        " tracked by ",
        r"'(?P<name>[^'\n]{1,250})'(?: in the repository \"[^\"\n]{1,300}\")? is not tracked by Git",
        _untracked,
    ),
]
