"""Runs the scripts of data/torch in the user's Python."""

import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from rocmenv.base.paths import DATA
from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache import identity
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding

_SCRIPTS = DATA / "torch"


class NoSources(Exception):
    """The extension's sources cannot be had. `outcome` is what each of its cells shows."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.not_run[1] if outcome.not_run else outcome.findings[0].message)
        self.outcome = outcome
        self.depends_on_arch = False
        self.variables: dict[str, str] = {}
        """Those of the environment that setup.py read, with its defaults for them."""


class Reply(NamedTuple):
    answer: dict[str, Any] | None
    """None if the script did not finish."""
    made: Made


class Python:
    def __init__(self, builder: Builder, timeout: float) -> None:
        env = builder.toolchain.env
        program = shutil.which("python3", path=env.get("PATH")) or shutil.which(
            "python", path=env.get("PATH")
        )
        if program is None:
            raise NoSources(Outcome(not_run=("skipped", "there is no python3 on PATH")))
        self.builder, self.program, self._timeout = builder, program, timeout
        self.scripts = identity.digest([builder.files.digest(str(p)) for p in sorted(_SCRIPTS.glob("*.py"))])
        settings = [
            env.get(name) for name in ("PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE")
        ]
        self.identity = identity.digest(identity.signatures([program]), settings, self.scripts)

    def run(self, script: str, request: object, scratch: Path, cwd: Path, **variables: str) -> Reply:
        (scratch / "request.json").write_text(json.dumps(request, default=str))
        argv = [self.program, str(_SCRIPTS / script), str(scratch)]
        # With PYTHONSAFEPATH set, a script would not find the module beside it.
        made = self.builder.run(argv, cwd, self._timeout, scratch, "", PYTHONSAFEPATH="", **variables)
        answer = scratch / "answer.json"
        return Reply(json.loads(answer.read_bytes()) if made.ok and answer.exists() else None, made)

    def failure(self, what: str, made: Made, finding: Finding | None = None) -> NoSources:
        """`finding`, or else one that says `what` failed, with the log of the script."""
        if made.timed_out:
            fix = "raise the target's timeout, or give --timeout"
            finding = Finding(code="timeout", message=f"{what} ran past its time limit", fix=fix)
        last = made.log.strip().rpartition("\n")[2][:200] or None
        finding = finding or Finding(
            code="command-failed", message=f"{what} failed", excerpt=last, fix="read its log"
        )
        log = self.builder.store.write_log(made.log) if made.log.strip() else None
        return NoSources(Outcome([finding.model_copy(update={"log": log})]))
