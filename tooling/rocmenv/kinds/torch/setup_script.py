"""What a script such as setup.py would compile for the GPU. It is asked anew in each run."""

from pathlib import Path
from typing import NamedTuple

from rocmenv.building import commands
from rocmenv.building.builder import ToolResult
from rocmenv.findings.model import Facts, Finding
from rocmenv.kinds.context import Context
from rocmenv.kinds.torch.child.messages import Extensions, SetupReply, SetupRequest
from rocmenv.kinds.torch.python import NoSources, Python
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import View, original

# setuptools brought it along until release 82.
_PACKAGES = {"pkg_resources": "setuptools<82"}
# For the programs that setup.py starts.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}


class Answer(NamedTuple):
    arch: str
    reply: SetupReply | None
    made: ToolResult
    view: View

    def holds_for(self, arch: str) -> bool:
        if self.reply is None or arch == self.arch:
            return True
        has_read_it = not self.reply["variables"].keys().isdisjoint(commands.arch_variables(""))
        return not (has_read_it or self.reply["may_depend_on_arch"])


def ask(python: Python, context: Context, script: Path, arch: str, env: dict[str, str]) -> Answer:
    """`env` is added to the environment of setup.py."""
    toolchain, sandbox = python.builder.toolchain, context.lasting_sandbox("setup", script, arch, env)
    top = context.tree.top if script.is_relative_to(context.tree.top) else script.parent
    request = SetupRequest(
        top=sandbox.inside(top),
        script=sandbox.inside(script),
        arch=arch,
        env=env,
        rocm_version=toolchain.version or "7.0.0",
    )
    variables = {"ROCM_HOME": str(toolchain.root), **commands.arch_variables(arch), **_OFFLINE}
    reply, made = python.run("read_setup.py", request, sandbox, script.parent, variables)
    return Answer(arch, reply, made, sandbox.view())


def extensions(python: Python, answer: Answer, script: Path) -> Extensions:
    """Those of the answer, if any has GPU code."""
    what = f"reading {script.name}"
    if answer.reply is None:
        raise python.failure(what, answer.made)
    found, failure = answer.reply["extensions"], answer.reply["failure"]
    if failure:
        from rocmenv.causes import build  # A run that passes needs no rules.

        if not failure["missing_module"] and (
            known := build.known_cause(answer.made.log, python.builder.advice)
        ):
            raise python.failure(what, answer.made, known)
        finding = Finding(
            code="command-failed",
            message=f"{script.name} failed: {failure['error']}",
            file=shown(original(failure["file"])),
            line=failure["line"],
            facts=Facts(module=failure["missing_module"]),
            fix=f"install {_PACKAGES.get(module, module)} for {python.program}"
            if (module := failure["missing_module"])
            else "read its log. It runs as with a ROCm build of torch, in a sandbox and with no network",
        )
        raise python.failure(what, answer.made, finding)
    if found is None:
        raise NoSources(skipped=f"torch is not installed for {python.program}")
    if found["groups"]:
        return found
    finding = Finding(
        code="no-gpu-code",
        message=f"on ROCm, {script.name} compiles no .cu or .hip file: "
        f"it declares {', '.join(found['sources']) or 'no extension'}",
        file=shown(script),
        fix='set the variable that turns its GPU code on, as in env = { FORCE_CUDA = "1" }. '
        "If it tests CUDA_HOME, have it accept ROCM_HOME too. "
        "If it hands the work to CMake, use a cmake target",
    )
    raise python.failure(what, answer.made, finding)
