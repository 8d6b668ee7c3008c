"""record.py LOG PROGRAM ARGS...: stands in for a compiler while a build is captured.

It notes each compile in the folder LOG, and writes a placeholder where the compiler would have written.
What the build must get a true answer to, such as a configure test, goes to the real PROGRAM.
It starts for every compile, so it imports little, and nothing of rocmenv's.
"""

from __future__ import annotations

import errno
import json
import os
import re
import shlex
import sys

TYPE_CHECKING = False  # Importing typing would take as long as all the rest.
if TYPE_CHECKING:
    from .messages import Call

# If the build runs a program that was only pretended, it makes the first, and is run again with the second.
NEEDS_PROGRAMS, REAL_PROGRAMS = "needs-programs", "real-programs"
SOURCE = re.compile(r"[^-].*\.(hip|cu|cpp|cc|cxx|c\+\+|c|C|S|s)")
QUESTION = re.compile(r"-E|-MM?|-###|-fsyntax-only|--?(version|help)|--?print-.*|-dump.*|-")
CONFIGURE_TEST = re.compile(r"CMakeTmp|CMakeScratch|CompilerId|CompilerABI|meson-private|conftest")
TAKES_A_VALUE = ("-o", "-MF", "-MT", "-MQ", "-include", "-imacros", "-x", "-Xclang", "-Xlinker")
# An empty linker script, which a real linker accepts in place of an object.
EMPTY_OBJECT = "/* placeholder */\n"
GPU_FLAG = re.compile(r"-xhip|hip|--offload-arch.*|--genco")
# A header of the project's own may bring the GPU code in.
HIP_TEXT = re.compile(rb'(?i)hip|__global__|__device__|<<<|#\s*include\s*"')
INCLUDE = re.compile(rb'#[ \t]*include[ \t]*[<"]([^>"\n]+)')
SEARCHES, INSTALLED = ("-I", "-isystem", "-iquote"), ("/usr/", "/nix/", "/opt/")


def expanded(words: list[str], depth: int = 0) -> list[str]:
    """Response files are often temporary, so they are read now."""
    result = []
    for word in words:
        if word.startswith("@") and depth < 16 and os.path.isfile(word[1:]):
            with open(word[1:], encoding="utf-8", errors="surrogateescape") as file:
                result += expanded(shlex.split(file.read()), depth + 1)
        else:
            result.append(word)
    return result


def value_of(option: str, words: list[str]) -> str | None:
    for index, word in enumerate(words):
        if word == option:
            return "".join(words[index + 1 : index + 2])
        if word.startswith(option) and not word.startswith(("-offload", "-obj", "-openmp")):
            return word[len(option) :]
    return None


def write(path: str, text: str, mode: int = 0o644) -> None:
    """A build that links straight to where it installs is not stopped by its sandbox."""
    if path.startswith("/dev/") or path == "-":
        return
    try:
        if os.path.islink(path):  # As a linker does. In a copy of the project, it leads to the user's file.
            os.unlink(path)
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        os.chmod(path, mode)
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES):
            sys.exit(f"error: unable to open output file '{path}': '{error.strerror}'")


def pretend(log: str, words: list[str], sources: list[str], for_gpu: bool) -> None:
    output = value_of("-o", words)
    if not {"-c", "-S", "--genco", "-shared"} & set(words):
        # If the build runs this, it is a generator, and the capture must be made again with real programs.
        marker = shlex.quote(os.path.join(log, NEEDS_PROGRAMS))
        script = f": >{marker}\nexit 1"
        # In that second capture, only what needs the GPU is still pretended. A goal may end by running it.
        if for_gpu and os.path.exists(os.path.join(log, REAL_PROGRAMS)):
            script = "exit 0"
        write(output or "a.out", f"#!/bin/sh\n{script}\n", 0o755)
        return
    outputs = [output] if output else [os.path.splitext(os.path.basename(name))[0] + ".o" for name in sources]
    for name in outputs:
        write(name, EMPTY_OBJECT)
    if outputs and {"-MD", "-MMD"} & set(words):
        rule = f"{value_of('-MT', words) or outputs[0]}: {' '.join(sources)}\n"
        write(value_of("-MF", words) or os.path.splitext(outputs[0])[0] + ".d", rule)


def list_dependencies(argv: list[str], words: list[str], sources: list[str]) -> None:
    """A source that fails here must still come to its compile, where its error is judged for each arch."""
    if os.spawnv(os.P_WAIT, argv[0], argv) != 0:
        stem = os.path.splitext(os.path.basename(sources[0]))[0]
        rule = f"{value_of('-MT', words) or stem + '.o'}: {' '.join(sources)}\n"
        if output := value_of("-MF", words) or value_of("-o", words):
            write(output, rule)
        else:
            sys.stdout.write(rule)


def uses_hip(source: str) -> bool:
    """A build may give hipcc all its C++, a generator's too."""
    try:
        with open(source, "rb") as file:
            return source.endswith((".hip", ".cu")) or bool(HIP_TEXT.search(file.read()))
    except OSError:
        return True


def written_headers(sources: list[str], words: list[str], since: float) -> list[str]:
    """Those that the sources may include, and that this build has written."""
    pairs = list(zip(["", *words], words, strict=False))
    folders = [
        word.removeprefix("-I") for before, word in pairs if before in SEARCHES or word.startswith("-I")
    ]
    pending = [*sources, *(word for before, word in pairs if before == "-include")]
    seen = set(pending)
    while pending:
        path = pending.pop()
        if os.path.isfile(path):
            with open(path, "rb") as file:
                names = map(os.fsdecode, INCLUDE.findall(file.read()))
            near = [os.path.dirname(path), *(each for each in folders if not each.startswith(INSTALLED))]
            new = {os.path.normpath(os.path.join(folder, name)) for name in names for folder in near} - seen
            seen |= new
            pending += new
    return sorted(p for p in seen - {*sources} if os.path.isfile(p) and os.stat(p).st_ctime >= since)


def from_the_environment(program: str) -> list[str]:
    """The flags that the compiler would take from there."""
    words = (
        shlex.split(os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", ""))
        if "hipcc" in os.path.basename(program)
        else []
    )
    for name, option in (("CPATH", "-I"), ("CPLUS_INCLUDE_PATH", "-isystem")):
        words += [option + folder for folder in os.environ.get(name, "").split(os.pathsep) if folder]
    return words


def note(log: str, argv: list[str], sources: list[str], for_gpu: bool) -> None:
    """With a copy of each GPU source and generated header, since a build may delete or overwrite those."""
    stem = os.path.join(log, f"{os.getpid()}-{os.urandom(4).hex()}")
    argv = argv + from_the_environment(argv[0])
    started, copies = os.stat(os.path.join(log, os.pardir, "rocm")).st_ctime, {}
    for index, name in enumerate([*sources, *written_headers(sources, argv, started)] if for_gpu else ()):
        if os.path.isfile(name):
            copies[name] = f"{stem}.{index}"
            with open(name, "rb") as source, open(f"{stem}.{index}", "wb") as copy:
                copy.write(source.read())
    call: Call = {"directory": os.getcwd(), "arguments": argv, "sources": sources, "copies": copies}
    write(f"{stem}.json", json.dumps(call))


def main() -> None:
    log, program, *given = sys.argv[1:]
    words = expanded(given)
    plain = [word for before, word in zip(["", *words], words, strict=False) if before not in TAKES_A_VALUE]
    sources = [word for word in plain if SOURCE.fullmatch(word)]
    is_test = bool(CONFIGURE_TEST.search(" ".join([os.getcwd(), *sources])))
    is_test = is_test or any(os.path.abspath(name).startswith(os.environ["TMPDIR"]) for name in sources)
    for_gpu = "hipcc" in os.path.basename(program) or any(map(GPU_FLAG.fullmatch, words))
    for_gpu = for_gpu or any(name.endswith((".hip", ".cu")) for name in sources)
    if for_gpu and sources and not is_test and {"-M", "-MM"} & set(plain):
        list_dependencies([program, *given], words, sources)
        return
    if is_test or any(map(QUESTION.fullmatch, plain)) or not (sources or value_of("-o", words)):
        os.execv(program, [program, *given])

    if sources:
        note(log, [program, *words], sources, for_gpu)
    if os.path.exists(os.path.join(log, REAL_PROGRAMS)) and not (for_gpu and any(map(uses_hip, sources))):
        if "-c" in words:
            os.execv(program, [program, *given])
        # A link that needs the GPU code fails, and is of no program that the build runs.
        if os.spawnv(os.P_WAIT, program, [program, *given]) == 0:
            return
    pretend(log, words, sources, for_gpu)


if __name__ == "__main__":
    main()
