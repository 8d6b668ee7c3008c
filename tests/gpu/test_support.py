"""One answer to whether a component supports an arch, in every command."""

import pytest

from rocmenv.gpu import support


@pytest.mark.parametrize(
    ("component", "arch", "answer"),
    [
        ("hipblaslt", "gfx1200", "yes"),
        ("hipblaslt", "gfx1102", "no"),
        ("hipblaslt", "gfx12-generic", "yes"),
        ("hipblaslt", "gfx11-generic", "partly"),
        ("hipblaslt", "gfx10-3-generic", "no"),
        ("hipblas", "gfx90a:xnack+", "yes"),
        ("hipblas", "gfx803", "no"),
        ("rocwmma", "gfx12-generic", "no"),
        ("rocprim", "gfx1100", "unknown"),
        ("rocwmma", "gfx1299", "unknown"),
    ],
)
def test_the_catalogues_answer(component, arch, answer):
    assert support.of(component, arch) == answer


@pytest.mark.parametrize(("arch", "supported"), [("gfx12-generic", True), ("gfx11-generic", False)])
def test_archs_and_scan_agree_on_a_generic_target(project, arch, supported):
    project.write("k.hip", "#include <hipblaslt/hipblaslt.h>\n")
    [facts] = project.rocmenv("archs", arch, "--json").json["archs"]
    assert ("hipblaslt" in facts["components"], "hipblaslt" in facts["partly"]) == (supported, not supported)
    assert project.rocmenv("scan", "--arch", arch, "--json").codes == (
        [] if supported else ["component-arch"]
    )
