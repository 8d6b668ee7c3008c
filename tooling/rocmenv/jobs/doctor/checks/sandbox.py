"""Says what keeps the project's builds from changing the user's files."""

import tempfile
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.cache import pruning
from rocmenv.findings.model import Finding, as_warnings
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.project.root import working_directory
from rocmenv.project.sandbox import method
from rocmenv.project.sandbox.tree import Tree


def _sandbox(context: Context) -> Outcome:
    tree = Tree.of(context.config.root if context.config else working_directory())
    with tempfile.TemporaryDirectory(prefix=cache.STAGING, dir=cache.folder(pruning.WORK)) as scratch:
        try:
            how = method.choose(tree, context.env, Path(scratch))
        except UserError as error:
            return Outcome("none", as_warnings([Finding.of(error)]))
    if how.name == "overlay":
        layers = [f"what a build writes in {folder} goes to the cache" for folder in (tree.top, *how.others)]
        return Outcome("bubblewrap's overlay", details=layers)
    return Outcome("a copy under Landlock", details=[f"no overlay, as {how.why_no_overlay}"])


CHECKS = [Check("sandbox", "environment", _sandbox, applies=lambda context: context.live)]
