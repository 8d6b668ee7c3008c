"""The result cache is never wrong."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.support import killing
from tests.support.project import ROCMENV
from tests.support.sources import KERNEL, bare, bare_target, target

GOOD, BAD = "#define VALUE 1\n", "#define VALUE ?\n"
SOURCE = bare(
    "*out = VALUE;",
    before="""#include "lib/value.h"
#if __has_include(<maybe/there.h>) || defined(BREAK) || !__has_include("needed.h")
#error flipped
#endif
#define NAME <computed.h>
#include NAME""",
)


def configure(project, **keys):
    project.configure(
        rest=bare_target(sources=["src/a.hip"], include_dirs=["absent", "first", "second"], **keys)
    )


def verdict(project, *arguments, **options):
    (cell,) = project.rocmenv("smoke", "--json", *arguments, **options).cells.values()
    return cell["status"], cell["cached"]


@pytest.fixture
def warm(shell):
    files = {
        "src/a.hip": SOURCE,
        "second/lib/value.h": GOOD,
        "second/computed.h": "",
        "second/needed.h": "",
        "first/x": "",
    }
    for name, text in files.items():
        shell.write(name, text)
    configure(shell)
    assert [verdict(shell), verdict(shell)] == [("passed", False), ("passed", True)]
    return shell


def edit_unseen(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_mtime_ns) == (before.st_size, before.st_mtime_ns)


CHANGES = {
    "the source": lambda p: edit_unseen(p.root / "src/a.hip", SOURCE.replace("= VALUE", "= VALEU")),
    "a header, with size and time kept": lambda p: edit_unseen(p.root / "second/lib/value.h", BAD),
    "a deleted header": lambda p: (p.root / "second/lib/value.h").unlink(),
    "a shadow earlier on the path": lambda p: p.write("first/lib/value.h", BAD),
    "a shadow in a new folder": lambda p: p.write("absent/lib/value.h", BAD),
    "a shadow beside the source": lambda p: p.write("src/lib/value.h", BAD),
    "a shadow of a computed include": lambda p: p.write("first/computed.h", "#error shadow"),
    "__has_include turns true": lambda p: p.write("second/maybe/there.h", ""),
    "__has_include turns false": lambda p: (p.root / "second/needed.h").unlink(),
    "a flag": lambda p: configure(p, defines=["BREAK"]),
    "CPATH": lambda p: p.env.update(CPATH=str(p.write("extra/maybe/there.h", "").parents[1])),
    "the driver's own variable": lambda p: p.env.update(CCC_OVERRIDE_OPTIONS="+-DBREAK"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed(warm, change):
    CHANGES[change](warm)
    assert verdict(warm) == ("failed", False)


def test_what_does_not_matter_keeps_the_result(warm):
    (warm.root / "src/a.hip").touch()
    warm.write("first/unrelated.h", BAD)
    assert verdict(warm, env={"EDITOR": "ed", "HIP_VISIBLE_DEVICES": "1"}) == ("passed", True)
    assert verdict(warm, "--no-cache") == ("passed", False)


def test_a_cached_failure_ends_when_the_missing_header_appears(warm):
    (warm.root / "second/computed.h").unlink()
    assert [verdict(warm), verdict(warm)] == [("failed", False), ("failed", True)]
    warm.write("first/computed.h", "")
    assert verdict(warm) == ("passed", False)


def test_another_overlay_or_compiler_is_noticed(warm, shell_env, tmp_path):
    assert verdict(warm, env=shell_env("hipcub") | {"XDG_CACHE_HOME": warm.cache.parent}) == ("passed", False)

    copy = shutil.copytree(warm.env["ROCM_OVERLAY"], tmp_path / "copy", symlinks=True)
    warm.env["ROCM_OVERLAY"] = str(copy)
    assert [verdict(warm), verdict(warm)] == [("passed", False), ("passed", True)]
    compiler = copy / "bin/clang++"
    compiler.write_text(compiler.read_text().replace('"$@"', '-DBREAK "$@"'))
    assert verdict(warm) == ("failed", False)


def test_a_shadow_of_a_precompiled_header_is_noticed(shell):
    shell.write("a.hip", KERNEL)
    shell.configure(rest=target(sources=["a.hip"], include_dirs=["include"]))
    assert verdict(shell) == ("passed", False)
    assert verdict(shell) == ("passed", True)
    shell.write("include/hip/amd_detail/amd_hip_runtime.h", "#error shadow\n")
    assert verdict(shell) == ("failed", False)


def test_files_that_flags_name_are_followed(warm):
    warm.write("more.cfg", "-DFINE\n")
    warm.write("first/forced.h", "")
    configure(warm, flags=["--config=./more.cfg", "-include", "forced.h"])
    assert [verdict(warm), verdict(warm)] == [("passed", False), ("passed", True)]
    warm.write("more.cfg", "-DBREAK\n")
    assert verdict(warm) == ("failed", False)
    warm.write("more.cfg", "-DFINE\n")
    assert verdict(warm)[0] == "passed"
    warm.write("forced.h", "#error shadow\n")
    assert verdict(warm) == ("failed", False)


def test_a_copy_and_a_link_differ_under_pragma_once(warm):
    warm.write("second/computed.h", '#include "one.h"\n#include "two.h"\n')
    text = "#pragma once\nstruct Once {};\n"
    one, two = warm.write("second/one.h", text), warm.write("second/two.h", text)
    assert [verdict(warm), verdict(warm)] == [("failed", False), ("failed", True)]
    two.unlink()
    two.symlink_to(one)
    assert [verdict(warm), verdict(warm)] == [("passed", False), ("passed", True)]
    two.unlink()
    two.write_text(text)
    assert verdict(warm) == ("failed", True)  # As at the start.


def test_what_cannot_be_followed_is_not_cached(warm):
    warm.write(
        "second/computed.h", "#define HAS(x) __has_include(x)\n#if HAS(<late.h>)\n#error late\n#endif\n"
    )
    assert [verdict(warm), verdict(warm)] == [("passed", False)] * 2


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("#define HAS __has_include\n", []),
        ('const char* pattern = "kernels/*.hip";\n#define HAS(x) __has_include(x)\n', []),
        ("", ["-DHAS(x)=__has_include(x)"]),
    ],
    ids=["alias", "after a string", "in a flag"],
)
def test_has_include_under_another_name_is_no_blind_spot(warm, text, flags):
    warm.write("second/computed.h", text + "#if HAS(<late.h>)\n#error late\n#endif\n")
    configure(warm, flags=flags)
    assert verdict(warm)[0] == "passed"
    warm.write("first/late.h", "")
    assert verdict(warm) == ("failed", False)


def test_a_librarys_wrapper_of_has_include_is_followed(warm):
    wrapper = "#define LIB_HAS_INCLUDE(x) __has_include(x)\n"
    warm.write("second/computed.h", wrapper + "#if LIB_HAS_INCLUDE(<late.h>)\n#error late\n#endif\n")
    assert [verdict(warm), verdict(warm)] == [("passed", False), ("passed", True)]
    warm.write("first/late.h", "")
    assert verdict(warm) == ("failed", False)


def test_a_response_file_inside_a_config_file_is_followed(warm):
    warm.write("more.rsp", "")
    configure(warm, flags=[f"--config={warm.write('my.cfg', '@more.rsp')}"])
    assert verdict(warm)[0] == "passed"
    warm.write("more.rsp", "-DBREAK")
    assert verdict(warm) == ("failed", False)


def test_another_checkout_uses_the_results_and_gets_its_own_paths(warm, tmp_path):
    warm.write("second/lib/value.h", BAD)
    first = warm.rocmenv("smoke", "--json").finding("compile-error")
    shutil.copytree(warm.root, tmp_path / "other")
    run = warm.rocmenv("smoke", "--json", cwd=tmp_path / "other")
    second = run.finding("compile-error")
    assert run.cells["code", "gfx1100"]["cached"]
    assert (second["file"], second["line"]) == (first["file"], first["line"])
    assert str(warm.root) not in second["rerun"] + Path(second["log"]).read_text()


def test_with_no_room_for_results_the_log_of_a_failure_stays(warm):
    warm.write("second/lib/value.h", BAD)
    finding = warm.rocmenv("smoke", "--json", env={"ROCMENV_CACHE_MIB": 0}).finding("compile-error")
    assert "error" in Path(finding["log"]).read_text()


def test_a_full_disk_is_not_blamed_on_the_source(warm):
    small = 'mount -t tmpfs -o size=16k none "$XDG_CACHE_HOME" && exec "$@"'
    run = warm.run("unshare", "-rm", "sh", "-c", small, "sh", *ROCMENV, "smoke", "--json").succeeded()
    assert run.finding("cache-unusable")["severity"] == "warning"


def test_damaged_or_foreign_entries_are_ignored(warm):
    for damage in (
        lambda p: p.write_text(p.read_text().replace('"status": 0', '"status": 1')),
        lambda p: p.write_text(""),
        lambda p: p.chmod(0o666),
    ):
        for entry in warm.cache.glob("results/*.json"):
            damage(entry)
        assert [verdict(warm), verdict(warm)] == [("passed", False), ("passed", True)]


@pytest.mark.parametrize(("mode", "code"), [(0o555, "cache-unusable"), (0o777, "cache-untrusted")])
def test_without_a_usable_cache_it_builds_and_says_so(warm, mode, code):
    (warm.cache / "results").chmod(mode)
    run = warm.rocmenv("smoke", "--json").succeeded()
    assert run.finding(code)["severity"] == "warning"
    assert not run.cells["code", "gfx1100"]["cached"]


def test_the_size_is_bounded(warm):
    for number in range(4):
        configure(warm, defines=[f"N={number}"])
        verdict(warm, env={"ROCMENV_CACHE_MIB": 1})
    sizes = [path.stat().st_size for path in warm.cache.glob("results/*")]
    assert 0 < sum(sizes) <= 1 << 20
    assert verdict(warm, env={"ROCMENV_CACHE_MIB": 1}) == ("passed", True)


def test_concurrent_runs_agree(warm):
    shutil.rmtree(warm.cache)
    runs = [warm.start(*ROCMENV, "smoke", env={"ROCMENV_CACHE_MIB": n % 2 * 100}) for n in range(6)]
    assert [(run.communicate(timeout=120)[1], run.returncode) for run in runs] == [(b"", 0)] * 6


@pytest.mark.slow
def test_sigkill_before_any_write_leaves_the_cache_right(warm):
    arguments = ["smoke", "-j", "1"]
    shutil.rmtree(warm.cache)
    points = killing.points(warm.run(*killing.killed_at(0), *arguments).succeeded())[::2]
    assert len(points) >= 12
    for point in points:
        shutil.rmtree(warm.cache)
        warm.write("second/lib/value.h", GOOD)
        assert warm.run(*killing.killed_at(point), *arguments).status == -signal.SIGKILL
        assert verdict(warm)[0] == "passed"
        assert not list(warm.cache.glob("*/.staging-*"))
        warm.write("second/lib/value.h", BAD)
        assert verdict(warm)[0] == "failed"
