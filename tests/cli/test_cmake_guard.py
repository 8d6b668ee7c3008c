from pathlib import Path

import pytest

from rocmenv.base.errors import UserError
from rocmenv.jobs.cmake_guard import GUARD, copy


def test_it_copies_to_cmake_and_says_how_to_use_it(project):
    run = project.rocmenv("cmake-guard").succeeded()
    assert (project.root / "cmake" / GUARD.name).read_bytes() == GUARD.read_bytes()
    assert 'include("cmake/RocmenvRequire.cmake")' in run.stdout


def test_path_copies_nothing(project):
    assert Path(project.rocmenv("cmake-guard", "--path").succeeded().stdout.strip()) == GUARD
    assert list(project.root.iterdir()) == []


def test_a_changed_copy_is_replaced_only_by_force(tmp_path):
    target = tmp_path / "a b" / GUARD.name
    assert [copy(target.parent, False).action for _ in range(2)] == ["written", "unchanged"]
    target.write_text("mine")
    with pytest.raises(UserError, match="differs"):
        copy(target.parent, False)
    assert target.read_text() == "mine"
    assert copy(target.parent, True).action == "replaced"
    assert target.read_bytes() == GUARD.read_bytes()
    assert list(target.parent.iterdir()) == [target]


def test_a_copy_with_crlf_is_unchanged(tmp_path):
    (tmp_path / GUARD.name).write_bytes(GUARD.read_bytes().replace(b"\n", b"\r\n"))
    assert copy(tmp_path, False).action == "unchanged"


def test_force_replaces_a_link_and_not_what_it_points_at(tmp_path):
    (tmp_path / "other").write_text("mine")
    (tmp_path / GUARD.name).symlink_to("other")
    copy(tmp_path, True)
    assert (tmp_path / "other").read_text() == "mine"


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=r"cannot write .*file/cmake"):
        copy(tmp_path / "file" / "cmake", False)
