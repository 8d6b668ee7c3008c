"""What one configure step of a CMake project tells: its compiles, its cache and its errors."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rocmenv.gpu import archs, catalogue
from rocmenv.jobs.init import cmake_files
from rocmenv.jobs.init.needs import Needs, is_known
from rocmenv.project.compile_commands import Entry

_ENTRY = re.compile(r"(?m)^((?://.*\n)*)([\w-]+):(\w+)=(.*)$")
_ERROR = re.compile(r"(?m)^CMake Error.*\n(?:(?: .*)?\n)*")
_SOUGHT = re.compile(r'Could NOT find (\w+)|provided\s+by\s+"([\w-]+)"|No CMAKE_(\w+)_COMPILER')
_ABSENT_TARGET = re.compile(r'links to(?::\s+| target\s+")(\w+)::(\w+)')
_LACK = re.compile(
    r"(?i)(not|n't|unable to|failed to|cannot)\s+(be\s+)?(find|found|clone|download|locate)|submodule"
    r"|none\s+(was|of the required \S+)\s+found"
    r"|download(ing)?\s+(\S+\s+)?failed|not providing|NOTFOUND|\bno\b[^.]{1,40}\bfound"
)
_REPOSITORY = re.compile(r"https?://[\w.-]+/([\w.-]+)/([\w-]+)")
_UNUSED = re.compile(r"variables were not used by the project:\n((?:\n| +\w+\n)+)")


class Setting(NamedTuple):
    kind: str
    value: str
    help: str


@dataclass
class Result:
    entries: list[Entry]
    cache_text: str
    log: str
    error: str | None
    """The first, in a line."""
    own_rules: int = 0
    uses_usual_install: bool = False
    """Whether a command of the build names /opt/rocm."""
    rewritten: str | None = None
    """A file of the project's that the step has changed."""

    @property
    def hip(self) -> list[Entry]:
        """Not those that give -xhip to a compiler that cannot take it."""
        return [entry for entry in self.entries if entry.is_hip and _knows_hip(entry)]

    @property
    def needs_clang(self) -> bool:
        """Whether a build with HIP compiles also gives HIP's flags to a compiler that cannot take them."""
        others = (entry for entry in self.entries if not _knows_hip(entry))
        return bool(self.hip) and any(entry.is_hip or entry.archs for entry in others)

    def is_for(self, arch: str) -> bool:
        return all(any(archs.serves(built, arch) for built in entry.archs) for entry in self.hip)

    @cached_property
    def cache(self) -> dict[str, Setting]:
        return {
            name: Setting(kind, value, re.sub(r"(?m)^//|\n", "", help))
            for help, name, kind, value in _ENTRY.findall(self.cache_text)
        }

    def switches(self, on: bool | None = None) -> list[str]:
        """The project's BOOL entries: those that are on, those that are off, or all."""
        return [
            name
            for name, setting in self.cache.items()
            if setting.kind == "BOOL"
            and not name.startswith(("CMAKE_", "FETCHCONTENT_", "CPACK_"))
            and on in (None, cmake_files.is_on(setting.value))
        ]

    @property
    def texts(self) -> dict[str, Setting]:
        return {name: setting for name, setting in self.cache.items() if setting.kind == "STRING"}

    def choices(self, name: str) -> list[str]:
        """The values that the project offers for a STRING entry."""
        listed = self.cache.get(f"{name}-STRINGS")
        return listed.value.split(";") if listed else []

    @property
    def unused(self) -> list[str]:
        """The arguments that the project never read."""
        return "".join(_UNUSED.findall(self.log)).split()

    @cached_property
    def complaint(self) -> str:
        """All of every error, without the lines that say where it is."""
        blocks = (block.partition("\n") for block in _ERROR.findall(self.log + "\n"))
        return "\n".join(body if head.endswith(":") else f"{head}\n{body}" for head, _, body in blocks)

    @property
    def lacks_something(self) -> bool:
        return bool(_LACK.search(self.complaint))

    @property
    def sought(self) -> list[str]:
        """What the errors say is missing. Where that is in the project's own words, it is all of them."""
        named = ["".join(groups) for groups in _SOUGHT.findall(self.complaint)]
        if named or not self.lacks_something:
            return named
        words = re.findall(r"(?<![\w/.+-])[A-Za-z][\w-]{2,}(?![\w/+-])", self.complaint)
        # In an error about a download, these are what it tried, and not what it lacks.
        return [word for word in dict.fromkeys(words) if word.lower() not in ("git", "curl", "ssl")]

    @property
    def download(self) -> list[str]:
        """The repository that it failed to fetch: its name, and that with its owner in front."""
        # It may be git or pip that names it, outside CMake's own error.
        has_failed = self.complaint and re.search(r"(?i)clon(e|ing)|download", self.log)
        named = _REPOSITORY.findall(self.log) if has_failed else []
        return [name for owner, last in named[-1:] for name in (last, f"{owner}/{last}")]

    def found(self) -> Needs:
        """The components that CMake has found. The ROCm at hand may have had them without being asked."""
        return _components(self.packages(found=True))

    def optional(self) -> Needs:
        """The components that CMake has looked for in vain."""
        return _components(self.packages(found=False))

    def missed(self) -> list[Needs]:
        """What the shell could gain to get further, likeliest first."""
        # A find_package that is not REQUIRED fails only where its target is used.
        linked = [name for pair in _ABSENT_TARGET.findall(self.complaint) for name in pair]
        named = [*linked, *self.sought, *self.download]
        packages = filter(None, map(catalogue.other_package_of, named))
        likely = [_components(named), *(Needs(packages=frozenset([name])) for name in packages)]
        # A project may drop its HIP part without a word where one of ROCm's libraries is absent.
        likely.append(self.optional())
        return [needs for needs in dict.fromkeys(likely) if needs != Needs()]

    def namesakes(self) -> list[str]:
        """What nixpkgs may call a missing package that the catalogue does not have."""
        named = [name or other for name, other, _ in _SOUGHT.findall(self.complaint)]
        unknown = [name.lower() for name in named if name[:1].isalpha() and not is_known(name)]
        return [each for name in unknown[:1] for each in (name, f"lib{name}") if each[:6] != "liblib"]

    def packages(self, found: bool) -> list[str]:
        """The names that find_package and find_library were given, as far as the cache shows them."""
        names = []
        for name, setting in self.cache.items():
            sought = re.fullmatch(r"(.+)_DIR" if found else r"(?i)(.+?)_(INCLUDE_DIRS?|DIR|LIB\w*)", name)
            if sought and setting.kind.endswith("PATH") and setting.value.endswith("NOTFOUND") != found:
                names += [sought[1]] if setting.value else []
        return names


def _knows_hip(entry: Entry) -> bool:
    return bool(re.search("clang|hipcc", entry.compiler))


def _components(names: list[str]) -> Needs:
    # One with no CMake package is sought by its own name, from a module of the project's.
    owners = filter(
        None, (catalogue.owner_of_cmake_package(n) or catalogue.COMPONENTS.get(n.lower()) for n in names)
    )
    return Needs(frozenset(owner.name for owner in owners))
