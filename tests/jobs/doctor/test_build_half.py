"""The checks of Nix, the shell, the overlay, the compiler and the components."""

import shutil
from pathlib import Path

import pytest

from rocmenv.jobs.doctor.checks.nix_checks import judge_version
from tests.support.overlays import fill


@pytest.mark.parametrize(
    ("text", "summary", "severities"),
    [
        ("nix (Nix) 2.34.8", "Nix 2.34.8", []),
        ("nix (Nix) 2.26.0pre20250101_abc", "Nix 2.26.0pre20250101_abc", []),
        ("nix (Nix) 2.18.1", "Nix 2.18.1", ["warning"]),
        ("nix (Nix) 2.8.0", "Nix 2.8.0", ["error"]),
        ("nix (Lix, like Nix) 2.91.1", "Lix 2.91.1", []),
        ("nix (Determinate Nix 3.22.0) 2.35.1", "Determinate Nix 3.22.0 (Nix 2.35.1)", []),
        ("", "version unknown", ["warning"]),
    ],
)
def test_nix_versions(text, summary, severities):
    outcome = judge_version(text)
    assert (outcome.summary, [finding.severity for finding in outcome.findings]) == (summary, severities)


def doctor(project, *arguments, **options):
    run = project.rocmenv("doctor", "--json", *arguments, **options)
    assert all(finding["fix"] for finding in run.json["findings"])
    return run


def status_of(run, name):
    return next(check["status"] for check in run.json["checks"] if check["id"] == name)


def test_a_healthy_shell_and_each_way_to_spoil_it(flake):
    outside = doctor(flake).succeeded()
    assert (outside.codes, outside.json["can_build"], outside.json["can_run"]) == ([], True, False)
    flake.env = flake.shell_env()
    healthy = doctor(flake).succeeded()
    names = ("nix", "flakes", "flake-files", "shell", "overlay", "variables", "compiler", "device-libs")
    assert (healthy.codes, {status_of(healthy, name) for name in names}) == ([], {"passed"})

    assert doctor(flake, env={"NIX_CONFIG": "experimental-features = nix-command"}).codes == [
        "flakes-disabled"
    ]
    assert (
        "ROCM_PATH is /elsewhere"
        in doctor(flake, env={"ROCM_PATH": "/elsewhere"}).finding("shell-variables")["message"]
    )
    assert doctor(flake, "--arch", "gfx1210").status == 2

    flake.write("nix/new.nix", "{ }")
    assert doctor(flake).finding("untracked-file")["fix"] == "run `git add nix/new.nix`"
    flake.track()

    flake.configure(
        rest='# A comment and a target leave the shell as it is.\n[[target]]\nname = "a"\ncmake = "."\n'
    )
    assert doctor(flake).codes == []
    original = (flake.root / "flake.nix").read_text()
    flake.write("flake.nix", original.replace(".toml;", '.toml; EXTRA = "1";'))
    assert "the flake has changed" in doctor(flake).finding("shell-stale")["message"]
    flake.write("flake.nix", original)

    for root in flake.cache.glob("roots/*"):
        root.unlink()
    (Path(flake.env["ROCM_OVERLAY"]) / "include/hip/hip_runtime.h").unlink()
    damaged = doctor(flake)
    assert (damaged.codes, damaged.json["can_build"]) == (["overlay-damaged", "overlay-unrooted"], False)
    assert "include/hip/hip_runtime.h is missing" in damaged.finding("overlay-damaged")["message"]
    assert flake.rocmenv("rebuild-overlay").stdout.startswith("repaired 1 path")
    assert doctor(flake).codes == []

    shutil.rmtree(flake.cache / "overlays")
    assert doctor(flake).codes == ["overlay-damaged"]
    assert flake.rocmenv("rebuild-overlay", "--json").codes == []
    assert doctor(flake).codes == []
    assert not (flake.root / "flake.lock").exists()


def test_an_untracked_config_is_one_finding(flake):
    flake.run("git", "rm", "-qf", "--cached", "rocmenv.toml").succeeded()
    run = doctor(flake)
    assert (run.status, run.codes, run.json["can_build"]) == (1, ["untracked-file"], False)


@pytest.mark.slow
def test_debians_incomplete_rocwmma_is_broken(enter):
    run = doctor(enter("rocwmma"), "--arch", "gfx1036,gfx1100,gfx1200")
    finding = run.finding("component-broken")
    assert (run.status, run.json["can_build"], run.codes) == (1, False, ["component-broken"])
    assert finding["archs"] == ["gfx1100", "gfx1200"]
    assert "rocwmma" in finding["message"]
    assert "[overrides]" in finding["fix"]


def test_missing_device_libraries(enter, tmp_path):
    partial = fill(tmp_path / "libs", {"amdgcn/bitcode/README": ""})
    run = doctor(enter(rest=f'[overrides]\nrocm-device-libs = "{partial}"\n'))
    assert (run.codes, run.json["can_build"]) == (["device-libs"], False)
    assert (status_of(run, "device-libs"), status_of(run, "compiler")) == ("failed", "skipped")


def test_a_git_that_fails_is_not_taken_for_no_repository(flake):
    flake.write(".git/index", "junk")
    # With no ROCm to be had, no probe is built.
    run = doctor(flake, env={"XDG_CACHE_HOME": flake.root / "a,b"})
    [check] = [check for check in run.json["checks"] if check["id"] == "flake-files"]
    assert check["status"] == "skipped"
    assert "index" in check["summary"]
