"""A CMake project with some arguments, and what to try after it."""

import re
import shlex
from pathlib import Path

from rocmenv.jobs.init import cmake_steps
from rocmenv.jobs.init.cmake_result import Result
from rocmenv.jobs.init.cmake_steps import Arguments
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.trial import Candidate, Trial, obstacle, stop_alike
from rocmenv.kinds.listing import Listing
from rocmenv.toolchain.cmake import configure_command


class CMakeCandidate(Candidate):
    def __init__(
        self,
        name: str,
        folder: str,
        arguments: Arguments,
        before: Trial | None = None,
        others: tuple[str, ...] = (),
    ) -> None:
        """`others` are words that set no variable."""
        self._words = [*others, *(f"-D{variable}={value}" for variable, value in arguments.items())]
        super().__init__(
            {"name": name, "cmake": folder, "cmake_args": self._words},
            " ".join(["cmake", folder, *self._words]),
        )
        self._name = name
        self._folder = folder
        self._arguments = arguments
        self.before = before
        self._others = others
        self.is_forced = arguments.get(cmake_steps.COMPILER) == "hipcc"

    def guesses(self, listing: Listing) -> list[Needs]:
        return Result.of(listing).missed()

    def may_lack_a_library(self, listing: Listing) -> bool:
        return bool(re.search(r"(?i)blas|fft|sparse|solver|rand\b|librar", Result.of(listing).complaint))

    def uses(self, listing: Listing) -> Needs:
        return Result.of(listing).found()

    def flaw(self, listing: Listing) -> str | None:
        result = Result.of(listing)
        if result.needs_clang:
            return "and HIP's flags for a compiler that cannot take them"
        if result.own_rules:
            return f"and {result.own_rules} by custom commands"
        return "and it uses /opt/rocm" if result.uses_usual_install and listing.gpu else None

    def tests(self, listing: Listing) -> str | None:
        return Result.of(listing).tests

    def after(self, trial: Trial) -> list[Candidate]:
        result, stop = Result.of(trial.listing), obstacle(trial.listing)
        is_no_further = (
            stop is not None and self.before is not None and stop_alike(trial.listing, self.before.listing)
        )
        is_forced_in_vain = self.is_forced and trial.status in (
            "host-only",
            "nothing",
        )
        if is_no_further or is_forced_in_vain:
            return []
        if trial.status == "works" or result.own_rules:
            steps = cmake_steps.improving(self._arguments, result)
        else:
            steps = cmake_steps.after(self._arguments, result)
        found: list[Candidate] = [
            CMakeCandidate(self._name, self._folder, self._arguments | step, trial, self._others)
            for step in steps
        ]
        # For a project that fixes its own archs, or calls the compiler from rules of its own.
        is_for_capture = result.own_rules or (result.hip and not result.is_for(trial.listing.arch))
        return [*found, self._captured()] if is_for_capture else found

    def _captured(self) -> Candidate:
        words = configure_command(Path(self._folder), Path("rocmenv-build"), "{arch}")
        words = [
            word
            for word in (*words, *self._words)
            if not word.startswith(("-DCMAKE_EXPORT", f"-D{cmake_steps.FLAGS}=--offload"))
        ]
        command = f"{shlex.join(words)} && cmake --build rocmenv-build -- -k 0"
        return Candidate({"name": self._name, "capture": command}, command)
