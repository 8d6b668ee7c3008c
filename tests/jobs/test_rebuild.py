import os
from pathlib import Path

import pexpect

from tests.support.project import ROCMENV


def rebuild(project, *arguments, **options):
    return project.rocmenv("rebuild-overlay", "--json", *arguments, **options)


def test_it_says_what_changed_and_then_does_nothing(flake):
    flake.configure(components=["rocwmma"])
    first = rebuild(flake).succeeded().json
    assert first["rebuilt"]
    assert {"clr", "rocwmma"} <= set(first["added"])

    flake.configure(components=["hipcub"])
    second = rebuild(flake).json
    assert (second["added"], second["removed"], second["changed"]) == (["hipcub", "rocprim"], ["rocwmma"], [])
    assert Path(first["overlay"], "include/rocwmma").is_dir()

    sentinel = Path(second["overlay"], ".complete").stat()
    flake.configure(["gfx942"], ["rocprim", "hipcub"])
    third = rebuild(flake, cwd=flake.write("deep/er/file", "").parent).json
    assert (third["overlay"], third["rebuilt"], third["added"]) == (second["overlay"], False, [])
    after = Path(third["overlay"], ".complete").stat()
    assert (after.st_ino, after.st_ctime_ns) == (sentinel.st_ino, sentinel.st_ctime_ns)
    assert not (flake.root / "flake.lock").exists()


def test_an_older_shell_is_told_how_to_get_the_new_one(flake):
    inside = flake.shell_env()
    assert rebuild(flake, env=inside).codes == []
    flake.configure(components=["rocprim"])
    run = rebuild(flake, env=inside).succeeded()
    assert "nix develop .#rocm-shell" in run.finding("shell-stale")["fix"]
    assert run.json["overlay"] != inside["ROCM_OVERLAY"]


def test_it_warns_of_a_build_folder_of_the_older_overlay(flake):
    old = rebuild(flake).json["overlay"]
    flake.write("build/CMakeCache.txt", f"CMAKE_HIP_COMPILER:FILEPATH={old}/bin/clang++\n")
    assert rebuild(flake).codes == []
    flake.configure(components=["rocprim"])
    assert "--fresh" in rebuild(flake).finding("cmake-cache-stale")["fix"]


def test_what_nix_refuses_is_explained(flake):
    flake.configure(components=["cublas"])
    run = rebuild(flake)
    assert run.status == 2
    finding = run.finding("config-invalid")
    assert '"cublas" is not a package' in finding["message"]
    assert (finding["file"], finding["line"]) == ("rocmenv.toml", 2)
    assert finding["fix"] == 'did you mean "hipblas"?'

    flake.configure()
    flake.run("git", "rm", "-qf", "--cached", "rocmenv.toml").succeeded()
    assert rebuild(flake).finding("untracked-file")["file"] == "rocmenv.toml"

    flake.track()
    flake.write("flake.nix", "{ outputs = _: oops; }")
    lines = rebuild(flake).finding("nix-failed")["message"].splitlines()
    assert "undefined variable 'oops'" in lines[1]
    assert lines[-1].index("^") == lines[-2].index("oops")
    flake.write("flake.nix", "{ outputs = _: { }; }")
    assert rebuild(flake).codes == ["no-project"]
    assert rebuild(flake, env={"PATH": ""}).codes == ["nix-missing"]


def test_a_failed_build_shows_its_own_error_and_not_its_dependants(flake, source):
    package = 'nixpkgs.legacyPackages.${system}.runCommand "tool" { } "echo no such tool; exit 1"'
    flake.add_flake(source, f"packages = [ ({package}) ];")
    assert "no such tool" in rebuild(flake).finding("nix-failed")["message"]


def test_it_asks_before_compiling_rocm(flake):
    template = (flake.root / "flake.nix").read_text()

    def use_a_component_that_no_cache_has():
        package = f'prev.runCommand "half-{os.urandom(8).hex()}" {{ version = "1"; }} "mkdir -p $out/include"'
        overlay = f"(_: prev: {{ rocmPackages = prev.rocmPackages // {{ half = {package}; }}; }})"
        flake.write(
            "flake.nix", template.replace("Packages.${system};", f"Packages.${{system}}.extend {overlay};")
        )

    def on_a_terminal(answer):
        child = pexpect.spawn(
            ROCMENV[0], [*ROCMENV[1:], "rebuild-overlay"], cwd=flake.root, env=flake.env, timeout=120
        )
        if answer:
            child.expect(r"No binary cache has half.*Go on\?")
            child.sendline(answer)
        output = child.read().decode()
        return child.wait(), output

    flake.configure(components=["half"])
    use_a_component_that_no_cache_has()
    status, output = on_a_terminal("n")
    assert (status, "building" in output) == (2, False)
    status, output = on_a_terminal("y")
    assert (status, "building" in output) == (0, True)
    assert "from source" not in on_a_terminal(None)[1]

    use_a_component_that_no_cache_has()
    run = rebuild(flake).succeeded()
    assert "from source" in run.stderr
    assert run.json["changed"] == ["half"]
