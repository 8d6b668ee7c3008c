"""The user's own commands in a target: `prepare`, `command` and `run`."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from rocmenv.building import confined
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.findings.model import Facts, Finding
from rocmenv.gpu.catalogue import other_package_of
from rocmenv.project.config import Command
from rocmenv.project.sandbox.sandbox import Sandbox

_NO_RULE = re.compile(r"(?m)^\S*make\S*: \*\*\* No rule to make target .*, needed by .*")
_NO_PROGRAM = re.compile(
    r"(?m)^\S*(?:make(?:\[\d+\])?|sh): (?:(?:line )?\d+: )?(?P<program>[^\s:]+): "
    r"(?:(?:command )?not found|No such file or directory)$"
)


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Replace {name} for the names in `values`. Other braces, and the shell's ${name}, are the user's."""
    return re.sub(r"(?<!\$)\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)


def _quoted_in_place(script: str, values: Mapping[str, str]) -> str:
    """`substitute` for a shell script: a value stays one word of text, inside quotes or out."""
    quote, parts = "", []
    for token in re.findall(r"\\.|\$?\{\w+\}|.", script, re.DOTALL):
        if token[0] == "{" and token[1:-1] in values:
            value = values[token[1:-1]]
            token = value if shlex.quote(value) == value else quote + shlex.quote(value) + quote
        elif (token in ("'", '"') and quote in ("", token)) or (token == "\\'" and quote == "'"):
            quote = "" if quote else token
        parts.append(token)
    return "".join(parts)


def argv_of(command: Command, values: Mapping[str, str]) -> list[str]:
    """A list is run as it is, and a string by the shell."""
    if not isinstance(command, str):
        return [substitute(word, values) for word in command]
    if os.name == "nt":
        return [
            "cmd",
            "/c",
            substitute(command, {k: subprocess.list2cmdline([v]) for k, v in values.items()}),
        ]
    return ["sh", "-c", _quoted_in_place(command, values)]


def placeholders(builder: Builder, arch: str) -> dict[str, str]:
    return {"arch": arch, "ARCH": arch.upper(), "rocm": str(builder.toolchain.root)}


def names_the_arch(command: Command | None) -> bool:
    return bool(re.search(r"(?<!\$)\{(arch|ARCH)\}", str(command)))


def run(
    builder: Builder,
    command: Command,
    root: Path,
    timeout: float,
    values: Mapping[str, str],
    sandbox: Sandbox | None = None,
) -> tuple[ToolResult, str]:
    """Run `command` in the project, or in `sandbox`. Returns its result, and the line that runs it again."""
    argv = argv_of(command, values)
    variables = arch_variables(values["arch"]) if values["arch"] else {}
    if sandbox:
        made = confined.run(builder, sandbox, list(map(sandbox.inside, argv)), root, timeout, variables)
    else:
        with builder.store.work.task_folder() as scratch:
            made = builder.run(argv, root, timeout, scratch, **variables)
    return made, as_typed(argv, variables)


def arch_variables(arch: str) -> dict[str, str]:
    """What Makefiles, CMake projects and PyTorch's extension builder commonly read."""
    return dict.fromkeys(("ROCMENV_ARCH", "GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH"), arch)


def as_typed(argv: list[str], variables: Mapping[str, str]) -> str:
    settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    return " ".join([*settings, shlex.join(argv)])


def ending(status: int) -> str:
    signals = {number.value: number.name for number in signal.Signals}
    if status < 0:
        return f"was killed by {signals.get(-status, f'signal {-status}')}"
    if status - 128 in signals:
        return f"exited with status {status}, as a shell does after {signals[status - 128]}"
    return f"exited with status {status}"


def _add_program(builder: Builder, program: str) -> str:
    if "/" in program:
        return f"the build calls {program} by its path: set the variable that names it, or correct the path"
    return builder.advice.add_other(program)


def failure(
    builder: Builder, code: str, what: str, made: ToolResult, rerun: str, root: Path
) -> list[Finding]:
    """The known causes in a failed command's log, else that it failed, with its last line."""
    findings = builder.findings(made, rerun, root)
    if made.timed_out:
        return [findings[0].model_copy(update={"message": f"{what} ran past its time limit"})]
    if findings[0].code == "compile-error" and findings[0].line is None:
        last = made.log.strip().rpartition("\n")[2][:200] or None
        update: dict[str, object] = {
            "code": code,
            "message": f"{what} {ending(made.status)}",
            "excerpt": last,
        }
        if absent := _NO_PROGRAM.search(made.log):
            update["excerpt"] = absent[0][:200]
            update["fix"] = _add_program(builder, absent["program"])
            update["facts"] = Facts(
                package=None if "/" in absent["program"] else other_package_of(absent["program"])
            )
        elif no_rule := _NO_RULE.search(made.log):
            # With -k, make goes on, and its last line may be that of a step which worked.
            update["excerpt"] = no_rule[0][:200]
            update["fix"] = "add that file, or take it out of the rule"
        elif findings[0].facts.is_unexplained:
            update["fix"] = "read its log, or run it again by hand"
        return [findings[0].model_copy(update=update)]
    return findings
