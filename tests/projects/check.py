"""./dev projects FOLDER [NAME]...: adopts each project of projects.toml that is cloned in FOLDER."""

import hashlib
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.support.project import CHECKOUT, Project

PROJECTS = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
WRITTEN = {"flake.nix", "flake.lock", "rocmenv.toml", ".envrc", ".git/index"}
# Lists every target for every arch, compiles nothing, and prints the sources that are left.
GAPS = """
from rocmenv.building import build_run
from rocmenv.kinds.account import Account
from rocmenv.kinds.planner import Planner
from rocmenv.nix.shell.resolve import User
from rocmenv.project import config
from rocmenv.project.sandbox.tree import Tree
from rocmenv.toolchain import choice

def gaps(run):
    planner = Planner(run, Tree.of(own.root), own.exclude)
    listings = [each for target in own.targets for each in planner.listings(target, own.archs)]
    stopped = [each.target.name for each in listings if not each.is_complete or each.unlisted]
    return [*stopped, *Account(planner, own, own.archs).gaps()]

own = config.find()
print(*build_run.use(choice.choose(None, User()), build_run.Options(), gaps), end="")
"""


def checksums(root):
    """Of every file, ignored or not. git may gain objects, as Nix and init tell it of the new files."""
    paths = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: hashlib.sha256(path.read_bytes()).digest()
        for name, path in paths.items()
        if name not in WRITTEN and not name.startswith(".git/objects/")
    }


def check(clone, expected, scratch):
    root = shutil.copytree(clone, scratch / clone.name, symlinks=True)
    project = Project(root, os.environ | {"XDG_CACHE_HOME": str(scratch / "cache")})
    if project.run("git", "rev-parse", "HEAD").stdout.strip() != expected["commit"]:
        print(f"{clone.name}: note that it is not at {expected['commit']}")
    before = checksums(root)
    source = f"git+file://{CHECKOUT}"
    report = (
        project.rocmenv("init", "--arch", "gfx942,gfx1100", "--from", source, "--patch", "--json")
        .succeeded()
        .json
    )
    targets = tomllib.loads((root / "rocmenv.toml").read_text()).get("target", [])
    assert len(targets) == len(expected["kinds"]), (targets, report["tried"])
    assert all(kind in target for kind, target in zip(expected["kinds"], targets, strict=True)), targets
    if "rocwmma" in report["components"]:  # Debian's is incomplete.
        with open(root / "rocmenv.toml", "a") as config:
            config.write(f'\n[overrides]\nrocwmma = "{os.environ.get("ROCMENV_TEST_ROCWMMA")}"\n')
    project.develop("rocmenv doctor && rocmenv rebuild-overlay").succeeded()
    smoke = project.develop(f"rocmenv smoke --json {expected['file']}").json
    errors = [each["code"] for each in smoke["findings"] if each["severity"] == "error"]
    assert (errors, smoke["project_code"]) == (expected.get("faults", []), True), smoke["findings"]
    gaps = project.run(
        "nix",
        "develop",
        ".#rocm-shell",
        "-c",
        sys.executable,
        "-c",
        GAPS,
        env={"PYTHONPATH": CHECKOUT / "tooling"},
    )
    assert gaps.succeeded().stdout == "", f"not checked: {gaps.stdout}"
    after = checksums(root)
    assert after == before, [name for name in after | before if after.get(name) != before.get(name)]


def main(folder, *names):
    failures = 0
    for name in names or PROJECTS:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(Path(folder, name), PROJECTS[name], Path(scratch))
                print(f"{name}: ok", flush=True)
            except (AssertionError, OSError) as error:
                failures += 1
                print(f"{name}: FAILED: {error}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
