"""Runs the project's own programs in a sandbox."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.project.sandbox import method
from rocmenv.project.sandbox.method import Method
from rocmenv.project.sandbox.sandbox import Sandbox
from rocmenv.project.sandbox.tree import Tree


def method_for(builder: Builder, tree: Tree) -> Method:
    if not builder.sandboxed:
        return method.NONE
    return method.choose(tree, builder.toolchain.env, builder.store.work.scratch)


@contextlib.contextmanager
def opened(
    builder: Builder, how: Method, tree: Tree, *key: object, outlives: bool = False
) -> Iterator[Sandbox]:
    """A new sandbox. One with the same `key` has the same paths."""
    with builder.store.work.own_folder("sandbox", tree.root, key) as folder:
        with cache.explained():
            sandbox = Sandbox(how, tree, folder, outlives=outlives)
        yield sandbox
        sandbox.close()


def run(
    builder: Builder,
    sandbox: Sandbox,
    argv: Sequence[str],
    cwd: Path,
    timeout: float,
    variables: Mapping[str, str],
    writable: Sequence[Path] = (),
) -> ToolResult:
    """`cwd` and the result's log have the project's own paths, and `argv` those of the sandbox."""
    inside = sandbox.inside(cwd)
    with builder.store.work.task_folder() as scratch:
        settings = {"PWD": inside, "XDG_CACHE_HOME": str(scratch / "cache"), **variables}
        before = sandbox.command(cwd, [scratch, *writable], builder.toolchain.env)
        # The folder may be one that only the sandbox has.
        start = Path(inside) if Path(inside).is_dir() else scratch
        made = builder.run([*before, *argv], start, timeout, scratch, "", **settings)
    made.log = sandbox.outside(made.log)
    made.refused = sandbox.refused_write(made.log, cwd)
    return made
