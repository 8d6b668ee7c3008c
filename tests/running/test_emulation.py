"""What `--emulate` does around the emulator, with scripts that are called as its launchers are."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from tests.support.pretend_gpus import script
from tests.support.sources import STRAY_ACCESSES, STRAY_MESSAGES, bare, bare_target, target

RDNA, GCN, MATRIX = "gfx1030", "gfx906", "gfx1100"
# The config has the GPU's arch. As the real one does, it leaves a file in its folder.
ROCJITSU = """test "$1 $3" = "--config --" || exit 9
export PRETEND_GPUS=$(cat "$2") LD_PRELOAD=LIBRARY
echo "$2" > "$ROCJITSU_RUNTIME_DIR/config_path"
shift 3
exec "$@"
"""
# It binds a socket 54 bytes below its folder, and the path of one holds 107.
MIRAGE = """test "$1 $2 $4 $5" = "run --config --in-process --workdir" || exit 9
test ${#MIRAGE_RUNTIME} -le 53 || exit 9
export PRETEND_GPUS=$(cat "$3") LD_PRELOAD=LIBRARY
cd "$6"; shift 6
while [ "$1" = --env ]; do export "$2"; shift 2; done
shift
exec "$@"
"""


@pytest.fixture
def install(shell, pretend, shared):
    # In one place, as PATH is part of what the probes are cached by.
    prefix = shared / "emulator"
    shell.env["PATH"] += f":{prefix}/bin"

    def make(name="rocjitsu", body=ROCJITSU, archs=(RDNA,), run="true"):
        library = shutil.copy(pretend, shell.root / "librocjitsu.so")
        script(shell, prefix / "bin" / name, body.replace("LIBRARY", str(library)))
        configs = {f"{RDNA}.json": RDNA, f"{GCN}.json": "gfx900", f"{GCN}_vega_kmd.json": f"{GCN}:xnack-"}
        for file, gpu in (configs | {f"{MATRIX}_w7900.json": MATRIX}).items():
            shell.write(prefix / "share/rocjitsu/configs" / file, gpu)
        shell.write("a.hip", bare())
        shell.configure(archs, rest=f'[runners]\n"*" = "false"\n{bare_target(run=run)}')
        return prefix

    yield make
    shutil.rmtree(prefix, ignore_errors=True)


def emulate(shell, *arguments, **options):
    return shell.rocmenv("smoke", "--emulate", "--json", *arguments, **options)


def test_with_no_emulator_it_exits_2_and_says_how_to_get_one(shell, install):
    shutil.rmtree(install() / "share")
    run = emulate(shell)
    assert (run.status, run.codes) == (2, ["tool-missing"])
    assert "has no GPU configs" in run.finding("tool-missing")["message"]
    run = emulate(shell, env={"PATH": shell.env["PATH"].rpartition(":")[0]})
    assert run.status == 2
    assert "amdrocm-emulation" in run.finding("tool-missing")["fix"]


@pytest.mark.parametrize(("name", "body"), [("rocjitsu", ROCJITSU), ("mirage", MIRAGE)])
def test_each_arch_runs_on_its_own_gpu_and_one_that_it_lacks_is_unsupported(shell, install, name, body):
    archs = (RDNA, GCN, "gfx1010", f"{GCN}:xnack+")
    install(name, body, archs, run='echo $PRETEND_GPUS $HSA_OVERRIDE_GFX_VERSION > "$ROCMENV_ARCH"')
    real = {"HIP_VISIBLE_DEVICES": "5", "HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    run = emulate(shell, "--junit", "out.xml", "--strict", env=real).succeeded()
    assert [run.statuses["code (run)", arch] for arch in archs] == [*["passed"] * 2, *["unsupported"] * 2]
    assert [(shell.root / arch).read_text() for arch in archs[:2]] == [f"{RDNA}\n", f"{GCN}:xnack-\n"]
    assert [run.cells[row, RDNA]["emulated"] for row in ("code", "code (run)")] == [False, True]
    cases = ElementTree.parse(shell.root / "out.xml").findall(".//testcase[@classname='code (run)']")
    assert cases[0].get("name") == f"{RDNA} (emulated)"
    assert "ran (emulated)" in shell.rocmenv("smoke", "--emulate", env=real).stdout


def test_an_emulated_program_can_find_the_cxx_library_that_the_emulator_needs(shell, install):
    install(run='for folder in $(echo "$LD_LIBRARY_PATH" | tr : " "); do ls $folder; done > found')
    emulate(shell).succeeded()
    assert "libstdc++.so.6" in (shell.root / "found").read_text()


def test_with_no_arch_that_it_has_the_run_fails(shell, install):
    install(archs=["gfx1010"])
    run = emulate(shell)
    assert (run.status, "nothing was run" in run.finding("not-checked")["message"]) == (1, True)


def test_a_probe_that_fails_for_a_known_cause_is_not_blamed_on_it(shell, install):
    says = "echo 'error while loading shared libraries: libelf.so.1: cannot open shared object file'"
    install(body=ROCJITSU.replace('exec "$@"', f'test "$2" != 0 || {{ {says}; exit 127; }}\nexec "$@"'))
    run = emulate(shell)
    assert (run.status, run.codes) == (1, ["shared-library-missing"])


def test_archs_run_side_by_side_and_leave_nothing(shell, install):
    meet = f"until test -e {RDNA} -a -e {GCN}; do sleep 0.05; done"
    install(archs=(RDNA, GCN), run=f'echo "$ROCJITSU_RUNTIME_DIR" > {{arch}}; {meet}')
    emulate(shell, "-j2", "--timeout", "60").succeeded()
    folders = {shell.root / (shell.root / arch).read_text().strip() for arch in (RDNA, GCN)}
    assert len(folders) == 2
    assert not any(folder.exists() for folder in folders)


def test_a_probe_that_computes_wrongly_blames_the_emulator(shell, install):
    # The pretended GPU gets the matrix probe wrong.
    install(archs=(RDNA, MATRIX), run="test ! -e broken")
    run = emulate(shell).succeeded()
    finding = run.finding("wrong-result")
    assert (finding["severity"], finding["archs"]) == ("warning", [MATRIX])
    assert finding["message"].startswith("the emulator cannot be trusted with matrix instructions")
    assert "ROCm" not in finding["fix"]
    assert [run.statuses[f"{row} (run)", MATRIX] for row in ("matrix", "code")] == ["unsupported", "passed"]

    install(archs=(MATRIX,), run="false")
    assert "fails its own control for matrix" in emulate(shell).finding("run-failed")["fix"]
    install(archs=(RDNA,), run="false")
    assert "its own control" not in emulate(shell).finding("run-failed")["fix"]


def test_an_emulator_that_fails_the_simplest_probe_runs_no_target(shell, install):
    install(run="touch ran")
    run = emulate(shell, env={"PRETEND_FAULT": "idle-0"})
    assert (run.status, run.statuses["code (run)", RDNA]) == (1, "skipped")
    assert "the emulator cannot be trusted" in run.finding("wrong-result")["message"]
    assert not (shell.root / "ran").exists()


def test_an_emulator_that_is_given_as_a_runner_is_known_for_one(shell, install):
    config = install() / f"share/rocjitsu/configs/{RDNA}.json"
    runner = ["env", f"ROCJITSU_RUNTIME_DIR={shell.root}", "rocjitsu", "--config", str(config), "--"]
    shell.configure([RDNA], rest=f"[runners]\n{RDNA} = {json.dumps(runner)}\n")
    assert (
        shell.rocmenv("smoke", "--run", "--probes", "--json").succeeded().cells["hip (run)", RDNA]["emulated"]
    )


def test_doctor_says_what_can_be_emulated_and_still_cannot_run(shell, install):
    configs = install(archs=["gfx1100"]) / "share/rocjitsu/configs"
    doctor = ("doctor", "--arch", f"{RDNA},gfx1010")
    report = shell.rocmenv(*doctor, "--json").succeeded().json
    assert (report["can_emulate"], report["can_run"]) == ([RDNA], False)
    assert f"Can emulate: {RDNA}\n" in shell.rocmenv(*doctor).stdout
    (configs / f"{RDNA}.json").write_text("")
    run = shell.rocmenv(*doctor, "--json").succeeded()
    assert (run.json["can_emulate"], run.finding("run-failed")["severity"]) == ([], "warning")
    shutil.rmtree(configs)
    assert "Can emulate: no (AMD's emulator was not found)" in shell.rocmenv(*doctor).stdout


def test_stray_accesses_are_found_and_a_check_that_misses_its_control_is_not_claimed(shell, install):
    install()
    shell.write("a.hip", STRAY_ACCESSES)
    # Whatever the command makes of the program's end.
    shell.configure([RDNA], rest=target(sources="a.hip", run="{program} $HOW || true"))
    run = emulate(shell, env={"HOW": "well"}).succeeded()
    assert [run.statuses[f"{row} (run)", RDNA] for row in ("out-of-bounds", "lds-race")] == [
        "passed",
        "unsupported",
    ]
    assert run.cells["lds-race (run)", RDNA]["reason"].startswith("not checked")
    for how, message in STRAY_MESSAGES.items():
        finding = emulate(shell, env={"HOW": how}).finding("out-of-bounds")
        assert (finding["message"].startswith(message), finding["line"]) == (True, 15), finding
