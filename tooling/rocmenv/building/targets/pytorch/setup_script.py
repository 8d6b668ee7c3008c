"""What a script such as setup.py would compile for the GPU. It is kept until one of its inputs changes."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from rocmenv.base import cache
from rocmenv.building import commands
from rocmenv.building.cache import identity
from rocmenv.building.targets.pytorch.python import NoSources, Python, Reply
from rocmenv.building.targets.pytorch.tree import Tree
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.project.root import shown

# For the programs that setup.py starts.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}


class Setup(NamedTuple):
    """Paths are the project's, not those of the copy."""

    torch: str
    """The package's folder."""
    is_rocm: bool
    compiles: list[dict[str, list[str]]]
    """For each extension that has GPU code, its `sources`, their `flags`, and torch's `defaults`.

    One that `load` builds also has the folders whose headers are `hipified`.
    """
    generated: dict[str, str]
    """The files that setup.py wrote: name in the tree -> text."""
    inputs: list[str]
    """The project's files that it read."""
    variables: list[str]
    """The environment variables that it read."""
    packages: list[str]
    """Paths that change when Python packages do."""
    depends_on_arch: bool
    listed: list[str]
    """Every source of every extension, for the GPU or not."""


def read(python: Python, tree: Tree, script: Path, arch: str, env: dict[str, str]) -> Setup:
    """`env` is added to the environment of setup.py."""
    builder = python.builder
    store = builder.store

    def key(for_arch: str) -> str:
        return identity.digest(
            builder.identity.digest, python.identity, script, tree.top, tree.listing(), for_arch, env
        )

    def surroundings(setup: Setup) -> str:
        values = [builder.toolchain.env.get(name) for name in setup.variables]
        return identity.digest(values, identity.signatures(setup.packages))

    for for_arch in ("", arch):
        kept = store.get(key(for_arch), builder.files)
        if kept and kept["surroundings"] == surroundings(Setup(*kept["setup"])):
            return Setup(*kept["setup"])
    setup = _run(python, tree, script, arch, env)
    witness = builder.files.contents(setup.inputs)
    if store.reuse and witness is not None:
        value = {"setup": setup, "surroundings": surroundings(setup)}
        store.put(key(arch if setup.depends_on_arch else ""), value, witness, str(tree.top), None)
    return setup


def _run(python: Python, tree: Tree, script: Path, arch: str, env: dict[str, str]) -> Setup:
    toolchain = python.builder.toolchain
    arch_variables = commands.arch_variables(arch)
    with python.builder.store.task_folder() as folder, cache.explained():
        scratch = folder.resolve()
        copy = scratch / "copy" / (tree.top.name or "project")
        copy.parent.mkdir()
        tree.copy_to(copy)
        request = {
            "project": tree.top,
            "copy": copy,
            "script": copy / script.relative_to(tree.top),
            "arch": arch,
            "env": env,
            "rocm_version": toolchain.version or "7.0.0",
        }
        variables = {"ROCM_HOME": str(toolchain.root), "GIT_CEILING_DIRECTORIES": str(scratch)}
        cwd = copy / script.parent.relative_to(tree.top)
        reply = python.run("read_setup.py", request, scratch, cwd, **variables, **arch_variables, **_OFFLINE)
        answer = _checked(python, _in_project(reply, copy, tree.top), script)
        generated = {
            name: text.replace(str(copy), str(tree.top)) for name, text in tree.written_in(copy).items()
        }
    inputs = {str(script), *answer["read"]}
    if answer["started_program"]:
        # What another program read is unknown. One that wrote files may have used any as a template.
        inputs |= {str(tree.top / name) for name in tree.files if generated or name.endswith(".py")}
    return Setup(
        torch=answer["torch"],
        is_rocm=answer["is_rocm"],
        compiles=answer["compiles"],
        generated=generated,
        inputs=sorted(filter(os.path.isfile, inputs)),
        variables=list(answer["variables"]),
        packages=[os.path.join(answer["torch"], "version.py"), *answer["searched"]],
        depends_on_arch=_depends_on_arch(answer),
        listed=[source for _, sources in answer["extensions"] for source in sources],
    )


def _depends_on_arch(answer: dict[str, Any]) -> bool:
    read = answer.get("variables", ())
    return answer.get("asked_for_gpu") or any(name in read for name in commands.arch_variables(""))


def _in_project(reply: Reply, copy: Path, top: Path) -> Reply:
    """`reply`, with the project's path wherever it has the copy's."""
    reply.made.log = reply.made.log.replace(str(copy), str(top))
    old, new = (json.dumps(str(path))[1:-1] for path in (copy, top))
    return Reply(json.loads(json.dumps(reply.answer).replace(old, new)), reply.made)


def _checked(python: Python, reply: Reply, script: Path) -> dict[str, Any]:
    answer = reply.answer
    if answer is None:
        raise python.failure(f"reading {script.name}", reply.made)
    if answer.get("absent"):
        raise NoSources(Outcome(not_run=("skipped", f"torch is not installed for {python.program}")))
    if "error" in answer:
        is_import = answer["error"].startswith("ModuleNotFoundError")
        finding = Finding(
            code="command-failed",
            message=f"{script.name} failed: {answer['error']}",
            file=shown(answer["file"]),
            line=answer["line"],
            fix=f"install the module for {python.program}"
            if is_import
            else "read its log. It runs as with a ROCm build of torch, in a copy with no .git and no network",
        )
    elif not answer["compiles"]:
        declared = ", ".join(name for name, _ in answer["extensions"]) or "no extension"
        finding = Finding(
            code="no-gpu-code",
            message=f"on ROCm, {script.name} compiles no .cu or .hip file: it declares {declared}",
            file=shown(script),
            fix='set the variable that turns its GPU code on, as in env = { FORCE_CUDA = "1" }. '
            "If it tests CUDA_HOME, have it accept "
            "ROCM_HOME too. If it hands the work to CMake, use a cmake target",
        )
    else:
        return answer
    failure = python.failure(f"reading {script.name}", reply.made, finding)
    failure.depends_on_arch, failure.variables = _depends_on_arch(answer), answer["variables"]
    raise failure
