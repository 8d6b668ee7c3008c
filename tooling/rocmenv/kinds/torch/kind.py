"""`torch_extension` targets: the GPU sources of a setup.py, translated to HIP and built with its flags."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.cache import identity
from rocmenv.building.work import PlannedCell
from rocmenv.findings.model import Finding
from rocmenv.kinds import cells
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.kinds.torch import own_flags, setup_script, translation
from rocmenv.kinds.torch.child.messages import Extensions
from rocmenv.kinds.torch.python import NoSources, Python
from rocmenv.kinds.torch.translation import Mirror
from rocmenv.project import flags, globs
from rocmenv.project.config import Target
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original


@dataclass
class TorchListing(Listing):
    script: Path = field(kw_only=True)
    setup: Extensions | None = None
    mirror: Mirror | None = None

    @property
    def folder(self) -> Path:
        return self.script.parent

    def places_of(self, file: Path) -> set[str]:
        names = Listing.places_of(self, file)
        return names | {
            str(self.mirror.place_of(Path(n))) for n in names if self.mirror and self.mirror.has(Path(n))
        }

    def of_host_file(self, file: Path) -> Self:
        """It is skipped: only the flags for hipcc have been read."""
        listed = (name for names in self.setup["sources"].values() for name in names) if self.setup else ()
        is_listed = any(os.path.realpath(original(name)) == os.path.realpath(file) for name in listed)
        why = "the C++ files of a PyTorch extension are not compiled" if is_listed else None
        return replace(self, gpu=[], left_out=[], problems=[], skipped=why)


class TorchExtension(Kind):
    noun = "PyTorch extension"
    python_packages = ("torch", "numpy", "setuptools", "wheel")

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        listing = TorchListing(target, arch, context, context.view, script=_script(target, context))
        try:
            python, script = Python(context.builder, context.timeout(target)), listing.script
            settings = target.model_dump_json()
            answer = context.once(
                settings, lambda: setup_script.ask(python, context, script, arch, target.env)
            )
            if not answer.holds_for(arch):
                answer = setup_script.ask(python, context, script, arch, target.env)
            listing.view, listing.variables = answer.view, answer.reply["variables"] if answer.reply else {}
            setup = listing.setup = setup_script.extensions(python, answer, script)
            key = (settings, answer.arch, "translated")
            listing.gpu, listing.mirror = context.once(key, lambda: _translated(listing, python, setup))
        except NoSources as why:
            listing.problems, listing.skipped = [why.problem] if why.problem else [], why.skipped
            listing.is_complete = False
        return listing

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        planned = cells.of_compiles(listings)
        for listing, cell in zip(listings, planned, strict=True):
            assert isinstance(listing, TorchListing) and listing.setup
            cell.conclude = own_flags.Blame(listing.script, listing.setup, cell.conclude)
        return planned


def _script(target: Target, context: Context) -> Path:
    given = target.torch_extension or "."
    path = Path(os.path.normpath(context.root / given))
    is_script = path.suffix == ".py" and not path.is_dir()
    script = path if is_script else path / "setup.py"
    if not context.view.place(script).is_file():
        message = f'there is no file "{given}"' if is_script else f'"{given}" has no setup.py'
        fix = "name the folder that has setup.py, or the Python file that builds the extension"
        raise UserError("target-invalid", message, fix, subject=given)
    return script


def _translated(listing: TorchListing, python: Python, setup: Extensions) -> tuple[list[Compile], Mirror]:
    target, view, root = listing.target, listing.view, listing.root
    home, top = view.place(listing.script.parent), view.place(listing.context.tree.top)
    rocm = f"-I{python.builder.toolchain.root / 'include'}"  # The compiler has it as a system folder.
    found = []
    with cache.explained():
        mirror = Mirror(python, setup, view, top if home.is_relative_to(top) else home, home)
        for_torch = [] if setup["is_rocm"] else [f"-I{translation.torch_headers(python, setup['torch'])}"]
        for group in setup["groups"]:
            given = flags.portable([*group["flags"], *flags.of_target(target, root)])
            words = flags.optimised_by_default([view.word(word) for word in given if word != rocm])
            paths = [view.place(Path(name)) for name in group["sources"]]
            paths = [path for path in paths if not globs.is_excluded(root, path, target.exclude)]
            _require_present(paths, mirror, listing.script)
            searched = list(
                filter(mirror.owns, (_absolute(home, folder) for folder in flags.search_dirs(words)))
            )
            forced = [
                _absolute(folder, name)
                for name in flags.forced_includes(words)
                for folder in (home, *searched)
            ]
            mirror.add([*paths, *forced], searched)
            words = [*for_torch, *_aimed_at(mirror, home, words), *_beside_torch(python, setup)]
            for path in paths:
                # An #include that a macro writes finds its file in the project.
                fallback = [f"-idirafter{folder}" for folder in dict.fromkeys([path.parent, *searched])]
                named = path if os.path.exists(original(str(path))) or not mirror.is_generated(path) else None
                found.append(Compile(mirror.place_of(path), (*words, *fallback), home, named))
        if not found:
            message = f'exclude leaves "{target.name}" no file'
            raise UserError("target-invalid", message, "narrow it", subject=target.name)
        mirror.write()
    python.builder.forget_files()
    return found, mirror


def _beside_torch(python: Python, setup: Extensions) -> Iterator[str]:
    """What the host's compiler would find by itself. The shell's does not search /usr/include."""
    if setup["pybind11"]:
        yield f"-idirafter{setup['pybind11']}"
    if setup["python_config"]:
        config = Path(setup["python_config"])
        folder = python.builder.store.work.shared_folder(identity.digest("python", config))
        (folder / config.parent.name).mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            (folder / config.parent.name / config.name).symlink_to(config)
        yield f"-idirafter{folder}"


def _absolute(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def _aimed_at(mirror: Mirror, home: Path, words: Sequence[str]) -> Iterator[str]:
    """`words`, with the project's include folders and forced includes replaced by their translations."""
    for option, value in flags.with_paths(words):
        path = _absolute(home, value)
        if option in flags.SEARCH_OPTIONS:
            yield f"{option}{mirror.place_of(path) if mirror.owns(path) else path}"
        elif option:
            yield from (option, str(mirror.place_of(path)) if mirror.has(path) else value)
        else:
            yield value


def _require_present(paths: list[Path], mirror: Mirror, script: Path) -> None:
    for path in paths:
        if mirror.has(path):
            continue
        if path.is_file():
            problem, fix = "is outside the project", "move rocmenv.toml to a folder above it, or exclude it"
        else:
            problem, fix = "does not exist", "correct the name, or fetch the submodule that has it"
        message = f"{script.name} names {shown(original(str(path)))}, which {problem}"
        raise NoSources(Finding(code="target-invalid", message=message, file=shown(script), fix=fix))
