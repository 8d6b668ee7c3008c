"""Fixtures that scan a small project. Both the engine's tests and the job's use them."""

from pathlib import Path

import pytest

from rocmenv.jobs.scan import job

ARCHS = ["gfx942", "gfx1100", "gfx1200"]

BOUND_MACROS = "#define BLOCK 512\n#define WAVES BLOCK / warpSize\n#define TWICE (2 * WAVES)\n"
# Each with whether the compiler refuses it.
ARRAY_BOUNDS = [
    ("int table[WAVES];", True),
    ("__device__ float table[4][warpSize];", True),
    ("namespace n { struct S { int* table[TWICE + 1]; }; }", True),
    ("__global__ void k() { __shared__ int table[WAVES]; }", True),
    ("__device__ void f() { static int table[WAVES]; }", True),
    ("int table[BLOCK];", False),
    ("__device__ void f() { int table[WAVES]; }", False),
    ("__device__ int f(int* p) { p[WAVES] = 1; return p[warpSize]; }", False),
    ("__device__ void f(int table[WAVES], int n);", False),
    ("template <int warpSize> struct S { int table[WAVES]; };", False),
    ("struct T { enum { warpSize = 8 }; }; int table[T::warpSize];", False),
]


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
