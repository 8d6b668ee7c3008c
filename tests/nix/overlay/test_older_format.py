"""An overlay of format 1, made by the release that had it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.overlays import snapshot
from tests.support.project import CHECKOUT, RELEASE
from tests.support.sources import PROGRAM


@pytest.fixture
def released(tmp_path):
    archive = subprocess.run(["git", "archive", "-o", tmp_path / "old.tar", RELEASE], cwd=CHECKOUT)
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {RELEASE}: run `git fetch --unshallow`")
    shutil.unpack_archive(tmp_path / "old.tar", tmp_path / "released", filter="tar")
    return tmp_path / "released"


def test_it_stays_whole_for_the_shell_that_uses_it(flake, source, released):
    flake.add_flake(released)
    old_env = flake.shell_env()
    old = Path(old_env["ROCM_OVERLAY"])
    whole = snapshot(old)
    assert whole[".complete"].startswith('{"format": 1,')

    # Today's rocmenv in a project that still pins that release: it verifies and repairs the old tree.
    (old / "bin/clang++").unlink()
    assert flake.rocmenv("rebuild-overlay").succeeded().stdout.startswith("repaired 1 path")
    assert snapshot(old) == whole

    # It also sees the two faults of that shell.
    doctor = flake.rocmenv("doctor", "--json", env=old_env)
    assert (sorted(doctor.codes), doctor.json["can_build"]) == (["cmake-root", "host-library"], False)
    assert all("nix flake update rocmenv" in finding["fix"] for finding in doctor.json["findings"])

    flake.add_flake(source)
    with flake.start("sleep", "600", env=old_env) as open_shell:
        try:
            rebuilt = flake.rocmenv("rebuild-overlay", "--json", env=old_env).succeeded()
            assert rebuilt.codes == ["shell-stale"]
            assert Path(rebuilt.json["overlay"]) != old
            assert "shell-stale" in flake.rocmenv("doctor", "--json", env=old_env).codes
            assert str(old) in [kept["path"] for kept in flake.rocmenv("gc", "--json").json["kept"]]
            assert snapshot(old) == whole
            flake.write("a.hip", PROGRAM)
            flake.run("hipcc", "--offload-arch=gfx1100", "a.hip", env=old_env).succeeded()
        finally:
            open_shell.kill()

    flake.rocmenv("gc").succeeded()
    assert list(flake.cache.glob("overlays/*")) == [Path(rebuilt.json["overlay"])]
    assert flake.run("env", "-i", "./a.out").stdout == "hipErrorNoDevice\n"
