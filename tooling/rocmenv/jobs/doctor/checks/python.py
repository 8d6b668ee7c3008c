"""The user's Python: it has what the targets need, and a way to open ROCm's libraries."""

import tempfile
from pathlib import Path

from rocmenv.base import process
from rocmenv.causes import build
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import search
from rocmenv.kinds import user_python
from rocmenv.kinds.kind import kind_of_target
from rocmenv.toolchain.advice import Advice

_SECONDS = 120


def _modules(context: Context) -> list[str]:
    kinds = map(kind_of_target, context.config.targets if context.config and context.toolchain else [])
    return sorted({name for kind in kinds for name in kind.python_packages[:1]})


def _imports(context: Context) -> Outcome:
    assert context.toolchain
    python, versions, findings = user_python.find(context.toolchain), [], []
    if python is None:
        missing = Finding(code="tool-missing", message=user_python.ABSENT, fix="activate your environment")
        return Outcome(user_python.ABSENT, [missing])
    env = {**context.toolchain.env, **user_python.variables(python, context.toolchain)}
    with tempfile.TemporaryDirectory() as empty:
        for name in _modules(context):
            script = f"import {name}; print({name}.__version__)"
            result = process.run([python, "-Bc", script], cwd=Path(empty), env=env, timeout=_SECONDS)
            if result.ok:
                versions.append(f"{name} {result.stdout.strip()}")
            else:
                findings.append(_why_not(name, python, result.stderr, Advice(context.toolchain)))
    return Outcome(f"{python} has {', '.join(versions)}" if not findings else "an import fails", findings)


def _why_not(name: str, python: str, log: str, advice: Advice) -> Finding:
    last = log.strip().rpartition("\n")[2][:300] or "it crashed"
    is_absent = last == f"ModuleNotFoundError: No module named '{name}'"
    known = None if is_absent else build.known_cause(log, advice)
    fix = f"activate the environment that has it, or run `{python} -m pip install {name}`"
    message = f"{python} cannot import {name}: {last}"
    if known:
        return known.model_copy(update={"message": f"{python} cannot import {name}: {known.message}"})
    return Finding(code="tool-missing", message=message, fix=fix if is_absent else f"install {name} again")


def _bare_names(context: Context) -> Outcome:
    """The shell sets no LD_LIBRARY_PATH, as that breaks the host's programs."""
    if any((folder / "libamdhip64.so").exists() for folder in search.folders(context.env, "LD_LIBRARY_PATH")):
        return Outcome("LD_LIBRARY_PATH has ROCm's libraries")
    return Outcome(
        'to open a library by its bare name, as ctypes does, prefix LD_LIBRARY_PATH="$ROCM_PATH/lib"'
    )


CHECKS = [
    Check("python", "build", _imports, 2 * _SECONDS + 10, applies=lambda context: bool(_modules(context))),
    Check(
        "library-names", "environment", _bare_names, applies=lambda c: bool(c.toolchain and c.toolchain.shell)
    ),
]
