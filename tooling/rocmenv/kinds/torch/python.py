"""Runs the modules of child/ in the user's Python."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocmenv.building import confined
from rocmenv.building.builder import Builder, ToolResult, refused_write
from rocmenv.findings.model import Finding
from rocmenv.kinds import user_python
from rocmenv.project.sandbox.sandbox import Sandbox

_CHILD = Path(__file__).parent / "child"


class NoSources(Exception):
    """The extension's sources cannot be had: for a fault of its own, or as this machine lacks something."""

    def __init__(self, problem: Finding | None = None, skipped: str | None = None) -> None:
        super().__init__(skipped or problem)
        self.problem, self.skipped = problem, skipped


class Python:
    def __init__(self, builder: Builder, timeout: float) -> None:
        program = user_python.find(builder.toolchain)
        if program is None:
            raise NoSources(skipped=user_python.ABSENT)
        self.builder, self.program, self._timeout = builder, program, timeout

    def run(
        self,
        module: str,
        request: Mapping[str, object],
        sandbox: Sandbox | None = None,
        cwd: Path | None = None,
        variables: Mapping[str, str] = {},
    ) -> tuple[Any, ToolResult]:
        """Its reply, which is None if it did not finish. The project's own code needs a `sandbox`."""
        with self.builder.store.work.task_folder() as scratch:
            (scratch / "request.json").write_text(json.dumps(request))
            argv = [*user_python.command(self.program, _CHILD / module), str(scratch)]
            variables = {**user_python.variables(self.program, self.builder.toolchain), **variables}
            if sandbox and cwd:
                made = confined.run(self.builder, sandbox, argv, cwd, self._timeout, variables, [scratch])
            else:
                made = self.builder.run(argv, scratch, self._timeout, scratch, "", **variables)
            reply = scratch / "reply.json"
            return json.loads(reply.read_bytes()) if made.ok and reply.exists() else None, made

    def failure(self, what: str, made: ToolResult, finding: Finding | None = None) -> NoSources:
        """`finding`, or else one that says `what` failed, with the log of the script."""
        if made.timed_out:
            fix = "raise the target's timeout, or give --timeout"
            finding = Finding(code="timeout", message=f"{what} ran past its time limit", fix=fix)
        elif made.refused and not (finding and (finding.facts.module or finding.code != "command-failed")):
            finding = refused_write(made).model_copy(update={"severity": "error"})
        last = made.log.strip().rpartition("\n")[2][:200] or None
        finding = finding or Finding(
            code="command-failed", message=f"{what} failed", excerpt=last, fix="read its log"
        )
        log = self.builder.store.work.write_log(made.log) if made.log.strip() else None
        return NoSources(finding.model_copy(update={"log": log}))
