import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """For tests that call the overlay's functions: a project folder, a cache beside it, and no Nix."""
    (tmp_path / "rocmenv.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("ROCMENV_ROOT", raising=False)
    return tmp_path
