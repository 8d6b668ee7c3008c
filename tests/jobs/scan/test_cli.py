from tests.support.project import CASES


def test_text_needs_no_config_and_no_program(project):
    for name in ("arch_gated_include.hip", "ptx_float.hip"):
        project.write(name, (CASES / "sources" / name).read_bytes())
    run = project.rocmenv("scan", env={"PATH": ""})
    assert run.status == 1
    for text in ("the default", "rocwmma  gfx1200", "error[ptx-asm]", "ptx_float.hip:2", "2 files: 1 error"):
        assert text in run.stdout


def test_json_and_strict_with_the_config_of_the_scanned_project(project):
    project.write("sub/rocmenv.toml", 'archs = ["gfx942"]')
    project.write("sub/a.hip", "#define WARP_SIZE 32\n#include <hipcub/hipcub.hpp>")
    run = project.rocmenv("scan", "sub", "--json", "--strict")
    assert (run.status, run.json["ok"], run.codes) == (1, False, ["wave-size"])
    assert run.json["components"] == {"hipcub": ["gfx942"]}
    assert "hip_sources" not in run.json


def test_a_path_that_is_not_there(project):
    run = project.rocmenv("scan", "absent")
    assert (run.status, "absent does not exist" in run.stderr) == (2, True)
