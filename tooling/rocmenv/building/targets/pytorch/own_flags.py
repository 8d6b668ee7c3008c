"""Points an error at setup.py, where a flag of its own is the cause and not the source."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from rocmenv.building.targets.pytorch.setup_script import Setup
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.project.root import shown
from rocmenv.sources import c_text

_REFUSED = re.compile(r"(?:unknown argument|unsupported option):? '(-[^']+)'")
_STANDARD = re.compile(r"-std=(?:c|gnu)\+\+(\d\d)")


@dataclass
class Blame:
    """A cell's last step, after the one that it had."""

    script: Path
    setup: Setup
    before: Callable[[list[Outcome]], list[Outcome]]

    def __call__(self, outcomes: list[Outcome]) -> list[Outcome]:
        return [replace(each, findings=list(map(self._of, each.findings))) for each in self.before(outcomes)]

    def _of(self, finding: Finding) -> Finding:
        if finding.code != "compile-error":
            return finding
        refused = _REFUSED.match(finding.message)
        if refused and refused[1] in self._words("flags"):
            message = f"setup.py gives {refused[1]} to hipcc, which does not take it"
            fix = "give nvcc's flags only where torch.version.hip is None"
            return self._at(refused[1], finding, message, fix)
        pinned, needed = (self._standards(key) for key in ("flags", "defaults"))
        if pinned and needed and pinned[0][1] < needed[0][1] and self._is_in_torch(finding):
            message = f"setup.py asks for C++{pinned[0][1]}, and this torch's headers need C++{needed[0][1]}"
            return self._at(pinned[0][0], finding, message, "remove the flag, and torch gives its own")
        return finding

    def _words(self, key: str) -> list[str]:
        return [word for each in self.setup.compiles for word in each[key]]

    def _standards(self, key: str) -> list[re.Match[str]]:
        """Oldest first."""
        return sorted(filter(None, map(_STANDARD.fullmatch, self._words(key))), key=lambda found: found[1])

    def _is_in_torch(self, finding: Finding) -> bool:
        return Path(os.path.abspath(finding.file or "")).is_relative_to(self.setup.torch)

    def _at(self, flag: str, finding: Finding, message: str, fix: str) -> Finding:
        update = {"message": message, "fix": fix, "file": shown(self.script), "line": None, "excerpt": None}
        for number, line in enumerate(c_text.read(self.script).split("\n"), 1):
            if flag in line.partition("#")[0]:
                return finding.model_copy(update=update | {"line": number, "excerpt": line.strip()})
        return finding.model_copy(update=update)
