"""After each fault, the next entry gives a whole, correct overlay, and nothing ever sees part of one."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from rocmenv.nix.overlay.manifest import FORMAT
from tests.support import killing
from tests.support.overlays import snapshot
from tests.support.project import CHECKOUT, ROCMENV
from tests.support.sources import PROGRAM


class Entry:
    """Enters the project's shell by its real hook, without waiting for Nix each time."""

    def __init__(self, project):
        self.project = project
        inside = project.shell_env()
        self.overlay = Path(inside["ROCM_OVERLAY"])
        self.manifest = json.loads(Path(inside["ROCMENV_SHELL"]).read_text())["manifest"]
        self.whole = snapshot(self.overlay)
        self.command = ["bash", "-c", inside["shellHook"] + '\nprintf %s "${ROCM_PATH:-}"']

    def __call__(self, **options):
        return self.project.run(*self.command, **options).succeeded()

    def assert_recovers(self):
        if self.overlay.exists():
            assert snapshot(self.overlay) == self.whole
        assert self().stdout == str(self.overlay)
        assert snapshot(self.overlay) == self.whole
        assert (self.project.cache / "roots" / self.overlay.name).exists()
        assert not list(self.project.cache.glob("*/.staging-*"))


@pytest.fixture
def entry(flake):
    return Entry(flake)


@pytest.mark.parametrize("command", [pytest.param("rebuild-overlay", marks=pytest.mark.slow), "hook"])
def test_sigkill_before_every_kind_of_write(flake, entry, command):
    arguments = ["internal", "enter", entry.manifest] if command == "hook" else [command]
    shutil.rmtree(flake.cache)
    points = killing.points(flake.run(*killing.killed_at(0), *arguments).succeeded())
    assert len(points) >= 25
    for point in points:
        shutil.rmtree(flake.cache)
        assert flake.run(*killing.killed_at(point), *arguments).status == -signal.SIGKILL
        entry.assert_recovers()


def test_sigkill_of_the_whole_cold_hook_at_any_moment(flake, entry):
    shutil.rmtree(flake.cache)
    started = time.monotonic()
    entry()
    seconds = time.monotonic() - started
    for tenth in range(1, 11):
        shutil.rmtree(flake.cache)
        with flake.start(*entry.command, start_new_session=True) as hook:
            time.sleep(seconds * tenth / 10)
            os.killpg(hook.pid, signal.SIGKILL)
        entry.assert_recovers()


def test_sigkill_during_a_forced_rebuild_breaks_no_link(flake, entry):
    flake.rocmenv("rebuild-overlay").succeeded()
    for point in (100, 101, 500):
        assert flake.run(*killing.killed_at(point), "rebuild-overlay", "--force").status == -signal.SIGKILL
        assert entry.whole.items() <= snapshot(entry.overlay).items()
    flake.rocmenv("rebuild-overlay").succeeded()
    assert snapshot(entry.overlay) == entry.whole


def test_16_shells_at_once(flake, entry):
    shutil.rmtree(flake.cache)
    count = 'find "$ROCM_PATH" ! -type d | wc -l'
    shells = [flake.start("nix", "develop", ".#rocm-shell", "-c", "bash", "-c", count) for _ in range(16)]
    assert [int(shell.communicate(timeout=300)[0]) for shell in shells] == [len(entry.whole)] * 16
    assert list(entry.overlay.parent.iterdir()) == [entry.overlay]


def test_force_and_gc_while_a_build_uses_the_overlay(flake, entry):
    flake.write("a.hip", PROGRAM)
    loop = "echo ready; until [[ -e stop ]]; do hipcc --offload-arch=gfx1100 a.hip || exit 1; done"
    with flake.start("bash", "-c", f"{entry.command[2]}\n{loop}") as build:
        try:
            assert build.stdout.readline().endswith(b"ready\n")
            for _ in range(3):
                assert flake.rocmenv("rebuild-overlay", "--force", "--json").json["rebuilt"]
            flake.configure(components=["rocprim"])
            flake.rocmenv("rebuild-overlay").succeeded()
            assert {"path": str(entry.overlay), "reason": "a running program uses it"} in flake.rocmenv(
                "gc", "--json"
            ).json["kept"]
        finally:
            flake.write("stop", "")
        assert build.wait(timeout=120) == 0, build.stderr.read()
    flake.rocmenv("gc").succeeded()
    assert not entry.overlay.exists()
    assert not list((flake.cache / "roots").glob(f"{entry.overlay.name}*"))
    # The program's run paths name the store, so it outlives the overlay.
    assert flake.run("env", "-i", "./a.out").stdout == "hipErrorNoDevice\n"


@pytest.mark.parametrize("way", ["hook", "env", "direnv", "ours"])
def test_an_idle_shell_keeps_its_overlay(flake, entry, way, tmp_path):
    flake.write(
        ".envrc",
        (CHECKOUT / "templates/default/.envrc").read_text() if way == "ours" else "use flake .#rocm-shell\n",
    )
    enter = {
        "hook": entry.command[2],
        "env": f'eval "$({shlex.join(ROCMENV)} env)"',
        **dict.fromkeys(("direnv", "ours"), 'direnv allow; eval "$(direnv export bash)"'),
    }[way]
    options = {"stdin": subprocess.PIPE, "env": {"XDG_DATA_HOME": tmp_path / "data"}}
    with flake.start("bash", "-c", f"{enter}; echo; read", **options) as idle:
        idle.stdout.readline()
        flake.configure(components=["rocprim"])
        flake.rocmenv("rebuild-overlay").succeeded()
        flake.rocmenv("gc").succeeded()
        assert snapshot(entry.overlay) == entry.whole
    flake.rocmenv("gc").succeeded()
    assert not entry.overlay.exists()
    assert not list(flake.cache.glob("leases/*"))


def test_bad_sentinels(entry):
    path = entry.overlay / ".complete"
    good = path.read_text()
    foreign = good.replace(entry.overlay.name, "f" * 32)
    newer = good.replace(f": {FORMAT},", f": {FORMAT + 1},", 1)
    for bad in ("", good[:-1], good[: good.index("}") + 1], foreign, newer, "\0\n"):
        path.write_text(bad)
        (entry.overlay / "include/hip/hip_runtime.h").unlink()
        assert "repaired" in entry().stderr
        assert snapshot(entry.overlay) == entry.whole


def test_a_full_disk(flake, entry, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    hook, rebuild = shlex.join(entry.command), shlex.join([*ROCMENV, "rebuild-overlay"])
    script = f"""
        mount -t tmpfs -o size=256k,nr_inodes=100,mode=700 none {small}
        as_user="unshare --map-user=1000 --map-group=1000"
        echo "[$($as_user {hook})]"; $as_user {rebuild}; echo "status $?"; ls -A {small}/rocmenv/overlays
        mount -o remount,size=64m,nr_inodes=9999 {small}
        find "$($as_user {hook})" ! -type d | wc -l
    """
    run = flake.run("unshare", "-Urm", "bash", "-c", script, env={"XDG_CACHE_HOME": small})
    assert run.stdout.split("\n") == ["[]", "status 2", str(len(entry.whole)), ""], run.stderr
    assert run.stderr.count("No space left on device") == 2


def test_a_read_only_cache(flake, entry):
    flake.run("chmod", "-R", "a-w", flake.cache).succeeded()
    assert entry().stdout == str(entry.overlay)
    assert entry(cwd="..").stdout == str(entry.overlay)

    (flake.root / "locked").mkdir(mode=0o555)
    cold = entry(env={"XDG_CACHE_HOME": flake.root / "locked", "ROCM_PATH": "/opt/rocm"})
    assert cold.stdout == ""
    assert "Permission denied" in cold.stderr
    assert "XDG_CACHE_HOME" in cold.stderr


def test_a_cache_that_others_can_write_is_not_trusted(flake, entry):
    for folder in (flake.cache, entry.overlay.parent):
        folder.chmod(0o777)
        refused = entry()
        assert refused.stdout == ""
        assert "cache-untrusted" in refused.stderr
        folder.chmod(0o755)

    entry.overlay.chmod(0o775)
    (entry.overlay / "bin/make").write_text("planted")
    assert entry().stdout == str(entry.overlay)
    assert snapshot(entry.overlay) == entry.whole
    assert entry.overlay.stat().st_mode & 0o022 == 0


def test_a_moved_cache_is_aimed_at_its_new_place(flake, entry, tmp_path):
    flake.cache.parent.rename(tmp_path / "moved")
    overlay = Path(entry(env={"XDG_CACHE_HOME": tmp_path / "moved"}).stdout)
    assert overlay.is_relative_to(tmp_path / "moved")
    assert snapshot(overlay) == entry.whole


@pytest.mark.slow
def test_nix_collect_garbage(flake, entry, tmp_path):
    """In a store of its own, mounted over /nix, since a collection would disturb the other tests."""
    flake.rocmenv("env").succeeded()
    script = next((flake.cache / "shells").glob("*.json"))
    paths = json.loads(script.read_text())["store_paths"]
    flake.run("nix", "copy", "--no-check-sigs", "--to", tmp_path / "own", *paths).succeeded()
    shutil.rmtree(flake.cache)
    rocmenv = shlex.join(ROCMENV)
    flake.write(
        "steps.sh",
        f"""set -eo pipefail
        overlay=$({shlex.join(entry.command)})
        dangling() {{ find "$overlay" -xtype l | wc -l; }}
        nix-collect-garbage >&2; dangling
        rm "$XDG_CACHE_HOME"/rocmenv/roots/*
        nix-collect-garbage >&2; dangling
        {rocmenv} exec -- true; dangling
        {rocmenv} exec -- true
        nix-collect-garbage >&2; {rocmenv} exec -- cmake --version | sed -n '1s/ .*//p'
        rm flake.nix rocmenv.toml; {rocmenv} gc >&2
        nix-collect-garbage >&2; ls /nix/store | grep -c clr- || true
        """,
    )
    # Nix keeps whatever a process's environment names, so the other tests' processes are hidden too.
    mounted = (
        f"mount --bind {tmp_path}/own/nix /nix && exec unshare --map-user=1000 --map-group=1000 bash steps.sh"
    )
    run = flake.run("unshare", "-Urmpf", "--mount-proc", "bash", "-c", mounted).succeeded()
    rooted, unrooted, restored, tool, left = run.stdout.split()
    assert (rooted, restored, tool, left) == ("0", "0", "cmake", "0")
    assert int(unrooted) > 100
