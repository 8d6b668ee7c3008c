"""Triton kernels in files that import a package which is not installed."""

from pathlib import Path

import pytest

from tests.support.sources import target
from tests.support.triton_sources import HEAD, about, kernel, launch, smoke

USES = """import plots.pyplot as plt
from models import Base, SIZE, timed

plt.settings["font"] = 9

class Model(Base):
    def forward(self, x: Base | None):
        pass

@timed("launch")
def run(x):
    k[(1,)](x, SIZE)
"""


def checked(project, files, **keys):
    for name, text in files.items():
        project.write(name, HEAD + text)
    project.configure(["gfx942"], rest=target(triton="k.py", **keys))
    return smoke(project)


def test_a_kernel_that_needs_nothing_of_it_is_built_and_that_is_said(triton):
    run = checked(triton, {"k.py": USES + kernel("k")}).succeeded()
    assert run.statuses == {("code", "gfx942"): "passed"}
    assert run.finding("package-blank")["message"].endswith("lacks: models, plots")
    assert run.finding("value-guessed")["message"].endswith("N = 64")

    triton.write("plots/pyplot.py", "settings = {}")
    triton.write("models.py", "Base, SIZE = object, 100\ntimed = lambda name: lambda function: function")
    assert about(smoke(triton), "k") == ["compile-error"]


@pytest.mark.parametrize(
    "text",
    [
        kernel("k", "plots.helper(x)\n    tl.store(x, 1)") + launch("k"),
        "while True:\n    plots.wait()\n" + kernel("k") + launch("k"),
        "SIZE = 100 if 'gfx' in plots.name() else 64\n" + kernel("k") + launch("k", "SIZE"),
        'open("data", "w").write(str(list(plots.rows())))\n' + kernel("k") + launch("k"),
    ],
    ids=["the kernel uses it", "the import hangs on it", "it chooses a size", "it would be saved"],
)
def test_what_a_stub_breaks_is_skipped_for_the_package(triton, text):
    run = checked(triton, {"k.py": "import plots\n" + text}, timeout=4)
    assert run.statuses == {("code", "gfx942"): "skipped"}
    assert run.finding("kernel-skipped")["message"].endswith("No module named 'plots'")
    assert not (triton.root / "data").exists()


def test_a_file_that_does_without_the_package_meets_no_stub(triton):
    optional = "try:\n    import plots\n    SIZE = 100\nexcept ImportError:\n    SIZE = 64\n"
    files = {
        "a.py": "import plots\nimport lib\n" + kernel("a") + launch("a"),
        "b.py": optional + kernel("b") + launch("b", "SIZE"),
    }
    triton.write("lib/__init__.py", "")
    for name, text in files.items():
        triton.write(f"lib/{name}", HEAD + text)
    triton.configure(["gfx942"], rest=target(triton="lib/*.py"))
    run = smoke(triton).succeeded()
    assert (run.cells["code", "gfx942"]["kernels"], run.codes) == (2, ["package-blank"])


@pytest.mark.parametrize(
    ("before", "after"),
    [("import plots\n", ""), ("", "\nraise RuntimeError('no GPU')\n")],
    ids=["absent package", "script that stops"],
)
def test_what_triton_has_removed_fails_however_the_import_ends(triton, before, after):
    body = "tl.store(tl.make_block_ptr(x, (N,), (1,), (0,), (N,), (0,)), 1.0)"
    run = checked(triton, {"k.py": before + kernel("k", body) + launch("k") + after})
    assert run.statuses == {("code", "gfx942"): "failed"}
    assert "been removed" in run.finding("compile-error")["message"]


def test_a_function_that_the_package_might_add_to_triton_is_only_in_the_log(triton):
    run = checked(triton, {"k.py": "import plots\n" + kernel("k", "tl.plot(x)") + launch("k")})
    assert run.statuses == {("code", "gfx942"): "skipped"}
    assert "has no attribute 'plot'" in Path(run.finding("kernel-skipped")["log"]).read_text()
