"""Finds the call of make that compiles HIP, by capturing those that the Makefile suggests."""

import re
import shlex
from collections.abc import Sequence

from rocmenv.base.text import counted
from rocmenv.building.targets import capture as capturing
from rocmenv.building.targets.recording import record
from rocmenv.jobs.init.bench import Bench, Found
from rocmenv.jobs.init.needs import Needs, is_for_a_library
from rocmenv.jobs.init.settings import Values
from rocmenv.project.kinds import kind_of
from rocmenv.sources.builds import vendor

_MOST_TRIES = 16
_MOST_GOALS = 20
_SECONDS_FOR_A_LIST = 60
_LISTED_GOAL = re.compile(r"(?m)^(\w[\w./-]*):\n((?:\t.*\n)+)")
_GOAL = re.compile(r"(?m)^(\w[\w.-]*)\s*:(?!:?=)")
_COMPARISON = re.compile(r"""ifn?eq\s*[("'][^\n,]*?\$[({](\w+)[)}]+["']?[,\s]\s*["']?(\w+)""")
_REVERSED = re.compile(r"(?:ifn?eq\s*\(|\$\((?:filter|findstring) )\s*(\w+)[\w ]*,\s*\$[({](\w+)[)}]")
_DEFINED = re.compile(r"ifn?def\s+(\w+)")
_INCLUDED_BY_NAME = re.compile(
    r"(?m)^\s*[-s]?include\s+(?:\$[({]\w+[)}]/)?([\w./-]*)\$[({](\w+)[)}]([\w./-]*)\s*$"
)
_PLACE_OF_ROCM = re.compile(r"\$[({]((?:ROCM|HIP)_?(?:DIR|ROOT|PATH|HOME|PREFIX|INSTALL\w*))[)}]")
_USUAL_INSTALL = re.compile(r"(?m)^ *(\w+) *([:?]?=) */opt/rocm[\w.-]*(?:/hip\b)?(/[\w/+]*)? *$")
_ARCH_VARIABLE = re.compile(r"--(?:offload-arch|amdgpu-target)=\$[({](\w+)[)}]")
_HIPIFY = re.compile(r"hipify-(perl|clang)")
_NO_BUILD = re.compile(r"(?i)clean|install|run|test|check|docker|deploy|publish|upload|release|\.o$")
_BUILDS_ALL = re.compile(r"(all|build)([-_](all|examples|programs|gpu))?|examples")
_DEFAULT_COMPILER = re.compile(r"(?m)^ *(CC|CXX) *\?= *(?i:\S*hipcc)")
_SET_BY_THE_SHELL = ("ROCM_PATH", "HIP_PATH", "ROCM_HOME")


def commands(folder: str, text: str, for_hip: Sequence[str] = ()) -> list[str]:
    """Best first. `text` is that of the Makefile and of those that it may include.

    `for_hip` are the files below the folder, by their paths from it, that call HIP's compiler.
    """
    goals = [[goal] for goal in _GOAL.findall(text) if vendor.of(goal) and not _NO_BUILD.search(goal)]
    others = [["-f", shlex.quote(name)] for name in for_hip if _is_another_makefile(name)]
    choices = [[], *others[:2], *sorted(goals, key=lambda goal: len(goal[0]))[:3], *_switches(text)]
    choices += [[setting] for setting in _chosen_by_name(text, for_hip)[:3]]
    # make and the shell both set these, so a default for them takes no effect.
    choices += [[f"{name}=hipcc"] for name in _DEFAULT_COMPILER.findall(text)]
    # The first goal may only print help.
    choices += [[goal] for goal in _GOAL.findall(text)[1:] if _BUILDS_ALL.fullmatch(goal)][:2]
    places = [name for name in dict.fromkeys(_PLACE_OF_ROCM.findall(text)) if name not in _SET_BY_THE_SHELL]
    # A build may refuse to start until it is told where ROCm is, or the arch.
    told = [f"{name}={{rocm}}" for name in places[:2]]
    told += [f"{name}={{arch}}" for name in _ARCH_VARIABLE.findall(text)[:1]]
    overrides = _for_the_usual_install(text)
    # One with another value too belongs to a branch, and would send the default branch through hipcc.
    sure = [each for each in overrides if not _has_another_value(each.partition("=")[0], text)]
    choices = [sure, *([*words, *overrides] for words in choices[1:]), overrides]
    choices = [choice for words in choices for choice in (words, [*words, *told])]
    calls = (" ".join(dict.fromkeys([_make(folder), *words])) for words in choices)
    return list(dict.fromkeys(calls))[:_MOST_TRIES]


def listed_commands(bench: Bench, start: str, folder: str, text: str) -> list[str]:
    """With the goals for HIP in make's own list, where the variables in their names are filled in."""
    make = " ".join([_make(folder), *_for_the_usual_install(text)])
    # A record keeps only the end of a log, and most of the list is comments and prerequisites.
    listing = f"{start}{make} -pqr .DEFAULT | sed -e '/^#/d' -e 's/^\\([^[:space:]]*:\\) .*/\\1/'"
    log = record.of(bench.matrix.builder, listing, bench.root, bench.archs[0], _SECONDS_FOR_A_LIST).made.log
    goals = [
        goal
        for goal, recipe in _LISTED_GOAL.findall(log)
        if re.search(r"(?i)hipcc|hipcxx", recipe) and not _NO_BUILD.search(goal)
    ]
    return [f"{make} -k {shlex.join(sorted(set(goals))[:_MOST_GOALS])}"] if goals else []


def _make(folder: str) -> str:
    return "make" if folder == "." else f"make -C {shlex.quote(folder)}"


def copy(sample: str, to: str) -> str:
    """The start of a command. A file that the user has made since then is kept."""
    return f"test -e {shlex.quote(to)} || cp {shlex.quote(sample)} {shlex.quote(to)}; "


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


def _is_another_makefile(name: str) -> bool:
    return "/" not in name and "makefile" in name.lower() and kind_of(name) != "make"


def _switches(text: str) -> list[list[str]]:
    pairs = [*_COMPARISON.findall(text), *((name, value) for value, name in _REVERSED.findall(text))]
    pairs += [(name, "1") for name in _DEFINED.findall(text)]
    settings = []
    # A switch that is named after a library may only add that to a back end which another one selects.
    for name, value in sorted(pairs, key=lambda pair: is_for_a_library(pair[0])):
        is_named = re.fullmatch(r"(?i)(\w+_)?(hip|rocm|amd)", name) or is_for_a_library(name)
        is_switch = vendor.switch(name) or is_named
        if vendor.of(value) or (is_switch and value.lower() in ("1", "on", "yes", "true", "y")):
            settings.append([f"{name}={value}"])
    return settings


def _chosen_by_name(text: str, for_hip: Sequence[str]) -> list[str]:
    """For `include make.$(MACHINE)`: the settings that lead it to a file for HIP."""
    settings = []
    for before, name, after in _INCLUDED_BY_NAME.findall(text):
        pattern = rf"(?:.*/)?{re.escape(before.removeprefix('./'))}([\w.+-]+){re.escape(after)}"
        matches = (re.fullmatch(pattern, path) for path in for_hip) if before or after else ()
        values = sorted((found[1] for found in matches if found), key=lambda value: not vendor.of(value))
        settings += [f"{name}={value}" for value in values]
    return settings


def capture(bench: Bench, name: str, command: str, text: str = "") -> Found | None:
    """`text` is that of the build files."""
    bench.tell(f"trying {command}")
    values: Values = {"name": name, "capture": command}
    while True:
        seen = capturing.survey(bench.order(values))
        if seen.failure and bench.recovers_from(seen.failure):
            continue
        # A build that looks for hipify, and finds none, may go on without a word.
        if seen.hip or not _HIPIFY.search(text) or not bench.grow(Needs(frozenset(["hipify"]))):
            break
    result = counted(len(seen.hip), "HIP compile")
    if seen.failure:
        result += f"; {seen.failure[0].excerpt or seen.failure[0].message}"
    bench.note(command, result)
    return Found(values, seen.hip, seen.host, not seen.failure) if seen.hip else None
