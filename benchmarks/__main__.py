"""Runs the named benchmarks, or all, and exits 1 on a missed target. NAME=PATH gives one a real project."""

import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Figure


def main(arguments: list[str]) -> int:
    wanted = {name: path for name, _, path in (argument.partition("=") for argument in arguments)}
    names = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"harness"})
    if unknown := set(wanted) - set(names):
        print(f"no benchmark {', '.join(unknown)}; there are: {', '.join(names)}", file=sys.stderr)
        return 2
    missed = False
    for name in wanted or names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            project = [Path(wanted[name]).absolute()] if wanted.get(name) else []
            figures: list[Figure] = importlib.import_module(f"benchmarks.{name}").run(Path(folder), *project)
        for figure in figures:
            bounds = (("at most", figure.at_most), ("at least", figure.at_least))
            target = ", ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
            verdict = f" ({target}: {'met' if figure.met else 'MISSED'})" if target else ""
            print(f"  {figure.name}: {figure.value:.3g} {figure.unit}{verdict}  {figure.basis}".rstrip())
            missed |= not figure.met
    return int(missed)


sys.exit(main(sys.argv[1:]))
