"""Asks Nix for a project's shell, only as far as the last answer has gone out of date."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache, process
from rocmenv.base.errors import UserError
from rocmenv.nix import nix_cli
from rocmenv.nix.overlay import manifest, store
from rocmenv.nix.shell import inputs, record, script, source
from rocmenv.nix.shell.record import Record
from rocmenv.project import config


class User(NamedTuple):
    """Whoever is waiting for Nix."""

    tell: Callable[[str], None] = lambda _: None
    agrees: Callable[[str], bool] = lambda _: True


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    """Under the overlays' lock, whose holder clears away what killed writers left."""
    cache.folder("shells")
    with cache.explained(), cache.locked(cache.folder("overlays")):
        store.remove_leftovers()
        yield


def evaluated(flake: Path, user: User, *, again: bool = False) -> Record:
    """The shell as the files on disk define it. Nothing is built. `again` asks Nix whatever is recorded."""
    if not again and (known := record.current(flake)):
        return known
    settings = config.find()  # Its errors are clearer than those from Nix.
    watch = settings.watch if settings else []
    before = inputs.fingerprint(flake, watch)
    without_targets = inputs.fingerprint(flake, watch, with_targets=False)
    user.tell("evaluating the flake")
    try:
        found = Record(str(flake), before, watch, **source.describe(flake, watch, user.tell))
    except UserError as error:
        # Only Nix knows that its nixpkgs lacks a component, and only we know the line that names it.
        if settings and error.subject in (*settings.components, *settings.packages):
            raise config.placed(error, settings.path) from None
        raise
    if inputs.fingerprint(flake, watch) != before:  # Nix may have read either version.
        found = found._replace(fingerprint="")
    else:
        found = found._replace(without_targets=without_targets)
    last = record.read(record.file_of(flake))
    if last and last.derivation == found.derivation:
        found = found._replace(bash=last.bash, exported=last.exported, store_paths=last.store_paths)
    with contextlib.suppress(UserError), _writing():
        record.save(found)
    return found


def built(flake: Path, user: User, *, again: bool = False) -> Record:
    """The shell, with everything that it needs in the Nix store."""
    shell = evaluated(flake, user, again=again)
    if not shell.is_built() and not os.path.exists(shell.derivation):
        shell = evaluated(flake, user, again=True)
    if shell.is_built():
        return shell
    for name in ("shells", "overlays"):  # If one cannot be used, say so before the build.
        cache.folder(name)
    _confirm_source_builds(shell, user)
    environment = nix_cli.development_environment(shell.derivation, user.tell)
    text, variables = script.render(environment), script.variables(environment)
    mentioned = set(re.findall(re.escape(os.path.dirname(shell.derivation)) + r"/\w{32}-[\w+.?=-]+", text))
    shell = shell._replace(
        bash=script.bash(environment),
        exported=tuple(name for name, entry in variables.items() if entry["type"] == "exported"),
        store_paths=tuple(sorted(filter(os.path.exists, mentioned))),
    )
    with _writing():
        cache.write(shell.script, os.fsencode(text))
        record.save(shell)
    return shell


def _confirm_source_builds(shell: Record, user: User) -> None:
    building = nix_cli.would_build(shell.derivation)
    names = ", ".join(name for name, derivation in shell.derivations.items() if derivation in building)
    if names and not user.agrees(
        f"No binary cache has {names}: Nix will compile from source, which can take hours."
    ):
        raise UserError(
            "source-build",
            f"stopped before compiling {names} from source",
            "use the default rocmPackages of a nixpkgs that the binary cache has built, or run "
            "`rocmenv rebuild-overlay --yes`",
        )


def environment(
    shell: Record, user: User, holder: int | None = None, root: Path | None = None, cwd: Path | None = None
) -> dict[str, str]:
    """Our environment as it would be inside the shell. `gc` keeps its overlay for the process `holder`.

    `root` is the project whose shell it is, if not the one that we are in. Its hook runs in `cwd`.
    """
    env = {**os.environ, "_ROCMENV_HOLDER": str(holder or "")}
    if root:
        env["ROCMENV_ROOT"] = str(root)
    result = process.run(shell.command(["env", "-0"]), env=env, cwd=cwd, timeout=3600)
    if not result.ok:
        # The hook can only print. Its failure, met again here, has a code and a fix.
        store.ensure(manifest.load(Path(shell.description["manifest"])))
        raise UserError(
            "nix-failed",
            f"the shell's hook failed:\n{result.stderr.strip()}",
            "correct shellHook in flake.nix",
        )
    for line in result.stderr.splitlines():
        user.tell(line)
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0") if "=" in entry)
