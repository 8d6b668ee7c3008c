"""No secret reaches the cache, a report, the config, the flake or the Nix store."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.overlays import fill
from tests.support.sources import BARE_FLAGS, CMAKE_LISTS, bare, bare_target, target

HIPCC = " ".join(["hipcc", *BARE_FLAGS])
TOKEN = "tok-5f0c1d9e8b7a"


def holders(folder, text=TOKEN):
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [
        path
        for path in files
        if not path.is_symlink() and path.is_file() and text.encode() in path.read_bytes()
    ]


BUILDS = {
    "named": {"Makefile": f"all:\n\t{HIPCC} -c k.hip\nupload:\n\tsend $(UPLOAD_TOKEN)\n"},
    "printed by a step that fails": {"Makefile": f"all:\n\t{HIPCC} -c k.hip\n\tfalse $(UPLOAD_TOKEN)\n"},
    "a flag": {"Makefile": f"all:\n\t{HIPCC} -DKEY=$(UPLOAD_TOKEN) -include absent.h -c k.hip\n"},
    "in CMake's cache": {"CMakeLists.txt": CMAKE_LISTS + 'set(KEY $ENV{UPLOAD_TOKEN} CACHE STRING "")\n'},
}


@pytest.mark.parametrize("files", BUILDS.values(), ids=BUILDS)
def test_a_token_that_a_build_reads_is_kept_nowhere(shell, files):
    fill(shell.root, files | {"k.hip": bare()})
    shell.env["UPLOAD_TOKEN"] = TOKEN
    runs = [shell.rocmenv("init", "--arch", "gfx1100", "--json"), shell.rocmenv("smoke", "--json")]
    assert runs[1].cells["project", "gfx1100"]["status"] in ("passed", "failed")
    assert holders(shell.cache) + holders(shell.root) == []
    assert not any(TOKEN in run.stdout for run in runs)
    assert holders(shell.cache, "k.hip")


def test_the_records_of_an_earlier_format_are_removed(shell):
    old = fill(shell.cache / "results", {f"{'a' * 32}.json": TOKEN, f"{'b' * 32}.build/record.json": TOKEN})
    shell.write("k.hip", bare())
    shell.configure(rest=bare_target())
    assert holders(old)
    shell.rocmenv("smoke").succeeded()
    assert holders(old) == []


@pytest.mark.parametrize(
    "url",
    [
        f"git+https://name:{TOKEN}@example.org/rocmenv",
        f"git+https://{TOKEN}@example.org/rocmenv",
        f"git+https://example.org/rocmenv?access_token={TOKEN}",
    ],
)
def test_a_source_with_a_credential_is_refused(project, url):
    run = project.rocmenv("init", "--arch", "gfx1100", "--no-build", "--from", url)
    assert (run.status, TOKEN in run.stdout + run.stderr, os.listdir(project.root)) == (2, False, [])
    project.rocmenv(
        "init", "--arch", "gfx1100", "--no-build", "--from", "git+ssh://git@example.org/r"
    ).succeeded()


def test_a_command_with_a_secret_is_not_written(project):
    run = project.rocmenv("init", "--arch", "gfx1100", "--", "make", f"KEY={TOKEN}", env={"API_KEY": TOKEN})
    assert (run.status, TOKEN in run.stdout + run.stderr, os.listdir(project.root)) == (2, False, [])


def test_outside_git_nix_gets_only_what_the_flake_reads(project, source):
    private = f"private-{os.urandom(8).hex()}.env"
    project.configure(rest=target(sources=["k.hip"]))
    project.add_flake(source, 'shellHook = "export GREETING=${builtins.readFile ./nix/greeting.txt}";')
    fill(project.root, {private: TOKEN, "nix/greeting.txt": "hello"})
    shutil.rmtree(project.root / ".git")

    def copies():
        return list(Path("/nix/store").glob(f"*-source/{private}"))

    assert project.rocmenv("exec", "--", "printenv", "GREETING").succeeded().stdout == "hello\n"
    assert copies() == []
    project.develop("true").succeeded()
    assert copies()


def test_a_token_that_only_the_command_sets_is_not_written(project):
    run = project.rocmenv("init", "--arch", "gfx1100", "--no-build", "--", f"HUB_TOKEN={TOKEN}", "make")
    assert (run.status, os.listdir(project.root)) == (2, [])
    project.rocmenv("init", "--arch", "gfx1100", "--no-build", "--", "make", "KEY_TYPE=uint64_t").succeeded()


@pytest.mark.parametrize("password", ["it's-Kx93Vb71", "Grüße-Kx93Vb71"])
def test_a_password_is_known_however_it_is_quoted(shell, password):
    shell.write("k.hip", bare(before="#pragma message(WORD)\n#ifdef __gfx942__\n#error stop\n#endif"))
    shell.configure(
        ["gfx1100", "gfx942"], rest=target(capture=f'{HIPCC} -DWORD="\\"$DB_PASSWORD\\"" -c k.hip')
    )
    run = shell.rocmenv("smoke", "--json", env={"DB_PASSWORD": password})
    assert (list(run.statuses.values()), holders(shell.cache, "Kx93Vb71")) == (["passed", "failed"], [])
