"""`rocmenv explain` on 100 MB logs: an ordinary one, and those that are worst for a search."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from benchmarks.harness import CHECKOUT, Figure, measure

SIZE = 100_000_000
CAUSE = "src/mma.hip:3:10: fatal error: 'rccl/rccl.h' file not found\n"
SAMPLES = sorted((CHECKOUT / "tests/causes/logs/provoked").glob("*.log"))


def _ordinary(n: int) -> str:
    return (
        f"2026-07-05T10:11:12.{n % 10**7:07}Z [{n}/900000] Building HIP object src/k{n}.hip.o\n"
        f"/opt/rocm/llvm/bin/clang++ -D__HIP_PLATFORM_AMD__ -O3 --offload-arch=gfx1200 -c src/k{n}.hip\n"
    )


def _errors(n: int) -> str:
    return (
        f"\x1b[1msrc/k{n}.hip:{n}:9: \x1b[0;1;31merror: \x1b[0muse of undeclared identifier ‘x{n}’\r\n"
        f"src/k{n}.hip:{n}:9: warning: 'M{n}' macro redefined [-Wmacro-redefined]\r\n"
        f"src/k{n}.hip:1:10: fatal error: 'h{n}.h' file not found\r\n"
        f"src/k{n}.hip:{n}:5: error: invalid output constraint '=f' in asm\r\n"
    )


def _every_cause(n: int) -> str:
    return SAMPLES[n % len(SAMPLES)].read_text(encoding="utf-8")


def _one_line(n: int) -> str:
    return f"error: 'rocwmma/{n} In file included from /opt/rocm/a:1: static assertion failed '''' "


SHAPES: dict[str, tuple[Callable[[int], str], str]] = {
    "an ordinary build": (_ordinary, "utf-8"),
    "only errors and warnings": (_errors, "utf-8"),
    "every cause, over and over": (_every_cause, "utf-8"),
    "a single line": (_one_line, "utf-8"),
    "UTF-16": (_ordinary, "utf-16"),
}


def _blocks(part: Callable[[int], str]) -> Iterator[str]:
    return ("".join(map(part, range(start, start + 1000))) for start in count(0, 1000))


def run(folder: Path) -> list[Figure]:
    figures, log, answer = [], folder / "build.log", folder / "answer"
    for name, (part, encoding) in SHAPES.items():
        with log.open("w", encoding=encoding, newline="") as stream:
            blocks = _blocks(part)
            while stream.tell() < SIZE:
                stream.write(next(blocks))
            stream.write(CAUSE)
        script = 'exec rocmenv explain "$0" >"$1"'
        cost = measure(["sh", "-c", script, log, answer], folder)
        if "rccl" not in answer.read_text(encoding="utf-8"):
            raise RuntimeError(f"the cause at the end of {name} was missed")
        figures.append(Figure(f"explain 100 MB, {name}: time", cost.seconds, "s", at_most=10))
        figures.append(Figure(f"explain 100 MB, {name}: memory", cost.peak_mb, "MB", at_most=100))
    log.unlink()
    return figures
