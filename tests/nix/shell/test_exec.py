import json
import os
import signal

import pexpect
import pytest

from tests.support.project import ROCMENV

AWKWARD = 'it\'s "$(touch pwned)" `x`\n\\ é'


@pytest.fixture
def asks_nix(flake, tmp_path):
    """Runs `exec`, and says whether that called Nix. The real nix still does the work."""
    spy, log = (
        flake.write("../spy/nix", f'#!/bin/sh\necho >>{tmp_path}/calls\nexec /opt/testbed/bin/nix "$@"\n'),
        tmp_path / "calls",
    )
    spy.chmod(0o755)

    def run():
        log.write_text("")
        flake.rocmenv("exec", "--", "true", env={"PATH": f"{spy.parent}:{flake.env['PATH']}"}).succeeded()
        return bool(log.read_text())

    return run


@pytest.mark.parametrize("git", [True, False])
def test_nix_is_called_only_when_the_shell_may_have_changed(flake, asks_nix, git):
    flake.configure(rest='watch = ["pins"]\n')
    files = [flake.write(name, "100") for name in ("nix/extra.nix", "pins/versions.json")]
    flake.write("a.hip", "1")
    flake.track() if git else flake.run("rm", "-rf", ".git")
    assert asks_nix()
    assert not asks_nix()

    flake.write("a.hip", "2")
    (flake.root / "flake.nix").touch()
    assert not asks_nix()
    flake.configure(rest='watch = ["pins"]\n[[target]]\nname = "new"\nsources = "a.hip"\n')
    assert not asks_nix()

    for file in (*files, flake.root / "rocmenv.toml"):
        status = file.stat()
        file.write_text(file.read_text().replace("100", "200"))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert asks_nix(), file
        assert not asks_nix(), file


def test_it_gives_the_environment_of_nix_develop(flake, source):
    hook = 'shellHook = "echo hello; export FROM_HOOK=$ROCM_PATH";'
    flake.add_flake(source, f"NOTE = builtins.fromJSON {json.dumps(json.dumps(AWKWARD))}; {hook}")
    flake.env["ROCM_PATH"] = flake.env["HIP_LIB_PATH"] = "/opt/rocm"
    developed = flake.shell_env()
    dumps = {
        "exec": flake.rocmenv("exec", "--", "env", "-0").succeeded().stdout,
        "env": flake.run("/bin/sh", "-c", flake.rocmenv("env").succeeded().stdout + "env -0")
        .succeeded()
        .stdout,
    }
    for how, dump in dumps.items():
        env = dict(entry.split("=", 1) for entry in dump.split("\0") if entry)
        assert env["NOTE"] == AWKWARD, how
        assert "hello" not in dump.replace(developed["shellHook"], ""), how
        for name in ("ROCM_PATH", "FROM_HOOK", "ROCM_TARGET_LST", "NIX_CFLAGS_COMPILE", "CXX", "HOME"):
            assert env[name] == developed[name], (how, name)
        assert not {"NIX_ENFORCE_PURITY", "HIP_LIB_PATH", "TMPDIR"} & set(env), how
        assert env["PATH"].endswith(flake.env["PATH"]), how
    printed = flake.rocmenv("env", "--json").json
    assert (printed["env"]["NOTE"], printed["unset"]) == (AWKWARD, ["HIP_LIB_PATH"])
    assert not (flake.root / "pwned").exists()


def test_arguments_streams_status_signals_and_the_terminal_pass_through(flake):
    script = 'cat; printf %s "$1"; echo oops >&2; exit 7'
    flake.rocmenv("exec", "true").succeeded()
    run = flake.rocmenv("exec", "--", "sh", "-c", script, "--json", AWKWARD, stdin="in:")
    assert (run.status, run.stdout, run.stderr) == (7, "in:" + AWKWARD, "oops\n")
    assert flake.rocmenv("exec", "printenv", "LC_CTYPE", env={"LANG": "C"}).stdout == ""
    absent = flake.rocmenv("exec", "--", "no-such")
    assert (absent.status, absent.stderr) == (127, "rocmenv: no-such: no such command in the shell\n")
    assert flake.rocmenv("exec", "--", "./rocmenv.toml").status == 126
    assert (
        flake.rocmenv("exec", "--", "grep", "SigIgn", "/proc/self/status").stdout
        == flake.run("grep", "SigIgn", "/proc/self/status").stdout
    )

    with flake.start(*ROCMENV, "exec", "--", "sh", "-c", "echo $$; exec sleep 60") as child:
        assert int(child.stdout.readline()) == child.pid
        child.terminate()
        assert child.wait() == -signal.SIGTERM

    check = [*ROCMENV[1:], "exec", "--", "sh", "-c", "test -t 0 && test -t 1"]
    assert pexpect.spawn(ROCMENV[0], check, cwd=flake.root, env=flake.env).wait() == 0


def test_the_command_does_not_run_without_an_overlay(flake):
    flake.configure(rest='[overrides]\nrocwmma = "absent"\n')
    run = flake.rocmenv("exec", "--", "touch", "ran")
    assert run.status == 2
    assert "override-missing" in run.stderr
    assert not (flake.root / "ran").exists()


def test_a_script_that_others_can_write_is_not_run(flake):
    flake.rocmenv("exec", "true").succeeded()
    (script,) = (flake.cache / "shells").glob("*.sh")
    script.write_text("touch planted")
    script.chmod(0o666)
    flake.rocmenv("exec", "true").succeeded()
    assert not (flake.root / "planted").exists()


def test_a_garbled_record_and_a_lost_list_of_run_paths_are_misses(flake):
    overlay = flake.rocmenv("exec", "printenv", "ROCM_OVERLAY").succeeded().stdout.strip()
    (record,) = (flake.cache / "shells").glob("*.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"flake": 1, "watch": [2]}))
    os.remove(f"{overlay}/.rocmenv/run-paths")
    assert "would remove 2 records" in flake.rocmenv("gc", "--dry-run").succeeded().stdout
    assert f"-rpath {overlay}/lib" in flake.rocmenv("exec", "printenv", "NIX_LDFLAGS").succeeded().stdout


def test_env_into_a_closed_pipe_or_a_full_disk(flake):
    flake.rocmenv("env").succeeded()
    reader, writer = os.pipe()
    os.close(reader)
    full = b"error[io-error]: No space left on device\n"
    full += b"  fix: check the path, its permissions, and the free space\n"
    for output, expected in ((writer, (b"", 1)), (os.open("/dev/full", os.O_WRONLY), (full, 2))):
        with flake.start(*ROCMENV, "env", stdout=output) as child:
            os.close(output)
            assert (child.stderr.read(), child.wait()) == expected


def test_outside_a_project(project):
    run = project.rocmenv("exec", "--", "true")
    assert run.status == 2
    assert "rocmenv init" in run.stderr
