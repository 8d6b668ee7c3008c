"""Errors that are peculiar to extensions. One that a flag of setup.py causes is placed there."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.kinds.torch.child.messages import Extensions
from rocmenv.project.root import shown
from rocmenv.sources import c_text

_REFUSED = re.compile(r"(?:unknown argument|unsupported option):? '(-[^']+)'")
_STANDARD = re.compile(r"-std=(?:c|gnu)\+\+\d\d")


@dataclass
class Blame:
    """A cell's last step, after the one that it had."""

    script: Path
    setup: Extensions
    before: Callable[[list[Outcome]], list[Outcome]]

    def __call__(self, outcomes: list[Outcome]) -> list[Outcome]:
        return [replace(each, findings=list(map(self._of, each.findings))) for each in self.before(outcomes)]

    def _of(self, finding: Finding) -> Finding:
        if finding.code != "compile-error":
            return finding
        if "DeprecatedTypeProperties" in finding.facts.quoted and "ScalarType" in finding.facts.quoted:
            fix = "give the macro tensor.scalar_type(): this torch no longer takes tensor.type()"
            return finding.model_copy(update={"fix": fix})
        refused = _REFUSED.match(finding.facts.quoted)
        if refused and refused[1] in self._words("flags"):
            message = f"{self.script.name} gives {refused[1]} to hipcc, which does not take it"
            fix = "give nvcc's flags only where torch.version.hip is None"
            return self._at(refused[1], finding, message, fix)
        used = _STANDARD.findall(finding.rerun or "")[-1:]
        needed = _STANDARD.findall(" ".join(self._words("defaults")))
        if not used or not needed or used[0][-2:] >= needed[0][-2:]:
            return finding
        if used[0] not in self._words("flags") or not self._is_in_torch(finding):
            return finding
        message = f"{self.script.name} asks for C++{used[0][-2:]}"
        message += f", and this torch's headers need C++{needed[0][-2:]}"
        fix = f"remove the flag, and torch gives its own. The compiler said: {finding.message}"
        return self._at(used[0], finding, message, fix)

    def _words(self, key: Literal["flags", "defaults"]) -> list[str]:
        return [word for each in self.setup["groups"] for word in each[key]]

    def _is_in_torch(self, finding: Finding) -> bool:
        """An error in an installed header is placed at the user's #include, and names the header."""
        if header := finding.facts.inside:
            folders = os.walk(Path(self.setup["torch"], "include"), followlinks=True)
            return any(header in names for _, _, names in folders)
        return Path(os.path.abspath(finding.file or "")).is_relative_to(self.setup["torch"])

    def _at(self, flag: str, finding: Finding, message: str, fix: str) -> Finding:
        update = {"message": message, "fix": fix, "file": shown(self.script), "line": None, "excerpt": None}
        for number, line in enumerate(c_text.read(self.script).split("\n"), 1):
            if flag in line.partition("#")[0]:
                return finding.model_copy(update=update | {"line": number, "excerpt": line.strip()})
        return finding.model_copy(update=update)
