import pytest

from rocmenv.project import build_folders
from tests.support.sysroot import put

GONE = "/nix/store/0123456789abcdfghijklmnpqrsvwxyz-clr-7.2.3"


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("ROCMENV_ROOT", raising=False)
    return tmp_path / "project"


@pytest.fixture
def overlays(tmp_path):
    return [put(tmp_path, f"my cache/rocmenv/overlays/{key}/.complete").parent for key in ("aa11", "bb22")]


def test_another_overlay_is_stale_and_the_current_one_is_not(root, overlays):
    old, new = overlays
    put(root, "out/my build/CMakeCache.txt", f"// {GONE}\nhip_DIR:PATH={old}/lib/cmake/hip\n")
    (finding,) = build_folders.stale(root, new)
    assert (finding.code, finding.severity) == ("cmake-cache-stale", "warning")
    assert finding.place == "out/my build/CMakeCache.txt:2"
    assert "cmake --fresh -S . -B 'out/my build'" in finding.fix
    assert build_folders.stale(root, old) == build_folders.stale(root, None) == []


def test_the_compiler_file_of_the_cmake_in_use_counts(root, overlays):
    parts = zip(("MAJOR", "MINOR", "PATCH"), "412", strict=True)
    put(root, "b/CMakeCache.txt", "".join(f"CMAKE_CACHE_{n}_VERSION:INTERNAL={v}\n" for n, v in parts))
    for version, overlay in zip(("3.31.0", "4.1.2"), overlays, strict=True):
        put(root, f"b/CMakeFiles/{version}/CMakeHIPCompiler.cmake", f'set(ROOT "{overlay}")\n')
    assert build_folders.stale(root, overlays[1]) == []
    assert build_folders.stale(root, overlays[0])[0].file == "b/CMakeFiles/4.1.2/CMakeHIPCompiler.cmake"


@pytest.mark.parametrize("path", [GONE, "/no/such/rocmenv/overlays/cc33"])
def test_what_is_gone_is_stale_with_no_overlay_too(root, path):
    put(root, "build/CMakeCache.txt", f"CMAKE_HIP_COMPILER:FILEPATH={path}/bin/clang++\r\n")
    assert "is gone" in build_folders.stale(root, None)[0].message


def test_links_are_followed_once_and_other_projects_left_alone(root, tmp_path):
    (root / "build").symlink_to(put(tmp_path, "scratch/CMakeCache.txt").parent)
    (root / "loop").symlink_to("loop")
    (root / "self").symlink_to(".")
    put(root, "example/rocmenv.toml")
    put(root, "example/build/CMakeCache.txt")
    assert build_folders.find(root) == [root / "build"]


def test_a_large_project_does_not_hide_its_build_folder(root, monkeypatch):
    monkeypatch.setattr(build_folders, "_MOST_FOLDERS", 20)
    for number in range(40):
        (root / f"a{number}" / "src").mkdir(parents=True)
    put(root, "z-build/release/CMakeCache.txt")
    assert build_folders.find(root) == [root / "z-build/release"]
