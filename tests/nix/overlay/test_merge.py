import itertools
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.nix.overlay import plan, store
from tests.support.overlays import fill, make_manifest, snapshot

NAMES = st.sampled_from(["a", "b c", "é", "$(x)", "-n", ".hidden"])
FILES = st.dictionaries(
    st.lists(NAMES, min_size=1, max_size=2).map(lambda parts: "include/" + "/".join(parts)),
    st.sampled_from(["one", "two"]),
    max_size=3,
).filter(lambda files: not any(other.startswith(f"{name}/") for name in files for other in files))


def test_the_overlay_is_the_union_or_the_collision_is_named(folder):
    keys = (f"{number:032}" for number in itertools.count())

    @settings(max_examples=60)
    @given(FILES, FILES)
    def check(first, second):
        manifest = make_manifest(folder, {"first": first, "second": second}, next(keys))
        clash = any(
            (a == b and first[a] != second[b]) or a.startswith(f"{b}/") or b.startswith(f"{a}/")
            for a in first
            for b in second
        )
        if clash:
            with pytest.raises(UserError, match=r"(first and second|second and first) supply .* at include/"):
                store.ensure(manifest)
            assert not (folder / "cache/rocmenv/overlays" / manifest.store_hash).exists()
        else:
            overlay = store.ensure(manifest).overlay
            merged = {
                name: (overlay / name).read_text()
                for name in snapshot(overlay)
                if name.startswith("include/")
            }
            assert merged == first | second

    check()


def test_read_only_components_share_a_folder(folder):
    manifest = make_manifest(folder, {name: {f"lib/cmake/{name}/config": name} for name in ("a", "b")})
    for parent, _, _ in os.walk(folder / manifest.store_hash):
        os.chmod(parent, 0o555)
    overlay = store.ensure(manifest).overlay
    assert sorted(path.name for path in (overlay / "lib/cmake").iterdir()) == ["a", "b"]


def test_folder_links_are_followed_but_not_loops_dangling_links_or_nix_support(folder):
    manifest = make_manifest(folder, {"a": {"nix-support/setup-hook": "", "include/a.h": ""}})
    prefix = folder / manifest.store_hash / "a"
    (prefix / ".info").symlink_to(fill(folder / "elsewhere", {"version": "7"}))
    (prefix / "include/loop").symlink_to("..")
    (prefix / "include/gone.h").symlink_to("nowhere")
    files = snapshot(store.ensure(manifest).overlay)
    assert [name for name in sorted(files) if name.startswith(("include", ".info", "nix"))] == [
        ".info/version",
        "include/a.h",
    ]


def test_licences_may_collide(folder):
    manifest = make_manifest(folder, {name: {"share/doc/LICENSE": name} for name in ("a", "b")})
    assert (store.ensure(manifest).overlay / "share/doc/LICENSE").read_text() == "a"


def test_an_override_is_keyed_on_its_file_list_and_not_on_its_content(folder):
    local = fill(folder / "local", {"include/a.h": "1", ".git/HEAD": "", "README": ""})
    manifest = make_manifest(folder, {}, overrides={"rocwmma": "local"})
    first = plan.make(manifest)
    assert first.key != manifest.store_hash
    assert not first.source("README")
    fill(local, {"include/a.h": "2", "include/.a.h.swp": "", ".git/index": ""})
    assert plan.make(manifest).key == first.key
    fill(local, {"include/b.h": ""})
    assert plan.make(manifest).key != first.key


@pytest.mark.parametrize(
    ("path", "problem"), [("absent", "does not exist"), ("empty", "has no include/ or lib/")]
)
def test_a_bad_override_is_named(folder, path, problem):
    (folder / "empty").mkdir()
    with pytest.raises(UserError, match=f"override of rocwmma, .*{path}, {problem}"):
        make_manifest(folder, {}, overrides={"rocwmma": path})


@pytest.mark.parametrize(
    "path", ["include/origami/gemm.hpp", "lib/liborigami.a", "lib/cmake/origami/origami-config.cmake"]
)
def test_a_clash_in_a_helper_of_two_components_costs_nothing(folder, path):
    manifest = make_manifest(folder, {name: {path: name} for name in ("hipblaslt", "hipsparselt")})
    assert (store.ensure(manifest).overlay / path).read_text() == "hipblaslt"
    assert plan.make(manifest).clashes == [f"{path}: hipblaslt's is used, and hipsparselt has another"]


@pytest.mark.parametrize(
    "path",
    [
        "include/hipblaslt/hipblaslt.h",
        "lib/libhipsparselt.so.0",
        "lib/hipblaslt/library/TensileLibrary_lazy_gfx942.dat",
        "lib/cmake/hipblaslt/hipblaslt-config.cmake",
        "bin/tool",
    ],
)
def test_a_clash_in_what_a_component_offers_is_refused(folder, path):
    manifest = make_manifest(folder, {name: {path: name} for name in ("hipblaslt", "hipsparselt")})
    with pytest.raises(UserError, match="hipblaslt and hipsparselt supply different files"):
        plan.make(manifest)
