"""What a HIP build of a surveyed project compiles and needs, for some archs."""

from pathlib import Path

from rocmenv.gpu.releases import BASELINE, Release
from rocmenv.sources import reach
from rocmenv.sources.faults import judge
from rocmenv.sources.preprocessor.passes import Passes
from rocmenv.sources.survey import Survey


class HipBuild:
    def __init__(
        self, survey: Survey, archs: list[str], release: Release | None = None, compiler: Release = BASELINE
    ) -> None:
        self.survey = survey
        self.passes = Passes(archs, release, compiler)
        self.reached = reach.follow(survey.roots, survey.index, self.passes)
        inside = 0
        for number, root in enumerate(survey.roots):
            if survey.scope.covers(root.source.path):
                inside |= 1 << number
        self._pulled_in = {source.path for source, roots in self.reached.sources.items() if roots & inside}
        self._wanted: dict[str, bool] = {}

    def is_wanted(self, path: str) -> bool:
        """A header outside the given paths counts when a file inside them includes it."""
        if path not in self._wanted:
            scope = self.survey.scope
            self._wanted[path] = scope.covers(path) or (path in self._pulled_in and not scope.excludes(path))
        return self._wanted[path]

    def hip_sources(self) -> list[Path]:
        """The files that a HIP compiler would be given as they are, with no hipify. Absolute."""
        paths = {root.source.path for root in self.reached.roots if root.is_hip}
        return sorted(Path(path) for path in paths if self.is_wanted(path))

    def hipified_sources(self) -> list[Path]:
        """Those with GPU code that a build may hipify, if only because they are in its folder. Absolute."""
        roots = (
            root for root in self.reached.roots if root.hipified and root._replace(hipified=False).is_hip
        )
        return sorted({Path(root.source.path) for root in roots if self.is_wanted(root.source.path)})

    def runs_hipify(self) -> bool:
        return any(root.hipified for root in self.reached.roots)

    def includes(self, header: str) -> bool:
        """Whether some arch may come to include this header from outside the project."""
        return any(
            include.header == header and self.is_wanted(source.path) and judge.needing(live, self.passes)
            for (source, include, _), live in self.reached.external.items()
        )

    def components(self) -> dict[str, list[str]]:
        """Each with the archs that need it."""
        needs: dict[str, int] = {}
        for (source, include, hipified), live in self.reached.external.items():
            name = judge.component_of(include, hipified)
            if name and self.is_wanted(source.path):
                needs[name] = needs.get(name, 0) | judge.needing(live, self.passes)
        # Includes say which archs; a build file says only that some arch needs it.
        included: set[str | None] = set()
        for source in self.reached.sources:
            included.update(judge.component_of(include, hipified=False) for include in source.includes)
        for name, path in self.survey.evidence.components:
            if self.is_wanted(path) and name not in included:
                needs[name] = self.passes.devices
        return {
            name: self.passes.named(bits)
            for name, bits in sorted(needs.items())
            if bits and name not in self.survey.own_components
        }
