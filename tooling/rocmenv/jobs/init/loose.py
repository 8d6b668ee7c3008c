"""The HIP sources that no build compiles. Their flags are a guess, so those that it fails are left out."""

from collections.abc import Collection
from pathlib import Path

from rocmenv.base.text import counted
from rocmenv.building.matrix import Row
from rocmenv.building.targets.compiles import Source
from rocmenv.jobs.init import needs, proof
from rocmenv.jobs.init.bench import Bench, Found
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.settings import Settings
from rocmenv.project import flags
from rocmenv.project.config import Target
from rocmenv.sources.cuda_headers import is_cuda_header

_MOST_COMPILED = 40


class Loose:
    def __init__(
        self,
        settings: Settings,
        bench: Bench,
        files: list[Path],
        doubtful: Collection[Path],
        sampled: Collection[Path],
    ) -> None:
        """`doubtful` are those of `files` that have a build of their own, which gave no target.

        So are the `sampled`, but they all stay if none of those that are compiled fails.
        """
        self._settings, self._bench, self._files = settings, bench, files
        self._doubtful, self._sampled = doubtful, sampled
        self.left_out: dict[Path, str] = {}
        """Each file with the reason."""

    def find(self) -> Found | None:
        bench = self._bench
        if found := self._rest():
            while bench.grow(needs.of_sources(bench.order(found.values), found.hip, [])):
                pass
            self._drop_those_that_miss_a_header(found)
        if found := self._rest():
            self._drop_doubtful_failures(found)
        found = self._rest()
        result = counted(len(self._files), "file")
        if self.left_out:
            result += f", of which {len(self.left_out)} cannot do without one"
        bench.note("the HIP sources, with no build", result)
        return found

    def _rest(self) -> Found | None:
        files = [file for file in self._files if file not in self.left_out]
        for values in self._settings.sources_target(files):
            root = self._bench.root
            words = tuple(flags.of_target(Target.model_validate(values), root))
            return Found(values, [Source(file, words, root) for file in files])
        return None

    def _drop_those_that_miss_a_header(self, found: Found) -> None:
        """A header that `smoke` can advise on is no reason, nor is one of CUDA's beside HIP's."""
        order = self._bench.order(found.values)
        for source in found.hip:
            _, absent = needs.included(order, source, None)
            if "hip/hip_runtime.h" in needs.names_included(order, source):
                absent = [header for header in absent if not is_cuda_header(header)]
            if unknown := [
                each for each in absent if needs.of_header(each).without(self._bench.absent) == Needs()
            ]:
                self.left_out[source.path] = f"{unknown[0]} is not found"

    def _drop_doubtful_failures(self, found: Found) -> None:
        bench, target = self._bench, Target.model_validate(found.values)
        paths = (source.path for source in found.hip)
        doubtful = [path for path in paths if path in self._doubtful or path in self._sampled]
        files = {str(file): file for file in doubtful[:_MOST_COMPILED]}
        if files:
            bench.tell(f"compiling {counted(len(files), 'file')} for {bench.archs[0]}")
        rows = [
            Row(target, bench.archs[:1], only=frozenset([file]), label=label, links=False)
            for label, file in files.items()
        ]
        for cell in bench.matrix.build(bench.root, rows):
            errors = [finding for finding in cell.findings if finding.severity == "error"]
            if proof.Proof(errors).blames_settings or any(each.code == "compile-error" for each in errors):
                self.left_out[files[cell.target]] = errors[0].message
        any_failed = any(file in self.left_out for file in files.values())
        rest = [file for file in doubtful[_MOST_COMPILED:] if any_failed or file in self._doubtful]
        self.left_out |= dict.fromkeys(rest, "its own build was not run")
