"""The answer to "what does this target compile?", for one arch."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from rocmenv.base.errors import UserError
from rocmenv.building.cache.path_map import PathMap
from rocmenv.building.includes import Reach
from rocmenv.building.unit import Unit
from rocmenv.findings.model import Finding
from rocmenv.kinds.context import Context
from rocmenv.project import flags
from rocmenv.project.compile_commands import Entry
from rocmenv.project.config import Target
from rocmenv.project.file_types import kind_of
from rocmenv.project.sandbox import view as views
from rocmenv.project.sandbox.view import View


class Compile(NamedTuple):
    """Its paths are those of a view."""

    source: Path
    flags: tuple[str, ...]
    cwd: Path
    original: Path | None = None
    """The file that `source` is a translation of, with the same lines."""
    is_header: bool = False

    @classmethod
    def of(cls, entry: Entry, extra: Sequence[str], view: View) -> "Compile":
        """A recorded compile with the flags `extra`, without its arch, and aimed at `view`."""
        words = list(flags.portable([*entry.words, *extra]))
        if "hipcc" in entry.compiler:
            words = flags.optimised_by_default(words)
        return cls(view.place(entry.source), tuple(map(view.word, words)), view.place(entry.cwd))

    @property
    def file(self) -> Path:
        """As the user knows it. A generated one need not exist in the project."""
        return Path(views.original(str(self.original or self.source)))


@dataclass
class Listing:
    target: Target
    arch: str
    context: Context
    view: View
    gpu: list[Compile] = field(default_factory=list)
    host: list[Compile] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)
    is_complete: bool = True
    """False if the build stopped, and so may have more."""
    skipped: str | None = None
    """What this machine lacks to list them, such as torch."""
    invalid: UserError | None = None
    """What is wrong with the target itself."""
    unlisted: list[Path] = field(default_factory=list)
    """Sources that the build compiles in a way that cannot be followed."""
    kernels: list[str] = field(default_factory=list)
    """For a kind that lists kernel by kernel, as "file:name"."""
    kernels_beside: list[str] = field(default_factory=list)
    """The others in their files."""
    doubt: str | None = None
    """Why it may not be this revision's own."""
    variables: dict[str, str] = field(default_factory=dict)
    """Those of the environment that the build is known to have read, with its defaults for them."""
    left_out: list[Compile] | None = None
    """Those that `only` has taken from `gpu`."""
    links: bool = True
    """False to leave relocatable code as bitcode, which spares the other files and shows no kernels."""

    noun: ClassVar[str] = "HIP compile"

    @property
    def folder(self) -> Path:
        """The one in the project that its build is of."""
        return self.context.root

    @property
    def root(self) -> Path:
        return self.view.place(self.context.root)

    def unit(self, each: Compile) -> Unit:
        """The device pass."""
        work = self.context.builder.store.work.folder
        top = self.view.place(self.context.tree.top)
        path_map = PathMap.of(top, work, [str(each.source), str(each.cwd), *each.flags])
        timeout = self.context.timeout(self.target)
        return Unit(
            each.source, each.flags, each.cwd, self.arch, timeout, path_map, each.is_header, each.original
        )

    def reach(self, each: Compile) -> Reach:
        """The files that it may read."""
        return self.context.compiler.includes.reach(self.unit(each))

    def reads(self, each: Compile) -> set[str]:
        """The files that it does read, in either pass. This asks the compiler."""
        unit, compiler = self.unit(each), self.context.compiler
        return {path for side in (unit, unit._replace(arch=None)) for path in compiler.headers(side).present}

    def lacks(self, each: Compile) -> list[str]:
        """The headers that it includes and does not find."""
        return self.context.compiler.headers(self.unit(each)).absent

    def fingerprint(self, each: Compile) -> str | None:
        """Equal for two compiles, of any revision, only if they give the same. None if that is unknown."""
        return self.context.compiler.fingerprint(self.unit(each))

    def places_of(self, file: Path) -> set[str]:
        """The names under which a compile may read the user's `file`."""
        return {self.view.word(name) for name in (os.path.normpath(file), os.path.realpath(file))}

    def only(self, is_kept: Callable[[Compile], bool]) -> Self:
        kept = {each: is_kept(each) for each in self.gpu}
        left_out = [*(self.left_out or ()), *(each for each in kept if not kept[each])]
        return replace(self, gpu=[each for each in kept if kept[each]], left_out=left_out)

    def reaching(self, file: Path) -> Self:
        """With the compiles of `file`, or else those that may read it."""
        names, is_source = self.places_of(file), kind_of(str(file)) == "source"

        def reads_it(each: Compile) -> bool:
            reach = self.reach(each)
            return not names.isdisjoint(reach.paths) or not (is_source or reach.is_whole)

        # A source that the build compiles by itself is seldom included too.
        named = self.only(lambda each: _is_of(each, file))
        return (
            named if named.gpu and is_source else self.only(lambda each: _is_of(each, file) or reads_it(each))
        )

    def within(self, path: Path) -> Self:
        """With every compile that may read the file `path`, or a file in that folder."""
        inside = tuple(os.path.join(name, "") for name in self.places_of(path))

        def reads_one(each: Compile) -> bool:
            reach = self.reach(each)
            there = (name for name in reach.paths if os.path.join(name, "").startswith(inside))
            return each.file.is_relative_to(path) or not reach.is_whole or any(map(os.path.isfile, there))

        return self.only(reads_one)

    def of_host_file(self, file: Path) -> Self:
        """With the compiles of `file` as plain C++, to be built as HIP with the flags that suit clang."""
        extra = flags.of_target(self.target, self.root)
        named = [
            each._replace(
                flags=tuple(flags.optimised_by_default([*flags.for_any_compiler(each.flags), *extra]))
            )
            for each in self.host
            if _is_of(each, file)
        ]
        return replace(
            self, gpu=named, left_out=[], problems=self.problems if named else [], skipped=None, unlisted=[]
        )


def _is_of(each: Compile, file: Path) -> bool:
    return os.path.realpath(each.file) == os.path.realpath(file)
