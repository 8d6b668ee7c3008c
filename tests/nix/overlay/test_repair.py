import json
import os
import shutil

import pytest

from rocmenv.base.errors import UserError
from rocmenv.nix.overlay import sentinel, store
from tests.support.overlays import fill, make_manifest, snapshot

FILES = {"include/a/one.h": "1", "include/a/two.h": "2", "lib/liba.so": ""}


def replace_with_link(path, target):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to(target)


DAMAGE = {
    "a deleted link": lambda o: (o / "include/a/one.h").unlink(),
    "a deleted folder": lambda o: shutil.rmtree(o / "include"),
    "a link aimed elsewhere": lambda o: replace_with_link(o / "include/a/one.h", "/dev/null"),
    "a folder in a link's place": lambda o: (
        (o / "lib/liba.so").unlink(),
        fill(o / "lib/liba.so", {"x": ""}),
    ),
    "a link in a folder's place": lambda o: replace_with_link(o / "include", o.parents[3] / "mine"),
    "a stray header": lambda o: (o / "include/stdio.h").touch(),
    "an edited wrapper": lambda o: (o / "bin/hipcc").write_text("#!/bin/sh\n"),
    "a wrapper that cannot run": lambda o: (o / "bin/hipcc").chmod(0o644),
    "a folder that others can write": lambda o: (o / "include").chmod(0o777),
    "no sentinel": lambda o: (o / ".complete").unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_mended_in_place(folder, damage):
    mine = fill(folder / "mine", {"a/notes.txt": "keep"})
    manifest = make_manifest(folder, {"a": FILES})
    overlay = store.ensure(manifest).overlay
    whole, inode = snapshot(overlay), overlay.stat().st_ino
    assert not store.ensure(manifest).repaired

    DAMAGE[damage](overlay)
    assert store.ensure(manifest).repaired
    assert (snapshot(overlay), overlay.stat().st_ino) == (whole, inode)
    assert not store.ensure(manifest).repaired
    assert snapshot(mine) == {"a/notes.txt": "keep"}


def test_changes_are_against_this_projects_last_overlay(folder, monkeypatch):
    store.ensure(make_manifest(folder, {"old": {}}))
    monkeypatch.chdir(fill(folder / "other", {"rocmenv.toml": ""}))
    store.ensure(make_manifest(folder, {"unrelated": {}}, "c" * 32))
    monkeypatch.chdir(folder)
    outcome = store.ensure(make_manifest(folder, {"new": {}}, "b" * 32, version="2.0"))
    assert outcome.changes() == ["+ new 2.0", "- old 1.0", "~ clr 1.0 -> 2.0"]


def test_a_loose_umask_makes_nothing_that_others_can_write(folder):
    manifest = make_manifest(folder, {"a": FILES})
    before = os.umask(0)
    try:
        store.ensure(manifest)
    finally:
        os.umask(before)
    made = [folder / "cache/rocmenv", *(folder / "cache/rocmenv").rglob("*")]
    assert [path for path in made if not path.is_symlink() and path.stat().st_mode & 0o022] == []


def test_a_cache_path_that_path_cannot_hold_is_refused(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "a:b"))
    with pytest.raises(UserError, match="':', which PATH"):
        store.ensure(make_manifest(folder, {}))


def test_a_format_1_sentinel_stays_readable(folder):
    components = [{"name": "clr", "version": "7.2.3", "paths": ["/nix/store/x-clr"]}]
    fill(
        folder,
        {".complete": json.dumps({"format": 1, "key": "k", "manifest": "m", "components": components})},
    )
    assert sentinel.read(folder) == (1, "k", {"clr": ("7.2.3", ["/nix/store/x-clr"])})
