"""What one configure step of a CMake project tells: its compiles, its cache and its errors."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rocmenv.gpu import archs, catalogue
from rocmenv.jobs.init import cmake_files
from rocmenv.jobs.init.cmake_files import Call
from rocmenv.jobs.init.needs import Needs
from rocmenv.kinds.cmake.project import Project
from rocmenv.kinds.listing import Listing
from rocmenv.project.compile_commands import Entry

_TESTS = "CTestTestfile.cmake"
_ENTRY = re.compile(r"(?m)^((?://.*\n)*)([\w-]+):(\w+)=(.*)$")
_ERROR = re.compile(r"(?m)^CMake Error.*\n(?:(?: .*)?\n)*")
_SOUGHT = re.compile(r'Could NOT find (\w+)|provided\s+by\s+"([\w-]+)"|No CMAKE_(\w+)_COMPILER')
_ABSENT_TARGET = re.compile(r'links to(?::\s+| target\s+")(\w+)::(\w+)')
_LACK = re.compile(
    r"(?i)(not|n't|unable to|failed to|cannot)\s+(be\s+)?(find|found|clone|download|locate)|submodule"
    r"|none\s+(was|of the required \S+)\s+found"
    r"|download(ing)?\s+(\S+\s+)?failed|not providing|NOTFOUND|\bno\b[^.]{1,40}\bfound"
)


_USUAL_INSTALL = re.compile(
    r'(?m)^(?:  (?:COMMAND|INCLUDES|FLAGS) =|build (?!.*CMakeCache)).*[ =I"]/opt/rocm'
)


class CacheEntry(NamedTuple):
    kind: str
    value: str
    help: str


@dataclass
class Result:
    entries: list[Entry]
    cache_text: str
    log: str
    calls: list[Call] = field(default_factory=list)
    """The commands of the project's own files that it ran, as they are written."""
    own_rules: int = 0
    uses_usual_install: bool = False
    """Whether a command of the build names /opt/rocm."""
    has_tests: bool = False

    @classmethod
    def of(cls, listing: Listing) -> "Result":
        project = getattr(listing, "project", None)
        return listing.context.once(project, lambda: cls._read(project)) if project else cls([], "", "")

    @classmethod
    def _read(cls, project: Project) -> "Result":
        cache, rules, trace = (
            path.read_text("utf-8", "replace") if path and path.is_file() else ""
            for path in (project.folder / "CMakeCache.txt", project.folder / "build.ninja", project.trace)
        )
        own = json.dumps(project.sandbox.inside(project.sandbox.tree.top) + "/", ensure_ascii=False)[:-1]
        run = (
            json.loads(line) for line in trace.splitlines() if f'"file":{own}' in line and line.endswith("}")
        )
        calls = [
            (each["cmd"].lower(), each["args"])
            for each in run
            if each["args"] and "CMakeFiles" not in each["file"]
        ]
        own_rules = len(project.custom_compiles())
        return cls(
            project.entries,
            cache,
            project.configured.log,
            calls,
            own_rules,
            bool(_USUAL_INSTALL.search(rules)),
            (project.folder / _TESTS).is_file()
            and any(b"\nadd_test(" in path.read_bytes() for path in project.folder.rglob(_TESTS)),
        )

    @property
    def tests(self) -> str | None:
        return "ctest --test-dir {build} --output-on-failure" if self.has_tests else None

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
    def cache(self) -> dict[str, CacheEntry]:
        return {
            name: CacheEntry(kind, value, re.sub(r"(?m)^//|\n", "", help))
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
    def texts(self) -> dict[str, CacheEntry]:
        return {name: setting for name, setting in self.cache.items() if setting.kind == "STRING"}

    def choices(self, name: str) -> list[str]:
        """The values that the project offers for a STRING entry."""
        listed = self.cache.get(f"{name}-STRINGS")
        return listed.value.split(";") if listed else []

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
        named = [*linked, *self.sought]
        packages = filter(None, map(catalogue.other_package_of, named))
        # However an error is worded, a part of ROCm that it names is worth a try.
        mentioned = _components(re.findall(r"(?<![\w/.-])(?i:hip|roc|rccl|miopen)[\w-]*", self.complaint))
        likely = [_components(named), mentioned, *(Needs(packages=frozenset([name])) for name in packages)]
        # A project may drop its HIP part without a word where one of ROCm's libraries is absent.
        likely.append(self.optional())
        return [needs for needs in dict.fromkeys(likely) if needs != Needs()]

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
