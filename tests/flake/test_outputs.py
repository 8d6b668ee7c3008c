import json
import shutil
from pathlib import Path

import pytest

from tests.support.overlays import snapshot
from tests.support.project import CHECKOUT
from tests.support.sources import KERNEL, PROGRAM, target


def build(project, *arguments):
    return Path(
        project.run("nix", "build", "--no-link", "--print-out-paths", *arguments).succeeded().stdout.strip()
    )


def test_every_promised_output_evaluates(project, source):
    shown = project.run("nix", "flake", "show", "--json", source).succeeded().json
    names = {kind: sorted(shown[kind]["x86_64-linux"]) for kind in ("devShells", "packages", "checks")}
    assert names == {
        "devShells": ["default", "rocm-shell"],
        "packages": ["default", "rocm-sdk", "rocmenv"],
        "checks": [f"smoke-gfx{number}" for number in (1036, 1100, 1151, 1200, 1201, 942)],
    }
    project.run("nix", "flake", "check", "--no-build", source).succeeded()
    assert project.run("nix", "run", source, "--", "--version").stdout == "rocmenv 0.1.0\n"
    package = build(project, source)
    assert "complete" in (package / "share/bash-completion/completions/rocmenv").read_text()
    assert not (package / "nix-support").exists()


def test_every_lock_has_the_same_pin():
    locks = [CHECKOUT / "flake.lock", *CHECKOUT.glob("examples/*/flake.lock")]
    pins = [json.loads(lock.read_text())["nodes"]["nixpkgs"]["locked"] for lock in locks]
    assert len(pins) > 2
    assert all(pin == pins[0] for pin in pins)
    assert pins[0]["type"] == "github"


def test_the_nixpkgs_overlay_and_settings_given_in_nix(project, source):
    project.add_flake(source)
    text = (project.root / "flake.nix").read_text()
    text = text.replace(
        "rocmenv.lib.mkRocmShell",
        "(nixpkgs.legacyPackages.${system}.extend rocmenv.overlays.default).mkRocmShell",
    )
    text = text.replace("pkgs = nixpkgs.legacyPackages.${system};", 'MINE = "passed on";')
    project.write(
        "flake.nix",
        text.replace("config = ./rocmenv.toml;", 'archs = [ "GFX942" ]; components = [ "rocprim" ];'),
    )
    project.write("a.hip", "#include <rocprim/types.hpp>\n" + KERNEL)
    run = project.develop('echo "$MINE" >&2; rocmenv smoke a.hip --json')
    assert run.statuses == {("a.hip", "gfx942"): "passed"}
    assert "passed on" in run.stderr


def test_rocm_sdk_is_the_overlay_and_builds_with_no_environment(flake):
    sdk = build(flake, ".#rocm-sdk")
    assert snapshot(sdk) == snapshot(Path(flake.shell_env()["ROCM_OVERLAY"]))
    flake.write("a.hip", PROGRAM)
    flake.run("env", "-i", sdk / "bin/hipcc", "--offload-arch=gfx1100", "a.hip").succeeded()
    assert flake.run("env", "-i", "./a.out").stdout == "hipErrorNoDevice\n"


def test_rocmenvs_own_source_is_no_part_of_the_key(flake, source, tmp_path):
    before = flake.shell_env()
    edited = shutil.copytree(source, tmp_path / "edited", symlinks=True)
    with open(edited / "tooling/rocmenv/base/text.py", "a") as file:
        file.write("# edited\n")
    flake.add_flake(edited)
    after = flake.shell_env()
    assert after["shellHook"] != before["shellHook"]
    assert after["ROCM_OVERLAY"] == before["ROCM_OVERLAY"]


def test_checks_build_in_the_sandbox_of_another_store(flake, tmp_path):
    flake.configure(["gfx1100", "gfx1200"], rest=target(sources=["*.hip"]))
    flake.write(
        "a.hip",
        f"// {tmp_path}\n"
        + KERNEL.replace("{ out", "{\n#ifndef __GFX12__\nout").replace("; }", ";\n#endif\n}"),
    )
    flake.track()
    flake.develop("true").succeeded()
    build(flake, ".#rocm-sdk")
    offloaded = [
        "--max-jobs",
        "0",
        "--builders",
        f"{tmp_path}/builder x86_64-linux",
        "--option",
        "sandbox",
        "true",
    ]

    good = build(flake, ".#checks.x86_64-linux.smoke-gfx1100", *offloaded)
    assert 'tests="1" failures="0"' in (good / "junit.xml").read_text()
    assert (tmp_path / "builder" / good.relative_to("/")).exists()

    bad = flake.run("nix", "flake", "check", "-L", *offloaded)
    assert bad.status != 0
    assert "smoke-gfx1200" in bad.stderr
    assert "empty-kernel" in bad.stderr


@pytest.mark.slow
def test_a_check_builds_the_probes_where_there_is_no_target(flake):
    flake.configure(["gfx90a:xnack+"])
    report = (build(flake, '.#checks.x86_64-linux."smoke-gfx90a:xnack+"') / "junit.xml").read_text()
    assert '<testsuites name="rocmenv smoke" tests="6" failures="0" errors="0" skipped="0"' in report


def test_a_check_can_run_the_projects_scripts_and_keeps_its_log_short(flake, tmp_path):
    flake.configure(
        rest=target(sources=["*.hip"], prepare="head -n 1 z.sh | grep '^#!/nix/store/' && ./z.sh")
    )
    flake.write("a.sh", "#!/usr/bin/env X=1 bash\n").chmod(0o755)
    flake.write("z.sh", f"#!/usr/bin/env bash\necho '// {tmp_path}' >> a.hip\n").chmod(0o755)
    flake.write("a.hip", KERNEL)
    flake.track()
    build(flake, ".#checks.x86_64-linux.smoke-gfx1100")
    derivation = flake.run("nix", "eval", "--raw", ".#checks.x86_64-linux.smoke-gfx1100.drvPath").stdout
    log = flake.run("nix", "log", derivation).succeeded().stdout
    assert log.count("gfx1100") == 1
    assert "\x1b" not in log


@pytest.mark.parametrize(
    "folder", [".", *sorted(f"examples/{path.name}" for path in CHECKOUT.glob("examples/*"))]
)
def test_each_lock_is_current(project, source, tmp_path, folder):
    """With the real nix: the test bed's own overrides the input, and so never reads a lock."""
    copy = shutil.copytree(source, tmp_path / "copy", symlinks=True)
    shutil.copytree(CHECKOUT / "examples", copy / "examples")
    for command in (["git", "init", "-q"], ["git", "add", "-A"]):
        project.run(*command, cwd=copy).succeeded()
    metadata = ["/usr/bin/nix", "flake", "metadata", "--no-update-lock-file", "--offline"]
    project.run(*metadata, cwd=copy / folder).succeeded()

    flake = copy / folder / "flake.nix"
    flake.write_text(
        flake.read_text().replace("  outputs =", f'  inputs.new.url = "path:{source}";\n  outputs =')
    )
    assert "requires lock file changes" in project.run(*metadata, cwd=copy / folder).stderr


def test_a_rocm_that_is_too_old_is_refused_at_evaluation(flake):
    clr = 'old.rocmPackages.clr // { version = "6.4.3"; }'
    older = f"p: p.extend (_: old: {{ rocmPackages = old.rocmPackages // {{ clr = {clr}; }}; }})"
    text = (flake.root / "flake.nix").read_text()
    flake.write("flake.nix", text.replace("pkgs = nixpkgs", f"pkgs = ({older}) nixpkgs"))
    assert "has ROCm 6.4.3, and the shell needs 7.0 or later" in flake.develop("true").stderr
    run = flake.rocmenv("smoke", "--json")
    assert run.status == 2
    assert "rocmenv.inputs.nixpkgs" in run.finding("config-invalid")["message"]
