import json
import os
import shutil
import subprocess
import time

import pytest

from rocmenv.jobs.gc import collect
from rocmenv.nix.overlay import store
from tests.support.overlays import fill, make_manifest, snapshot


@pytest.fixture
def overlays(folder):
    """The project's old overlay, and its current one."""
    return [store.ensure(make_manifest(folder, {"a": {"lib/a": ""}}, key * 32)).overlay for key in "ab"]


def test_only_the_unused_overlay_goes_and_a_dry_run_says_so(folder, overlays):
    old, current = overlays
    planned = collect(dry_run=True, all_results=False)
    assert old.exists()
    report = collect(dry_run=False, all_results=False)
    assert [entry.path for entry in report.removed] == [entry.path for entry in planned.removed] == [str(old)]
    assert report.freed_bytes == planned.freed_bytes > 0
    assert list(old.parent.iterdir()) == [current]
    assert (folder / old.name / "a/lib/a").exists()


def test_a_deleted_project_frees_its_overlay(folder, overlays):
    (folder / "rocmenv.toml").unlink()
    collect(dry_run=False, all_results=False)
    assert not any(overlay.exists() for overlay in overlays)


def test_a_running_program_keeps_its_overlay(overlays):
    command = ["/bin/sh", "-c", "echo started; read -r line"]
    env = {"ROCM_PATH": str(overlays[0])}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as program:
        # Popen returns during the exec, when /proc can still show an empty environment.
        assert program.stdout.readline() == b"started\n"
        collect(dry_run=False, all_results=False)
        assert overlays[0].exists()
    collect(dry_run=False, all_results=False)
    assert not overlays[0].exists()


def test_what_rocmenv_did_not_make_is_left_and_links_are_not_followed(folder, overlays):
    cache, old = folder / "cache/rocmenv", overlays[0]
    outside = shutil.copytree(old, folder / "outside", symlinks=True)
    fill(outside, {".staging-x/file": "", "0" * 32 + ".json": ""})
    before = snapshot(outside)
    (old / "escape").symlink_to(outside)
    newer = fill(cache / "overlays" / ("n" * 32), {".complete": json.dumps({"format": 99})})
    kept = [newer, fill(cache / "overlays" / ("m" * 32), {"notes": ""}), fill(cache / "mine", {"notes": ""})]
    for link in (cache / "overlays" / ("l" * 32), cache / "results", cache / "shells"):
        link.symlink_to(outside)
        kept.append(link)
    collect(dry_run=False, all_results=True)
    assert not old.exists()
    assert all(path.exists() for path in kept)
    assert snapshot(outside) == before


def test_results_go_after_30_days_or_on_request(folder, overlays):
    results = fill(folder / "cache/rocmenv/results", {"0" * 32 + ".json": "old", "1" * 32 + ".json": "new"})
    results.chmod(0o755)
    os.utime(results / ("0" * 32 + ".json"), (0, time.time() - 31 * 86400))
    collect(dry_run=False, all_results=False)
    assert list(snapshot(results).values()) == ["new"]
    collect(dry_run=False, all_results=True)
    assert snapshot(results) == {}


def test_an_empty_cache_is_not_made(project):
    assert project.rocmenv("gc").succeeded().stdout == "nothing to free\n"
    assert not project.cache.exists()
