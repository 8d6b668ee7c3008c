"""Reads compiler command lines, and takes out what fixes their arch, their install and their outputs."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.project.config import Target

_MOST_NESTED = 16
_MOST_WORDS = 1_000_000
LOCATING_OPTIONS = ("--rocm-path", "--hip-path", "--rocm-device-lib-path", "--hip-device-lib-path")
"""They say where ROCm is."""
_DROPPED = re.compile(
    r"-[cSE]|-M[MDGP]?|-MMD|-M[FTQJ].+|-Wp,-MM?D,.*|-fsyntax-only|-x(hip|cuda|c\+\+)|-o(?!bj|ffload|penmp).+|-v"
    r"|--?save-temps(=.*)?|-f(no-)?color-diagnostics|-fdiagnostics-(color|format)(=.*)?|-parallel-jobs=.*"
    r"|--(no-)?(offload-arch|cuda-gpu-arch|amdgpu-target)=.*|--(cuda|offload)-(host|device)-only|--genco"
    r"|--(no-)?(gpu-bundle-output|offload-new-driver)|--hip-link|-emit-llvm|-Winvalid-pch"
    # These write a file beside the object, which may be one of the user's.
    r"|-ftime-trace.*|-f(save-)?optimization-record.*|--?save-stats.*|-fproc-stat-report.*|-fcrash-diagnostics.*"
    rf"|({'|'.join(LOCATING_OPTIONS)})=.*|--config=.*/\.rocmenv/clang\.cfg"
)
_DROPPED_WITH_VALUE = {
    "-o",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "--offload-arch",
    "--serialize-diagnostics",
    "-serialize-diagnostics",
    "-dumpdir",
    "-gen-cdb-fragment-path",
}
_PASSES_ON = re.compile(r"-X\w[\w-]*|-mllvm")
SEARCH_OPTIONS = (
    "-internal-externc-isystem",
    "-internal-isystem",
    "-cxx-isystem",
    "-idirafter",
    "-isystem",
    "-iquote",
    "-I",
)


def of_target(target: Target, root: Path) -> list[str]:
    """Project folders go in as -I: under -isystem, clang would hide redefined macros."""
    folders = [f"-I{os.path.normpath(root / folder)}" for folder in target.include_dirs]
    return [*folders, *(f"-D{define}" for define in target.defines), *expand(target.flags, root)]


def split(command: str) -> list[str]:
    if os.name == "nt":  # There a backslash separates folders, and escapes only a quote.
        command = re.sub(r'\\(?!")', r"\\\\", command)
    return shlex.split(command)


def expand(words: Sequence[str], cwd: Path, depth: int = 0) -> list[str]:
    """`words` with each @file replaced by its content."""
    expanded: list[str] = []
    for word in words:
        if not word.startswith("@"):
            expanded.append(word)
            continue
        try:
            if depth == _MOST_NESTED or len(expanded) > _MOST_WORDS:
                raise ValueError("response files include each other too deeply")
            inner = split(os.fsdecode((cwd / word[1:]).read_bytes()).removeprefix("\ufeff"))
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise UserError(
                "target-invalid",
                f"cannot read the response file {word[1:]}: {why}",
                "configure the build again",
            ) from error
        expanded += expand(inner, cwd, depth + 1)
    return expanded


def for_clang(options: Iterable[str]) -> list[str]:
    """Options for the compiler proper, as the driver passes them on."""
    return [word for option in options for word in ("-Xclang", option)]


def takes_a_value(word: str) -> bool:
    """Whether the next word belongs to this option, of those whose value can look like another input."""
    return word in _DROPPED_WITH_VALUE or word in SEARCH_OPTIONS or bool(_PASSES_ON.fullmatch(word))


def portable(words: Sequence[str]) -> Iterator[str]:
    """The flags that stay when a compile is aimed at another arch."""
    rest = iter(words)
    for word in rest:
        if _PASSES_ON.fullmatch(word):
            value = next(rest, "")
            if value == "-include-pch":  # Made for one arch; the header itself is included too.
                next(rest, None)
                next(rest, None)
            else:
                yield from (word, value)
        elif word in _DROPPED_WITH_VALUE:
            next(rest, None)
        elif not _DROPPED.fullmatch(word):
            yield word


def for_any_compiler(words: Sequence[str]) -> Iterator[str]:
    """Those that say how to read a source. Of another compiler's other flags, clang may refuse some."""
    rest = iter(words)
    for word in rest:
        if word in (*SEARCH_OPTIONS, "-D", "-U", "-include", "-imacros"):
            yield from (word, next(rest, ""))
        elif takes_a_value(word):
            next(rest, None)
        elif word.startswith((*SEARCH_OPTIONS, "-D", "-U", "-std=", "-march=", "-mavx", "-msse", "-mfma")):
            yield word


def after_preprocessing(words: Sequence[str]) -> Iterator[str]:
    """Without those that only the preprocessor reads."""
    rest = iter(words)
    for word in rest:
        if word in (*SEARCH_OPTIONS, "-D", "-U"):
            next(rest, None)
        elif takes_a_value(word):
            yield from (word, next(rest, ""))
        elif not word.startswith((*SEARCH_OPTIONS, "-D", "-U")):
            yield word


def optimised_by_default(words: Sequence[str]) -> list[str]:
    """As hipcc does it."""
    return [*words] if any(word.startswith("-O") for word in words) else ["-O3", *words]


def is_relocatable(words: Sequence[str]) -> bool:
    return [word for word in words if word in ("-fgpu-rdc", "-fno-gpu-rdc")][-1:] == ["-fgpu-rdc"]


def values(words: Sequence[str], options: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each use of one of `options`, with its value, whether that is joined to it or the next word."""
    rest = iter(words)
    for word in rest:
        if option := next((option for option in options if word.startswith(option)), None):
            yield option, word.removeprefix(option) or next(rest, "")


def search_dirs(words: Sequence[str]) -> list[str]:
    return [folder for _, folder in values(words, SEARCH_OPTIONS)]


def with_paths(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option that names a folder to search or a file to include, with that; any other word with ""."""
    rest = iter(words)
    for word in rest:
        option = next((option for option in SEARCH_OPTIONS if word.startswith(option)), None)
        if _PASSES_ON.fullmatch(word):
            yield from (("", word), ("", next(rest, "")))
        elif option and word != "-I-":
            yield option, word.removeprefix(option) or next(rest, "")
        elif word in ("-include", "-imacros"):
            yield word, next(rest, "")
        else:
            yield "", word


def with_absolute_folders(words: Sequence[str], cwd: Path) -> list[str]:
    result = []
    for option, value in with_paths(words):
        if option in SEARCH_OPTIONS:
            result.append(option + _absolute(value, cwd))
        else:
            result += [option, value] if option else [value]
    return result


def _absolute(folder: str, cwd: Path) -> str:
    """Through a link, ".." leads elsewhere than the text says."""
    plain = os.path.normpath(cwd / folder)
    return (
        plain
        if ".." not in folder or os.path.realpath(plain) == os.path.realpath(cwd / folder)
        else str(cwd / folder)
    )


def named_files(words: Sequence[str], cwd: Path) -> list[str]:
    """Files that flags name, such as a profile or a config file, which the compiler reads unannounced."""
    names = (word.rpartition("=")[2] for word in words if not word.startswith(("-D", "-I")))
    named = [path for name in names if os.path.isfile(path := os.path.join(cwd, name))]
    configs = [os.path.join(cwd, name.removeprefix("=")) for _, name in values(words, ["--config"])]
    return named + with_included([path for path in configs if os.path.isfile(path)])


def with_included(configs: Sequence[str]) -> list[str]:
    """clang's config files, and those that they take in with @file or --config."""
    found = list(dict.fromkeys(configs))
    for config in found:
        with contextlib.suppress(OSError, ValueError):
            folder, text = os.path.dirname(config), os.fsdecode(Path(config).read_bytes())
            for word in shlex.split(text.replace("<CFGDIR>", folder), comments=True):
                name = re.sub(r"^@|^--config=", "", word)
                path = os.path.normpath(os.path.join(folder, name))
                if name != word and path not in found:
                    found.append(path)
    return found


def forced_includes(words: Sequence[str]) -> list[str]:
    """Names given to -include and -imacros, which are looked for in the working directory first."""
    plain = [word for word in words if word != "-Xclang"]
    found = (re.fullmatch(r"--?(?:include|imacros)=?(.*)", word) for word in plain)
    return [match[1] or "".join(plain[at + 1 : at + 2]) for at, match in enumerate(found) if match]
