"""The calls of make that a Makefile suggests."""

import re
import shlex
from collections.abc import Sequence

from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.trial import Candidate
from rocmenv.kinds.listing import Listing
from rocmenv.project import flags
from rocmenv.project.file_types import kind_of
from rocmenv.sources.builds import vendor

_MOST_TRIES = 16
_GOAL = re.compile(r"(?m)^(\w[\w.-]*)\s*:(?!:?=)")
_COMPARISON = re.compile(r"""ifn?eq\s*[("'][^\n,]*?\$[({](\w+)[)}]+["']?[,\s]\s*["']?(\w+)""")
_REVERSED = re.compile(r"(?:ifn?eq\s*\(|\$\((?:filter|findstring) )\s*(\w+)[\w ]*,\s*\$[({](\w+)[)}]")
_DEFINED = re.compile(r"ifn?def\s+(\w+)")
_PLACE_OF_ROCM = re.compile(r"\$[({]((?:ROCM|HIP)_?(?:DIR|ROOT|PATH|HOME|PREFIX|INSTALL\w*))[)}]")
_USUAL_INSTALL = re.compile(r"(?m)^ *(\w+) *([:?]?=) */opt/rocm[\w.-]*(?:/hip\b)?(/[\w/+]*)? *$")
_ARCH_VARIABLE = re.compile(
    r"(?m)--(?:offload-arch|amdgpu-target)=,? ?\$[({](\w+)[)}]"
    r"|^ *(\w+) *[:?]?= *gfx[0-9a-f]+(?:[ ,;]+gfx\w+)* *$"
)
_HIPIFY = re.compile(r"hipify-(perl|clang)")
_NO_BUILD = re.compile(r"(?i)clean|install|run|test|check|docker|deploy|publish|upload|release|\.o$")
_BUILDS_ALL = re.compile(r"(all|build)([-_](all|examples|programs|gpu))?|examples")
_SET_BY_THE_SHELL = ("ROCM_PATH", "HIP_PATH", "ROCM_HOME")


class MakeCandidate(Candidate):
    def __init__(self, name: str, command: str, text: str) -> None:
        super().__init__({"name": name, "capture": command}, command)
        self._text = text

    def guesses(self, listing: Listing) -> list[Needs]:
        # A build that looks for hipify, and finds none, may go on without a word.
        return [Needs(frozenset(["hipify"]))] if not listing.gpu and _HIPIFY.search(self._text) else []

    def may_lack_a_library(self, listing: Listing) -> bool:
        # Most of our own calls are wrong, and a compile names what it lacks. The user's has no text.
        return not self._text

    def tests(self, listing: Listing) -> str | None:
        return tests_of(self.what, listing)


def tests_of(command: str, listing: Listing) -> str | None:
    """For a plain call of make: the same, with the goal of its Makefile that runs tests."""
    words = [] if re.search(r"[;&|<>`\n]", command) else command.split()
    if "make" not in words[:1]:
        return None
    given = {option: value.strip("'") for option, value in flags.values(words, ["-C", "-f"])}
    folder = listing.root / given.get("-C", ".")
    names = [given["-f"]] if "-f" in given else ["GNUmakefile", "makefile", "Makefile"]
    file = next((folder / name for name in names if (folder / name).is_file()), None)
    text = file.read_text("utf-8", "replace") if file else ""
    # A rule that writes a file of that name makes a program, and runs nothing.
    programs = re.findall(
        r"(?m)^(test|check)[ \t]*:(?:.*\n\t)*?.* -o ?(?:\$@|\1)(?!\S)(?!.*\n\t|.*[;&])", text
    )
    goals = set(_GOAL.findall(text)) - set(programs)
    return next((f"{command} {goal}" for goal in ("test", "check") if goal in goals), None)


def commands(folder: str, text: str, for_hip: Sequence[str] = ()) -> list[str]:
    """Best first. `text` is that of the Makefile and of those that it may include.

    `for_hip` are the files for make in the folder that call HIP's compiler.
    """
    goals = [[goal] for goal in _GOAL.findall(text) if vendor.of(goal) and not _NO_BUILD.search(goal)]
    others = [
        ["-f", shlex.quote(name)]
        for name in for_hip
        if "makefile" in name.lower() and kind_of(name) != "make"
    ]
    choices = [*others[:2], *sorted(goals, key=lambda goal: len(goal[0]))[:3], *_switches(text)]
    # The first goal may only print help.
    choices += [[goal] for goal in _GOAL.findall(text)[1:] if _BUILDS_ALL.fullmatch(goal)][:2]
    overrides = _for_the_usual_install(text)
    # One with another value too belongs to a branch, and would send the default branch through hipcc.
    sure = [each for each in overrides if not _has_another_value(each.partition("=")[0], text)]
    choices = [sure, *([*words, *overrides] for words in choices), overrides]
    # A build may refuse to start until it is told where ROCm is.
    places = [name for name in dict.fromkeys(_PLACE_OF_ROCM.findall(text)) if name not in _SET_BY_THE_SHELL]
    choices = [
        choice for words in choices for choice in (words, [*words, *(f"{p}={{rocm}}" for p in places[:2])])
    ]
    # A build that can take the arch may choose flags by it.
    names = ["".join(groups) for groups in _ARCH_VARIABLE.findall(text)]
    arch = [f"{name}={{arch}}" for name in names if f"foreach {name}," not in text][:1]
    make = "make" if folder == "." else f"make -C {shlex.quote(folder)}"
    return list(dict.fromkeys(" ".join(dict.fromkeys([make, *words, *arch])) for words in choices))[
        :_MOST_TRIES
    ]


def _for_the_usual_install(text: str) -> list[str]:
    """Overrides of the variables that hold /opt/rocm, which is absent or another ROCm."""
    settings: dict[str, str] = {}
    for name, operator, below in _USUAL_INSTALL.findall(text):
        if operator != "?=" or name not in _SET_BY_THE_SHELL:
            settings.setdefault(name, f"{name}={{rocm}}{below}")
    return list(settings.values())[:3]


def _has_another_value(name: str, text: str) -> bool:
    values = re.findall(rf"(?m)^ *{name} *[:?]?= *(.*)", text)
    return not all(value.startswith("/opt/rocm") for value in values)


def _switches(text: str) -> list[list[str]]:
    pairs = [*_COMPARISON.findall(text), *((name, value) for value, name in _REVERSED.findall(text))]
    pairs += [(name, "1") for name in _DEFINED.findall(text)]
    settings = []
    for name, value in pairs:
        is_switch = vendor.switch(name) or re.fullmatch(r"(?i)(\w+_)?(hip|rocm|amd)", name)
        if vendor.of(value) or (is_switch and value.lower() in ("1", "on", "yes", "true", "y")):
            settings.append([f"{name}={value}"])
    return settings
