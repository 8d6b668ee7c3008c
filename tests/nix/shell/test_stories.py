"""The main job, from end to end."""

import re
import shutil

import pexpect
import pytest

from tests.support.project import CASES, CHECKOUT
from tests.support.sources import target

SOURCE = (CASES / "sources/arch_gated_include.hip").read_text()
NEW, OLD = ("new", r"2\.(3[4-9]|[4-9]\d)"), ("old", r"2\.26")


@pytest.mark.parametrize(
    ("nix", "version", "step"),
    [
        (*NEW, "nix develop"),
        (*OLD, "rebuild-overlay"),
        pytest.param(*NEW, "rebuild-overlay", marks=pytest.mark.slow),
        pytest.param(*OLD, "nix develop", marks=pytest.mark.slow),
    ],
)
def test_a_header_that_only_one_arch_includes(flake, nix, version, step):
    flake.env["TESTBED_NIX"] = nix
    assert re.search(version, flake.run("nix", "--version").stdout)
    # The reported case with rocPRIM for rocWMMA, whose Debian package cannot compile.
    flake.write("attention.hip", SOURCE.replace("rocwmma/rocwmma.hpp", "rocprim/types.hpp"))
    targets = target(sources=["attention.hip"])
    flake.configure(["gfx1100", "gfx1200"], rest=targets)

    before = flake.develop("rocmenv smoke --json")
    assert before.status == 1
    assert before.statuses == {("code", "gfx1100"): "passed", ("code", "gfx1200"): "failed"}
    finding = before.finding("component-missing")
    assert (finding["file"], finding["line"], finding["archs"]) == ("attention.hip", 3, ["gfx1200"])
    assert 'add "rocprim" to components in rocmenv.toml' in finding["fix"]

    flake.configure(["gfx1100", "gfx1200"], ["rocprim"], targets)
    if step == "nix develop":
        after = flake.develop("rocmenv smoke --json")
        assert "+ rocprim 7." in after.stderr
    else:
        assert re.match(r"\+ rocprim 7\.\S+\nbuilt: ", flake.rocmenv("rebuild-overlay").succeeded().stdout)
        after = flake.rocmenv("smoke", "--json")
        assert "the project's flake" in after.json["rocm"]
    assert set(after.succeeded().statuses.values()) == {"passed"}
    assert len(list(flake.cache.glob("overlays/*"))) == 2


def test_the_reported_case_with_a_complete_rocwmma(flake, complete_rocwmma):
    flake.write("attention.hip", SOURCE)
    flake.configure(["gfx1200"])
    assert "rocwmma" in flake.rocmenv("smoke", "attention.hip", "--json").finding("component-missing")["fix"]
    flake.configure(["gfx1200"], ["rocwmma"], f'[overrides]\nrocwmma = "{complete_rocwmma}"\n')
    flake.rocmenv("smoke", "attention.hip").succeeded()


@pytest.mark.parametrize("nix", ["new", "old"])
@pytest.mark.slow
def test_an_interactive_shell_goes_stale_and_doctors_advice_fixes_it(flake, nix):
    env = flake.environment({"TESTBED_NIX": nix, "TERM": "dumb", "NO_COLOR": "1"})
    terminal = pexpect.spawn("bash", ["--norc"], cwd=flake.root, env=env, encoding="utf-8", timeout=300)

    def type_in(command):
        terminal.sendline(command)
        terminal.sendline('echo "status=$? in=${ROCM_OVERLAY:+shell}."')
        terminal.expect(r"status=(\d+) in=(\w*)\.")
        return int(terminal.match[1]), terminal.match[2], terminal.before

    def enter(command):
        terminal.sendline(command)
        terminal.expect("new overlay|entered")
        assert type_in("true")[1] == "shell"

    flake.write(
        "flake.nix",
        (flake.root / "flake.nix").read_text().replace(".toml;", '.toml; shellHook = "echo entered";'),
    )
    enter("nix develop .#rocm-shell")
    flake.configure(components=["rocprim"])
    status, _, output = type_in("rocmenv doctor")
    assert status == 1
    assert "shell-stale" in output
    advice = re.search(r"leave this shell and run\s+`([^`]+)`", output)[1]

    terminal.sendline("exit")
    terminal.expect(r"\nexit")
    enter(advice)
    status, _, output = type_in("rocmenv doctor")
    assert status == 0, output
    assert not re.search(r"(error|warning)\[", output)
    terminal.close(force=True)


def test_the_four_commands_then_a_cmake_and_a_makefile_project(flake):
    for name in ("blas", "make"):
        shutil.copytree(
            CHECKOUT / "examples" / name,
            flake.root / name,
            ignore=shutil.ignore_patterns("*.toml", "flake.*"),
        )
    targets = target("blas", cmake="blas") + target("make", capture="make -C make")
    flake.configure(["gfx1100", "gfx942"], ["hipblas"], targets)
    flake.develop("""set -e
        rocmenv smoke --arch gfx942
        rocmenv doctor; rocmenv rebuild-overlay --strict; rocmenv smoke --probes --strict
        cmake -S blas -B build -DCMAKE_HIP_ARCHITECTURES=gfx1200 && cmake --build build
        make -C make
    """).succeeded()
    for program, arch in (("build/norm", "gfx1200"), ("make/reduce", "gfx942")):
        built = flake.rocmenv("inspect", program, "--json").json["code_objects"]
        assert {entry["arch"] for entry in built} == {arch}
        assert "no GPU" in flake.run("env", "-i", f"./{program}").stdout
