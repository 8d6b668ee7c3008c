"""Finds the arguments that make a CMake project compile HIP, by configuring it and reading its cache."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.targets import compiles
from rocmenv.building.targets.cmake_project import Project, configure_command
from rocmenv.gpu import archs
from rocmenv.jobs.init import cmake_files, make_search, needs
from rocmenv.jobs.init.bench import Bench, Found, count
from rocmenv.jobs.init.settings import Values
from rocmenv.project.compile_commands import Entry

Arguments = dict[str, str]
_MOST_TRIES = 10
_CACHE_ENTRY = re.compile(r"(?m)^(\w+):(BOOL|STRING)=(.*)$")
_SELECTOR = re.compile(
    r"(?i)(?!CMAKE_|HIP_)(\w+_)?(MODEL|BACKEND|PLATFORM|RUNTIME|DEVICE|GPU|ACCEL\w*|API|VENDOR|LANG(UAGE)?)(_TYPE)?"
)
_SIDE_PART = re.compile(r"(?i)(\w+_)?(TESTS?|TESTING|EXAMPLES?|BENCH(MARKS?)?|DOCS?)")
_LACKS_A_LIBRARY = re.compile(r"(?i)Failed to clone|download failed|Could not find|not providing")
_UNUSED = re.compile(r"variables were not used by the project:\n((?:\n| +\w+\n)+)")
_COMPILER, _FLAGS = "CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS"


class _Result(NamedTuple):
    entries: list[Entry]
    switches: Arguments
    """The cache's BOOL entries."""
    texts: Arguments
    """Its STRING entries."""
    error: str | None
    log: str
    found: needs.Needs

    @property
    def hip(self) -> list[Entry]:
        """Not those that give -xhip to a compiler that cannot take it."""
        return [e for e in self.entries if e.is_hip and re.search("clang|hipcc", e.compiler)]

    def is_for(self, arch: str) -> bool:
        return all(any(archs.serves(built, arch) for built in entry.archs) for entry in self.hip)


class Search:
    def __init__(self, bench: Bench, name: str, folder: str, guess: list[str], text: str) -> None:
        """`guess` are the arguments that the files suggest, and `text` is all their text."""
        self._bench, self._name, self._folder, self._text = bench, name, folder, text
        self._guess: Arguments = {}
        for word in guess:
            variable, _, value = word.removeprefix("-D").partition("=")
            # Of two spellings, the later is the project's inner name for the option.
            if variable.lower() not in map(str.lower, self._guess):
                self._guess[variable] = value

    def find(self) -> Found | None:
        # Each with the error that it is meant to fix.
        pending: list[tuple[Arguments, str | None]] = [(self._guess, None), ({}, None)]
        seen: list[Arguments] = []
        needs_capture = None
        while pending and len(seen) < _MOST_TRIES:
            arguments, error_before = pending.pop(0)
            if arguments in seen:
                continue
            seen.append(arguments)
            result = self._configure(arguments)
            if result.hip and result.is_for(self._bench.archs[0]):
                hip = [compiles.of_entry(entry, []) for entry in result.hip]
                host = [compiles.of_entry(entry, []) for entry in result.entries if not entry.is_hip]
                self._bench.grow(result.found)
                unused = "".join(_UNUSED.findall(result.log)).split()
                used = {name: value for name, value in arguments.items() if name not in unused}
                return Found(self._values(used), hip, host)
            if not result.error and (result.hip or self._has_own_rules()):
                needs_capture = {k: v for k, v in arguments.items() if k != _FLAGS}
            if not result.error or result.error != error_before:
                steps = self._next_steps(arguments, result)
                pending[:0] = [(arguments | step, result.error) for step in steps]
        return None if needs_capture is None else self._capture(needs_capture)

    def _values(self, arguments: Arguments) -> Values:
        return {"name": self._name, "cmake": self._folder, "cmake_args": _words(arguments)}

    def _configure(self, arguments: Arguments) -> _Result:
        bench, what = self._bench, " ".join(["cmake", self._folder, *_words(arguments)])
        bench.tell(f"trying {what}")
        while True:
            order = bench.order(self._values(arguments))
            project = Project(order.builder, order.target, bench.root, bench.archs[0])
            with project.opened():
                cache = project.folder / "CMakeCache.txt"
                cache.unlink(missing_ok=True)
                command = configure_command(project.source, project.folder, project.arch)
                command.remove("--no-warn-unused-cli")
                made = project.run([*command, *project.arguments])
                text = _text_of(cache)
                entries = project.entries() if made.ok else []
            order.builder.forget_files()
            findings = [] if made.ok else order.builder.findings(made, project.rerun(), project.source)
            if made.ok or not bench.recovers_from(findings, made.log):
                break
        listed = _CACHE_ENTRY.findall(text)
        switches = {name: value for name, kind, value in listed if kind == "BOOL"}
        texts = {name: value for name, kind, value in listed if kind == "STRING"}
        error = findings[0].message if findings else None
        result = _Result(entries, switches, texts, error, made.log, needs.of_cmake_cache(text))
        outcome = count(len(result.hip), "HIP compile")
        if not result.is_for(project.arch):
            outcome += f", not aimed at {project.arch}"
        bench.note(what, result.error or outcome)
        return result

    def _next_steps(self, arguments: Arguments, result: _Result) -> list[Arguments]:
        """What to add, best first. hipcc comes late, since it makes HIP of any C++."""
        is_selected = any(_selects_hip(name, value) for name, value in arguments.items())
        steps = _without_the_missing(result) or _without_side_parts(result)
        if not (is_selected or result.hip):
            steps += self._selections(result)
        if result.hip or re.search(r"(?i)arch|gfx|gpu", result.error or ""):
            steps += _arch_settings(result, self._text)
        if not result.hip and _COMPILER not in arguments:
            steps.append({_COMPILER: "hipcc"})
        if not all(entry.archs for entry in result.hip):
            steps.append({_FLAGS: "--offload-arch={arch}"})
        return steps

    def _selections(self, result: _Result) -> list[Arguments]:
        on = [name for name, value in result.switches.items() if cmake_files.is_on(value)]
        no_cuda = {name: "OFF" for name in on if cmake_files.CUDA_OPTION.fullmatch(name)}
        options = [name for name in result.switches if cmake_files.HIP_OPTION.fullmatch(name)]
        steps = [{name: "ON"} | no_cuda for name in sorted(options, key=len) if name not in on]
        # A variable that has no default is in no cache, but the error names it.
        complaint = re.findall(r"\b[A-Z]\w*[A-Z]\b", result.log.partition("CMake Error")[2])
        names = [name for name in dict.fromkeys([*complaint, *result.texts]) if _SELECTOR.fullmatch(name)]
        values = dict.fromkeys(re.findall(r'(?i)(?<=[\s(";])(?:hip|rocm|amd)(?=[\s)";])', self._text))
        return steps + [{name: value} | no_cuda for name in names[:2] for value in list(values)[:3]]

    def _has_own_rules(self) -> bool:
        return bool(re.search(r"(?i)hip_add_(library|executable)|add_custom_command[^)]*hip", self._text))

    def _capture(self, arguments: Arguments) -> Found | None:
        """For a project that fixes its own archs, or calls the compiler from rules of its own."""
        build = "rocmenv-build"
        words = configure_command(Path(self._folder), Path(build), self._bench.archs[0])
        words = [word for word in words if not word.startswith(("--no-warn", "-DCMAKE_EXPORT"))]
        configure = shlex.join([*words, *_words(arguments)]).replace("{arch}", self._bench.archs[0])
        return make_search.capture(self._bench, self._name, f"{configure} && cmake --build {build}")


def _selects_hip(name: str, value: str) -> bool:
    return bool(cmake_files.HIP_OPTION.fullmatch(name)) or value.lower() in ("hip", "rocm", "amd")


def _without_the_missing(result: _Result) -> list[Arguments]:
    """Turn off the option for a library that CMake cannot find, and that the shell could not gain."""
    missing = re.match(r'Could NOT find (\w+)|.*provided by "(\w+)"', result.error or "")
    library = (missing[1] or missing[2]).upper() if missing else ""
    for name, value in result.switches.items():
        feature = re.fullmatch(r"(?:\w+_)?(?:USE|ENABLE|WITH)_(\w+)", name.upper())
        is_for_it = library.endswith(feature[1]) if feature else name.upper().partition("_")[2] == library
        if library and is_for_it and cmake_files.is_on(value):
            return [] if _selects_hip(name, value) else [{name: "OFF"}]
    return []


def _without_side_parts(result: _Result) -> list[Arguments]:
    """Tests and examples are what most often needs a download, or another library."""
    on = [name for name, value in result.switches.items() if cmake_files.is_on(value)]
    off = dict.fromkeys(filter(_SIDE_PART.fullmatch, on), "OFF")
    return [off] if off and _LACKS_A_LIBRARY.search(result.error or "") else []


def _arch_settings(result: _Result, text: str) -> list[Arguments]:
    """The project's own variables for the arch: one that holds it, or an option for each."""
    for name, value in result.texts.items():
        if re.search(archs.PROCESSOR, value) and cmake_files.is_arch_variable(name) and name in text:
            return [{name: "{arch}"}]
    for name in result.switches:
        if found := re.fullmatch(rf"(?i)(\w*)({archs.PROCESSOR})", name):
            return [{found[1] + ("{ARCH}" if found[2].isupper() else "{arch}"): "ON"}]
    return []


def _words(arguments: Arguments) -> list[str]:
    return [f"-D{name}={value}" for name, value in arguments.items()]


def _text_of(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
