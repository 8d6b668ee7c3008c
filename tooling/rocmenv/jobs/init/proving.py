"""Chooses among the attempts at one build, by growing the shell for each and compiling a file of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.jobs.init import needs, proof
from rocmenv.jobs.init.bench import Attempt, Bench, Found
from rocmenv.jobs.init.needs import Needs

# In a collection, the compiles would take as long as `smoke`. Wrong settings show as a missing header.
_MOST_PROOFS = 6


class Kept(NamedTuple):
    found: Found
    needs: Needs
    proof: proof.Proof


class Prover:
    def __init__(self, bench: Bench, files: list[Path]) -> None:
        """`files` are all the project's."""
        self._bench, self._files = bench, files
        self._proofs = 0

    def best(self, attempts: Iterator[Attempt]) -> Kept | None:
        """The first whose settings hold. Failing that, the first with HIP compiles, whose fault is real."""
        failing = []
        for attempt in attempts:
            self._bench.restart()
            found = attempt()
            kept = self.proved(found, attempt) if found else None
            if kept and not kept.proof.blames_settings:
                return kept
            failing += [kept] if kept else []
        # One that finds the project's own headers has come further.
        return min(failing, key=lambda each: each.proof.misses_one_of(self._files), default=None)

    def proved(self, found: Found, attempt: Attempt) -> Kept | None:
        bench = self._bench
        if not found.hip:
            return Kept(found, bench.needs, proof.Proof([]))
        if "capture" in found.values and (flag := proof.flag_of_nvcc(found)):
            bench.tried[-1].result += f", but with nvcc's {flag}"
            return None
        file = proof.file_for(bench.order(found.values), found)
        if file is None:
            bench.tried[-1].result += ", but of plain C++"
            return None
        shell = bench.matrix
        # A header that was missing may include more.
        while bench.grow(needs.of_sources(bench.order(found.values), found.hip, found.host)):
            if "torch_extension" not in found.values:
                break
        if bench.matrix is not shell and not file.is_relative_to(bench.root):
            # The build generates this file, and in another shell does so in another folder.
            bench.tried.pop()
            again = attempt()
            return self.proved(again, attempt) if again else None
        self._proofs += 1
        if self._proofs > _MOST_PROOFS and not proof.misses_a_header(bench.order(found.values), found, file):
            return Kept(found, bench.needs, proof.Proof([]))
        result = proof.compile_one(bench, found.values, file)
        return Kept(found, bench.needs, result)
