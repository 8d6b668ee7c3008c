"""Finds the call of make that compiles HIP, by capturing those that the Makefile suggests."""

import re
import shlex

from rocmenv.building.targets import capture as capturing
from rocmenv.jobs.init.bench import Bench, Found, count
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.settings import Values
from rocmenv.sources.builds import vendor

_MOST_TRIES = 12
_GOAL = re.compile(r"(?m)^(\w[\w.-]*)\s*:(?!:?=)")
_COMPARISON = re.compile(r"""ifn?eq\s*[("'][^\n,]*?\$[({](\w+)[)}]+["']?[,\s]\s*["']?(\w+)""")
_DEFINED = re.compile(r"ifn?def\s+(\w+)")
_ARCH_VARIABLE = re.compile(r"--(?:offload-arch|amdgpu-target)=\$[({](\w+)[)}]")
_HIPIFY = re.compile(r"hipify-(perl|clang)")
_NO_BUILD = re.compile(r"(?i)clean|install|run|test|check|docker|deploy|publish|upload|release|\.o$")


def commands(folder: str, text: str) -> list[str]:
    """Best first. `text` is that of the Makefile and of those that it may include."""
    goals = [[goal] for goal in _GOAL.findall(text) if vendor.of(goal) and not _NO_BUILD.search(goal)]
    settings = []
    for name, value in [*_COMPARISON.findall(text), *((name, "1") for name in _DEFINED.findall(text))]:
        is_switch = vendor.switch(name) or re.fullmatch(r"(?i)(\w+_)?(hip|rocm|amd)", name)
        if vendor.of(value) or (is_switch and value.lower() in ("1", "on", "yes", "true", "y")):
            settings.append([f"{name}={value}"])
    make = "make" if folder == "." else f"make -C {shlex.quote(folder)}"
    choices = [[], *sorted(goals, key=lambda goal: len(goal[0]))[:3], *settings]
    # A build may refuse to start until it is told the arch.
    told = [f"{name}={{arch}}" for name in _ARCH_VARIABLE.findall(text)[:1]]
    choices = [choice for words in choices for choice in (words, [*words, *told])]
    return list(dict.fromkeys(" ".join([make, *words]) for words in choices))[:_MOST_TRIES]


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
    result = count(len(seen.hip), "HIP compile")
    if seen.failure:
        result += f"; {seen.failure[0].excerpt or seen.failure[0].message}"
    bench.note(command, result)
    return Found(values, seen.hip, seen.host) if seen.hip else None
