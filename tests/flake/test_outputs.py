import json
import shutil
from pathlib import Path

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
    assert pins == [pins[0]] * 3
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
    with open(edited / "tooling/rocmenv/text.py", "a") as file:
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


def test_a_check_builds_the_probes_where_there_is_no_target(flake):
    flake.configure(["gfx90a:xnack+"])
    report = (build(flake, '.#checks.x86_64-linux."smoke-gfx90a:xnack+"') / "junit.xml").read_text()
    assert '<testsuites name="rocmenv smoke" tests="6" failures="0" errors="0" skipped="0"' in report
