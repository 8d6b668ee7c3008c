"""The build as the user gives it, in `rocmenv init -- COMMAND`."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.base.secrets import Secrets, assigned_in
from rocmenv.base.spelling import split_names
from rocmenv.gpu.archs import TARGET_ID, parse_archs
from rocmenv.jobs.init.cmake_candidates import CMakeCandidate
from rocmenv.jobs.init.make_candidates import MakeCandidate
from rocmenv.jobs.init.torch_candidates import TorchCandidate
from rocmenv.jobs.init.trial import Candidate, Trial

HOW = "give the command that builds it, as in `rocmenv init -- make BACKEND=rocm`"

_ARCHS = re.compile(rf"(?<==){TARGET_ID}(?:[;, ]+{TARGET_ID})*(?![\w./-])")
_ASSIGNMENT = re.compile(r"(?s)([A-Za-z_]\w*)=(.*)")
_FOR_A_SHELL = re.compile(r"[;&|<>$`*?\n(]")


class _GivenCMake(CMakeCandidate):
    def after(self, trial: Trial) -> list[Candidate]:
        """The user's arguments stand, so all that can follow is the same build, captured."""
        return [each for each in super().after(trial) if not isinstance(each, CMakeCandidate)]


def archs_in(words: Sequence[str]) -> list[str]:
    return parse_archs(split_names(found for word in words for found in _ARCHS.findall(word)))


def candidate(words: Sequence[str], name: str, root: Path) -> Candidate:
    """One word may be a whole line for the shell. The archs that it names give way to the config's."""
    typed = " ".join(words)
    if (hidden := Secrets(os.environ, assigned_in(typed), public=str(root)).hidden(typed)) != typed:
        fix = "put the whole command in single quotes, with $NAME for the value"
        raise UserError("usage", f"the command holds a secret, and rocmenv.toml would too: {hidden}", fix)
    words = [_ARCHS.sub("{arch}", word) for word in words]
    line = words[0] if len(words) == 1 else " ".join(map(_quoted, words))
    try:
        plain = shlex.split(line) if len(words) > 1 or not _FOR_A_SHELL.search(line) else []
    except ValueError as error:
        raise UserError("usage", f"the command cannot be read: {error}", "check its quotes") from error
    env = {}
    while plain and (assigned := _ASSIGNMENT.fullmatch(plain[0])):
        env[assigned[1]], plain = assigned[2], plain[1:]
    program = os.path.basename(plain[0]) if plain else ""
    if (
        program == "cmake"
        and not env
        and {"--build", "--install", "--workflow", "-P", "-E"}.isdisjoint(plain)
    ):
        return _of_cmake(plain[1:], name, root)
    is_pythons = re.fullmatch(r"pip3?|uv|python[\d.]*", program)
    script = next(
        (word for word in plain if os.path.basename(word).startswith("setup") and word.endswith(".py")), None
    )
    if not script and "install" in plain and is_pythons:
        script = next((f"{word}/setup.py" for word in plain if (root / word / "setup.py").is_file()), None)
    is_torchs = script and (root / script).is_file() and b"torch" in (root / script).read_bytes()
    if script and is_torchs and is_pythons:
        return TorchCandidate(name, os.path.normpath(script), env)
    return (
        MakeCandidate(name, line, "")
        if program == "make"
        else Candidate({"name": name, "capture": line}, line)
    )


def _quoted(word: str) -> str:
    """A shell takes NAME=value for a variable only with no quote before the sign."""
    variable, value = assigned.groups() if (assigned := _ASSIGNMENT.fullmatch(word)) else ("", word)
    is_plain = shlex.quote(bare := value.replace("{arch}", "a").replace("{rocm}", "a")) == bare
    return (variable and f"{variable}=") + (value if is_plain else shlex.quote(value))


def _of_cmake(words: list[str], name: str, root: Path) -> Candidate:
    """A configure line. The build folder and the generator are rocmenv's own."""
    source, others, rest = ".", [], iter(words)
    for word in rest:
        if word[:2] in ("-S", "-B", "-G", "-D", "-U", "-C"):
            value = word[2:] or next(rest, "")
            source = value if word[:2] == "-S" else source
            others += [word[:2] + value] if word[:2] in ("-D", "-U", "-C") else []
        elif word in ("--preset", "--toolchain", "--install-prefix", "--log-level", "--graphviz"):
            others.append(f"{word}={next(rest, '')}")
        elif word.startswith("-"):
            others.append(word)
        elif word != "..":  # As typed in a build folder.
            source = word
    return _GivenCMake(name, Path(os.path.relpath(root / source, root)).as_posix(), {}, others=tuple(others))
