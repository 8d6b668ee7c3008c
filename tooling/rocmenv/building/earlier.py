"""An earlier revision beside the working tree, and which compiles of each the other does not have."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.cache import identity
from rocmenv.building.matrix import Matrix, Row
from rocmenv.building.targets.order import Keeps
from rocmenv.project import config as config_file
from rocmenv.project import revisions
from rocmenv.project.config import Target
from rocmenv.project.revisions import Revision
from rocmenv.project.root import CONFIG_NAME

Compiles = set[tuple[str, str | None]]
"""Each an arch and a fingerprint."""
# They say how the code is judged or run, and not what is built.
_NO_PART_OF_THE_BUILD = {"allow_empty", "expect", "run", "timeout", "archs"}


class Earlier:
    def __init__(self, revision: Revision, project: Path, top: Path) -> None:
        """`top` holds the revision's files."""
        self.revision, self.project, self.top = revision, project, top
        self.root = top / project.relative_to(revision.top)
        self.root.mkdir(parents=True, exist_ok=True)
        self.changes = revisions.changes(revision, top)
        self.config = None
        with contextlib.suppress(UserError):  # It had none, or a broken one: today's will do.
            self.config = config_file.load(self.root / CONFIG_NAME)

    def target(self, today: Target) -> Target:
        """As that revision built it, and as it is judged today."""
        then = next((t for t in self.config.targets if t.name == today.name), today) if self.config else today
        return then.model_copy(update={key: getattr(today, key) for key in _NO_PART_OF_THE_BUILD})

    def row(self, today: Row) -> Row:
        return Row(self.target(today.target), today.archs, exported_from=self.project)

    def counterpart(self, narrowed: Row, seen: Compiles) -> Row:
        """What of the revision may differ from today, once the row that `narrowed` gave is planned."""
        row = self.row(narrowed)
        if narrowed.keeps:
            return row._replace(keeps=noting(set(), unless_in=seen))
        return row._replace(only=None if narrowed.only is None else self.changed_in(self.top))

    def changed_in(self, top: Path) -> frozenset[Path]:
        return frozenset(top / name for name in self.changes.files)

    def compiles(self, matrix: Matrix, today: Row) -> Compiles:
        """Those that the revision has for this target. Nothing is compiled."""
        row, builder = self.row(today), matrix.builder
        key = identity.digest(
            "compiles", builder.identity.digest, self.top, self.root, row.target.model_dump(), row.archs
        )
        # These depend on what lies outside the revision too.
        can_be_kept = (
            row.target.kind not in ("compile_commands", "torch_extension") and not row.target.prepare
        )
        if can_be_kept and (known := builder.store.recall(key)):
            return {(arch, fingerprint) for arch, fingerprint in known}
        found: Compiles = set()
        matrix.survey(self.root, row._replace(keeps=noting(found, keep=False)))
        if can_be_kept and {arch for arch, _ in found} == set(row.archs):
            builder.store.remember(key, list(found))
        return found

    def narrowed(self, matrix: Matrix, today: Row, seen: Compiles, same_rocm: bool = True) -> Row | None:
        """`today`, with only what may differ from the revision, if anything. `seen` gets its compiles."""
        target = today.target
        is_same_build = same_rocm and self.target(target) == target
        if target.kind == "command":
            return None if is_same_build and not self.changes.files else today
        if target.kind == "triton":
            return today._replace(only=self.changed_in(self.revision.top)) if is_same_build else today
        return today._replace(keeps=noting(seen, unless_in=self.compiles(matrix, today)))


def noting(seen: Compiles, *, unless_in: Compiles | None = None, keep: bool = True) -> Keeps:
    def keeps(arch: str, fingerprint: str | None) -> bool:
        seen.add((arch, fingerprint))
        return keep and (fingerprint is None or (arch, fingerprint) not in (unless_in or ()))

    return keeps


@contextlib.contextmanager
def opened(matrix: Matrix, revision: Revision, project: Path) -> Iterator[Earlier]:
    """Its files are kept in the cache. One run at a time uses them, as its commands write there."""
    builder = matrix.builder
    checked_out: Sequence[str] = sorted(revisions.submodules(revision.top, revision.commit))
    with cache.explained():
        folder = builder.store.build_folder(identity.digest("revision", revision.commit, checked_out))
    with cache.locked(folder):
        if not (folder / "tree").is_dir():
            with cache.explained(), builder.store.task_folder() as scratch:
                revisions.export(revision, scratch / "tree", scratch)
                (scratch / "tree").rename(folder / "tree")
            builder.forget_files()
        yield Earlier(revision, project, folder / "tree")
