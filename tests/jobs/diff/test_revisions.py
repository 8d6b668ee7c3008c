"""`diff REV`, through git and the real compiler."""

import json
import shutil

import pytest

from tests.support.project import CASES
from tests.support.sources import KINDS, MINI_HIP, bare_target, target, target_of_kind

ARCHS = ["gfx1100", "gfx942"]


def source(name="k", body="*out = 1;", before=""):
    return f"{MINI_HIP}{before}\n__global__ void {name}(int* out) {{\n{body}\n}}\n"


def on_gfx942(then, otherwise="*out = 1;"):
    return f"#ifdef __gfx942__\n{then}\n#else\n{otherwise}\n#endif"


def diff(project, *arguments, **options):
    return project.rocmenv("diff", "--json", *arguments, **options)


def changes(run):
    return [(change["arch"], change["kernel"], change["status"]) for change in run.json["changes"]]


def git_files(project):
    files = (path for path in (project.root / ".git").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def repository(shell):
    shell.write("a.hip", source())
    shell.configure(ARCHS, rest=bare_target())
    shell.commit()
    return shell


def test_a_change_that_smoke_passes_is_found_out(shell):
    shutil.copy(CASES / "review/before.hip", shell.root / "k.hip")
    shell.configure(ARCHS, rest=target(sources="k.hip"))
    shell.commit()
    shutil.copy(CASES / "review/after.hip", shell.root / "k.hip")
    untouched = git_files(shell)
    summary = shell.root.parent / "summary"
    run = diff(shell, "--markdown", "../review.md", env={"GITHUB_STEP_SUMMARY": summary})
    assert (run.status, run.json["identical"]) == (1, [])
    assert run.finding("matrix-lost")["archs"] == ["gfx942"]
    assert {"spill-regression", "occupancy-regression"} <= set(run.codes)
    assert ("gfx942", "bias(float*)", "removed") in changes(run)
    gemm = next(change for change in run.json["changes"] if change["kernel"].startswith("gemm"))
    assert (gemm["arch"], gemm["before"]["matrix_ops"], gemm["after"]["matrix_ops"]) == ("gfx942", 1, 0)
    assert git_files(shell) == untouched
    assert "| `gfx942` | **regressed** |" in summary.read_text()
    assert summary.read_text() == (shell.root.parent / "review.md").read_text()

    shell.configure(ARCHS, rest="[diff]\nspills = 5000\n" + target(sources="k.hip"))
    assert "spill-regression" not in diff(shell).codes


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_target_is_compared(shell, kind):
    named = "out[1] = __FILE__[out[0]];"
    shell.write("a.hip", source(body=named + "\n" + on_gfx942("*out = 2;")))
    shell.configure(ARCHS, rest=target_of_kind(shell, kind))
    shell.commit()
    assert diff(shell).succeeded().json["identical"] == ARCHS
    shell.write("a.hip", source(body=named + "\n" + on_gfx942("*out = 3;")))
    for _ in range(2):
        run = diff(shell).succeeded()
        assert (run.json["identical"], changes(run)) == (["gfx1100"], [("gfx942", "k(int*)", "changed")])
    assert not list(shell.root.glob("*.o"))


PARTS = {
    "table": "__device__ int table[] = {1, 2, 3};",
    "pointer": "__device__ int one = 1, two = 2; __device__ int* chosen = &one;",
    "callee": "__device__ __attribute__((noinline)) int callee(int x) { return x * 3; }",
    "attribute": "__attribute__((amdgpu_flat_work_group_size(1, 256)))",
}


@pytest.mark.parametrize(
    ("old", "new", "is_identical"),
    [
        ("{1, 2, 3}", "{1, 2, 4}", False),
        ("&one", "&two", False),
        ("x * 3", "x * 5", False),
        ("1, 256", "1, 512", False),
        ('"text"', '"test"', False),
        ("__device__ int table", "// A comment.\n__device__ int table", True),
    ],
)
def test_identical_covers_what_a_kernel_calls_and_reads(shell, old, new, is_identical):
    text = source(
        body='*out = callee(table[*out]) + *chosen + "text"[*out];', before="\n".join(PARTS.values())
    )
    shell.write("a.hip", text)
    shell.configure(["gfx942"], rest=bare_target())
    shell.commit()
    shell.write("a.hip", text.replace(old, new))
    run = diff(shell).succeeded()
    assert (bool(run.json["identical"]), bool(changes(run))) == (is_identical, not is_identical)


def test_new_data_that_moves_the_rest_changes_no_kernel_and_is_not_identical(shell):
    text = source(body="*out = callee(table[*out]);", before="\n".join(PARTS.values()))
    shell.write("a.hip", text)
    shell.configure(["gfx942"], rest=bare_target())
    shell.commit()
    shell.write(
        "a.hip", text.replace("__device__ int table", "__device__ int new_[999] = {1};\n__device__ int table")
    )
    run = diff(shell).succeeded()
    assert (run.json["identical"], bool(changes(run)), len(run.json["other_changes"])) == ([], False, 1)


def test_only_a_new_failure_fails(shell):
    broken = source("old", on_gfx942("#error from before"))
    shell.write("old.hip", broken)
    shell.write("hollow.hip", source("hollow", ""))
    shell.configure(ARCHS, rest=bare_target())
    shell.commit()
    shell.run("git", "mv", "old.hip", "renamed.hip").succeeded()
    shell.write("renamed.hip", "// A new first line.\n" + broken)
    run = diff(shell).succeeded()
    listed = run.finding("compile-error")
    assert (listed["severity"], listed["file"]) == ("info", "renamed.hip")
    assert (run.json["identical"], changes(run), run.json["fixed"]) == (["gfx1100"], [], [])
    assert diff(shell, "--strict").status == 1

    shell.write("hollow.hip", source("hollow"))
    assert [finding["code"] for finding in diff(shell).succeeded().json["fixed"]] == ["empty-kernel"]
    shell.write("new.hip", source("fresh", on_gfx942("#error from before")))
    errors = [f for f in diff(shell).json["findings"] if f["severity"] == "error"]
    assert [(error["file"], error["archs"]) for error in errors] == [("new.hip", ["gfx942"])]


def test_a_kernel_that_becomes_a_stub_is_an_error_unless_it_is_allowed(repository):
    repository.write("a.hip", source(body=on_gfx942("__builtin_trap();")))
    run = diff(repository)
    assert (run.status, run.finding("stub-kernel")["archs"]) == (1, ["gfx942"])
    assert repository.rocmenv("diff").stdout.split()[:2] == ["gfx942", "regressed"]
    assert "+  s_trap 2" in repository.rocmenv("diff", "--isa", "k").stdout
    repository.configure(ARCHS, rest=bare_target(allow_empty={"k": ["gfx942"]}))
    assert diff(repository).succeeded().codes == []


def test_static_kernels_of_one_name_are_told_apart_by_their_files(shell):
    one, two = (source(body=f"*out = {n};", before="static __attribute__((used))") for n in (1, 2))
    shell.write("a.hip", one)
    shell.write("b.hip", two)
    shell.configure(rest=bare_target())
    shell.commit()
    shell.write("a.hip", two)
    shell.write("b.hip", one)
    assert changes(diff(shell)) == [("gfx1100", "k(int*)", "changed")] * 2


def test_relocatable_code_is_compared_after_its_link(shell):
    shell.write("a.hip", source(body="store(out);", before="__device__ void store(int*);"))
    callee = MINI_HIP + "__device__ void store(int* out) {\n" + on_gfx942("*out = 2;") + "\n}"
    shell.write("b.hip", callee)
    shell.configure(ARCHS, rest=bare_target(flags=["-fgpu-rdc"]))
    shell.commit()
    shell.write("b.hip", callee.replace("= 2", "= 3"))
    run = diff(shell).succeeded()
    assert (run.json["identical"], changes(run)) == (["gfx1100"], [("gfx942", "k(int*)", "changed")])


def test_a_file_that_the_change_cannot_reach_is_not_compiled(repository):
    repository.write("b.hip", "#error never compiled")
    repository.commit()
    repository.write("a.hip", source(body="*out = 2;"))
    assert diff(repository).succeeded().codes == []


def test_a_submodule_and_a_revision_from_before_the_config(shell, tmp_path):
    library = type(shell)(tmp_path / "library", shell.env)
    library.write("value.h", "#define VALUE 1")
    library.commit()
    shell.write("a.hip", source(body="*out = VALUE;", before='#include "lib/value.h"'))
    shell.commit()
    shell.run("git", "-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib").succeeded()
    shell.commit()
    shell.configure(rest=bare_target())
    assert diff(shell).json["identical"] == ["gfx1100"]
    shell.write("lib/value.h", "#define VALUE 2")
    assert changes(diff(shell)) == [("gfx1100", "k(int*)", "changed")]


def test_a_header_above_the_project_is_taken_from_the_revision_too(shell):
    shell.write("common/outer.h", '#include "inner.h"')
    shell.write("common/inner.h", "#define VALUE 1")
    shell.write("app/a.hip", source(body="*out = VALUE;", before="#include <outer.h>"))
    command = f"hipcc -nogpuinc -nogpulib -I{shell.root}/common -c a.hip"
    entry = {"directory": f"{shell.root}/app", "file": "a.hip", "command": command}
    shell.write("app/compile_commands.json", json.dumps([entry]))
    shell.write("app/rocmenv.toml", 'archs = ["gfx942"]\n' + target(compile_commands="."))
    shell.commit()
    assert diff(shell, cwd="app").json["identical"] == ["gfx942"]
    shell.write("common/inner.h", "#define VALUE 2")
    assert changes(diff(shell, cwd="app")) == [("gfx942", "k(int*)", "changed")]


def test_the_merge_base_and_a_shallow_clone(repository, tmp_path):
    repository.run("git", "branch", "base").succeeded()
    repository.write("b.hip", source("added"))
    repository.commit()
    assert {status for *_, status in changes(diff(repository, "base..."))} == {"added"}
    repository.run("git", "clone", "--depth=1", f"file://{repository.root}", tmp_path / "clone").succeeded()
    run = diff(repository, "HEAD~1", cwd=tmp_path / "clone")
    assert (run.status, "git fetch --unshallow" in run.finding("revision-unknown")["fix"]) == (2, True)


def test_two_built_files_need_no_rocm(shell):
    for name, body in (("old", "*out = 1;"), ("new", on_gfx942("__builtin_trap();"))):
        shell.write("a.hip", source(body=body))
        archs = f"--offload-arch={','.join(ARCHS)}"
        shell.run("hipcc", "-nogpuinc", "-nogpulib", archs, "-c", "a.hip", "-o", name).succeeded()
    assert "s_trap" in shell.rocmenv("inspect", "new", "--isa", "k", "--arch", "gfx942").stdout
    assert "s_trap" not in shell.rocmenv("inspect", "new", "--isa", "k*", "--arch", "gfx1100").stdout
    assert shell.rocmenv("inspect", "new", "--isa", "other").status == 2
    shell.env = {"XDG_CACHE_HOME": shell.env["XDG_CACHE_HOME"], "PATH": "/nowhere"}
    run = diff(shell, "old", "new")
    assert (run.status, run.codes, run.json["identical"]) == (1, ["stub-kernel"], ["gfx1100"])
    assert diff(shell, "new", "new").succeeded().json["identical"] == ["gfx942", "gfx1100"]


def test_what_a_sparse_checkout_leaves_out_is_not_removed(shell):
    for folder in ("here", "elsewhere"):
        shell.write(f"{folder}/a.hip", source())
    shell.configure(["gfx942"], rest=bare_target(sources=["*/*.hip"]))
    shell.commit()
    shell.run("git", "sparse-checkout", "set", "here").succeeded()
    assert diff(shell).succeeded().json["identical"] == ["gfx942"]
