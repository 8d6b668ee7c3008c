"""Finds the arguments that make a CMake project compile HIP, by configuring it and reading its cache."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.text import counted
from rocmenv.building import commands
from rocmenv.building.targets import compiles
from rocmenv.building.targets.cmake_project import QUICK_DETECTION, Project, configure_command
from rocmenv.building.targets.order import Order
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import cmake_steps, make_search, proof
from rocmenv.jobs.init.aside import Aside
from rocmenv.jobs.init.bench import Bench, Found
from rocmenv.jobs.init.cmake_result import Result
from rocmenv.jobs.init.cmake_steps import Arguments
from rocmenv.jobs.init.gaps import HOST_ONLY
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.settings import Values

_MOST_TRIES = 14
# A project that does not find it downloads it, or gives up.
_ROCM_CMAKE = re.compile(r"(?i:find_package)\s*\(\s*(ROCM|ROCmCMakeBuildTools)\b")
_MAY_REWRITE = re.compile(
    r"(?i)hipify|(execute_process|exec_program)\s*\([^)]*(patch|\bsed\b|apply|python|perl|script|\.(sh|py|pl)\b)"
)
_USUAL_INSTALL = re.compile(
    rb"(?m)^(?:  (?:COMMAND|INCLUDES|FLAGS) =|build (?!.*CMakeCache)).*[ =I\"]/opt/rocm"
)


class _Try(NamedTuple):
    arguments: Arguments
    needs: Needs
    error_before: str | None = None
    """The one that it is meant to fix."""


class Search:
    def __init__(self, bench: Bench, name: str, folder: str, guess: list[str], text: str) -> None:
        """`guess` are the arguments that the files suggest, and `text` is all their text."""
        self._bench, self._name, self._folder, self._text = bench, name, folder, text
        self._seen: list[Arguments] = []
        self._aside: Aside | None = None
        self._guess: Arguments = {}
        for word in guess:
            variable, _, value = word.removeprefix("-D").partition("=")
            # Of two spellings, the later is the project's inner name for the option.
            if variable.lower() not in map(str.lower, self._guess):
                self._guess[variable] = value

    def find(self) -> Found | None:
        if not _MAY_REWRITE.search(self._text):
            return self._search()
        with self._bench.matrix.builder.store.task_folder() as scratch:
            self._aside = Aside(self._bench.root, scratch.resolve())
            return self._search()

    def _search(self) -> Found | None:
        bench, self._seen = self._bench, []
        if _ROCM_CMAKE.search(self._text):
            bench.grow(Needs(frozenset(["rocm-cmake"])))
        pending = [_Try(self._guess, bench.needs), _Try({}, bench.needs)]
        for_capture = None
        without_hip: list[Arguments] = []
        while pending and len(self._seen) < _MOST_TRIES:
            arguments, needs, error_before = pending.pop(0)
            if arguments in self._seen:
                continue
            self._seen.append(arguments)
            bench.restart(needs)
            result = self._try(arguments)
            if not (result.hip or result.error):
                if _before_hipcc(arguments) in without_hip and not result.own_rules:
                    continue  # It has no C++ either, and a later try must not keep hipcc for nothing.
                without_hip.append(arguments)
            elif _before_hipcc(arguments) in without_hip and self._is_host_code(arguments, result):
                bench.tried[-1].result += HOST_ONLY
                return None
            if result.needs_clang:
                arguments, result = self._with_clang(arguments, result)
            if result.uses_usual_install and (result.hip or result.own_rules):
                arguments, result = self._with_this_rocm(arguments, result)
            if result.rewritten and (result.hip or result.own_rules):
                return self._capture(_Try(arguments, bench.needs))
            if result.own_rules and (found := self._capture(_Try(arguments, bench.needs))):
                return found
            if result.hip and result.is_for(bench.archs[0]):
                if found := self._found(*self._fewest(arguments, result)):
                    return found
            elif result.hip:
                for_capture = _Try(
                    {k: v for k, v in arguments.items() if k != cmake_steps.FLAGS}, bench.needs
                )
            if not result.error or result.error != error_before:
                steps = cmake_steps.after(arguments, result, self._text)
                pending[:0] = [_Try(arguments | step, bench.needs, result.error) for step in steps]
        return self._capture(for_capture) if for_capture else None

    def _values(self, arguments: Arguments) -> Values:
        return {"name": self._name, "cmake": self._folder, "cmake_args": _words(arguments)}

    def _order(self, arguments: Arguments) -> Order:
        order = self._bench.order(self._values(arguments))
        return order._replace(root=self._aside.root) if self._aside else order

    def _is_host_code(self, arguments: Arguments, result: Result) -> bool:
        """Under hipcc it takes branches that its own build never does, and their faults are not its own."""
        order = self._order(arguments)
        sources = [compiles.of_entry(entry, []) for entry in result.hip if not result.rewritten]
        return bool(sources) and not proof.have_gpu_code(order, sources)

    def _with_clang(self, arguments: Arguments, result: Result) -> tuple[Arguments, Result]:
        """hipcc is second, as it makes HIP of the plain C++ too."""
        for compiler in ("amdclang++", "hipcc"):
            more = arguments | {cmake_steps.COMPILER: compiler}
            self._seen.append(more)
            again = self._try(more)
            if again.hip:
                return more, again
        return arguments, result

    def _with_this_rocm(self, arguments: Arguments, result: Result) -> tuple[Arguments, Result]:
        """The build would take a tool or a header from /opt/rocm, which is absent or another ROCm."""
        for step in cmake_steps.places_of_rocm(result, self._text)[:1]:
            again = self._try(step | arguments)
            if not again.error and not again.uses_usual_install and len(again.hip) >= len(result.hip):
                return step | arguments, again
        return arguments, result

    def _with_optional_parts(self, arguments: Arguments, result: Result) -> Result:
        """A project may leave some of its HIP out where one of ROCm's libraries is absent."""
        bench, before = self._bench, self._bench.needs
        if bench.grow(result.optional()):
            again, _ = self._configure(arguments)
            if len(again.hip) + again.own_rules > len(result.hip) + result.own_rules:
                return self._with_optional_parts(arguments, again)
        bench.restart(before)
        return result

    def _fewest(self, arguments: Arguments, result: Result) -> tuple[Arguments, Result]:
        """ROCm's folder is given on suspicion, and stays only where it is needed."""
        fewer = {name: value for name, value in arguments.items() if not value.startswith("{rocm}")}
        if fewer != arguments and fewer not in self._seen:
            without, _ = self._configure(fewer)
            is_same = len(without.hip) == len(result.hip) and not without.rewritten
            if is_same and without.uses_usual_install == result.uses_usual_install:
                return fewer, without
        return arguments, result

    def _found(self, arguments: Arguments, result: Result) -> Found | None:
        bench = self._bench
        if self._aside:
            # These arguments have been seen to leave the project's files alone.
            result, _ = self._configure_in(bench.order(self._values(arguments)))
        hip = [compiles.of_entry(entry, []) for entry in result.hip]
        host = [compiles.of_entry(entry, []) for entry in result.entries if not entry.is_hip]
        used = {name: value for name, value in arguments.items() if name not in result.unused}
        found = Found(self._values(used), hip, host)
        if proof.file_for(bench.order(found.values), found) is None:
            bench.tried[-1].result += ", but of plain C++"
            return None
        bench.grow(result.found())
        return found

    def _try(self, arguments: Arguments) -> Result:
        """Configure it, in a shell that gains whatever takes it further."""
        bench, what = self._bench, " ".join(["cmake", self._folder, *_words(arguments)])
        bench.tell(f"trying {what}")
        result, findings = self._configure(arguments)
        refused: set[Needs] = set()
        while result.error or not (result.hip or result.own_rules):
            before = bench.needs
            if bench.recovers_from(findings):
                result, findings = self._configure(arguments)
                continue
            guesses = {Needs(packages=frozenset([name])): name for name in self._namesakes(result)}
            more = next((each for each in (*result.missed(), *guesses) if each not in refused), None)
            if more is None:
                break
            refused.add(more)
            if bench.grow_on_a_guess(guesses[more]) if more in guesses else bench.grow(more):
                again, its_findings = self._configure(arguments)
                if again.hip or again.own_rules or again.error != result.error:
                    result, findings = again, its_findings
                    continue
            bench.restart(before)
        if result.hip or result.own_rules:
            result = self._with_optional_parts(arguments, result)
        outcome = counted(len(result.hip), "HIP compile")
        if not result.is_for(bench.archs[0]):
            outcome += f", not aimed at {bench.archs[0]}"
        if result.needs_clang:
            outcome += ", and HIP's flags for a compiler that cannot take them"
        if result.own_rules:
            outcome += f", and {result.own_rules} by custom commands"
        if result.rewritten:
            outcome += f"; it rewrites {result.rewritten}, so it is run in a copy"
        bench.note(what, result.error or outcome)
        return result

    def _namesakes(self, result: Result) -> list[str]:
        """Not for a build further in, which may ask for the project itself."""
        return result.namesakes() if self._folder == "." and not cmake_steps.can_do_without(result) else []

    def _configure(self, arguments: Arguments) -> tuple[Result, list[Finding]]:
        result, findings = self._configure_in(self._order(arguments))
        if self._aside:
            result.rewritten = self._aside.restore()
            result.error = result.error and result.error.replace(str(self._aside.root), str(self._bench.root))
        return result, findings

    def _configure_in(self, order: Order) -> tuple[Result, list[Finding]]:
        project = Project(order.builder, order.target, order.root, order.archs[0])
        with project.opened() as freshness:
            freshness.drop_settings()
            command = configure_command(project.source, project.folder, project.arch)
            command.remove("--no-warn-unused-cli")
            made = project.run([*command, *project.arguments, QUICK_DETECTION])
            if made.ok:
                # The proof, and the first `smoke`, then need not detect the compilers again.
                freshness.record_settings()
            cache = project.folder / "CMakeCache.txt"
            text = cache.read_text("utf-8", "replace") if cache.is_file() else ""
            entries, own_rules = (project.entries(), project.own_rules()) if made.ok else ([], 0)
            rules = project.folder / "build.ninja"
            is_usual = made.ok and bool(_USUAL_INSTALL.search(rules.read_bytes()))
        order.builder.forget_files()
        findings = [] if made.ok else project.why_not_configured(made)
        error = findings[0].message if findings else None
        return Result(entries, text, made.log, error, own_rules, is_usual), findings

    def _capture(self, configured: _Try) -> Found | None:
        """For a project that fixes its own archs, or calls the compiler from rules of its own."""
        bench, build = self._bench, "rocmenv-build"
        bench.restart(configured.needs)
        # A project that is told the arch may choose other flags or files by it.
        arguments = _words(configured.arguments)
        arch = "{arch}" if commands.names_the_arch(arguments) else bench.archs[0]
        words = configure_command(Path(self._folder), Path(build), arch)
        words = [word for word in words if not word.startswith(("--no-warn", "-DCMAKE_EXPORT"))]
        configure = shlex.join([*words, *arguments])
        return make_search.capture(bench, self._name, f"{configure} && cmake --build {build} -- -k 0")


def _before_hipcc(arguments: Arguments) -> Arguments | None:
    """Those of the try to which this one only adds hipcc."""
    if arguments.get(cmake_steps.COMPILER) != "hipcc":
        return None
    return {name: value for name, value in arguments.items() if name != cmake_steps.COMPILER}


def _words(arguments: Arguments) -> list[str]:
    return [f"-D{name}={value}" for name, value in arguments.items()]
