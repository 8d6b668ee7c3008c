"""Fixtures that scan a small project. Both the engine's tests and the job's use them."""

from pathlib import Path

import pytest

from rocmenv.jobs.scan import job

ARCHS = ["gfx942", "gfx1100", "gfx1200"]


@pytest.fixture
def scan(project, monkeypatch):
    """scan({name: content}, *paths): the report on a project with those files."""
    monkeypatch.chdir(project.root)
    monkeypatch.delenv("ROCMENV_ROOT", raising=False)
    (project.root / ".git").mkdir()

    def run(files, *paths, archs=ARCHS, **options):
        for name, content in files.items():
            project.write(name, content)
        paths = [Path(path) for path in paths]
        return job.scan(paths, archs, job.config_for(paths), **options)

    return run


@pytest.fixture
def found(scan):
    """Like `scan`, but each finding as "severity code file:line"."""
    return lambda *arguments, **options: [
        f"{f.severity} {f.code} {f.place}" for f in scan(*arguments, **options).findings
    ]
