"""One answer to whether a component supports an arch, in every command."""

import pytest

from rocmenv.gpu import support
from rocmenv.gpu.catalogue import ARCHS, COMPONENTS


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


@pytest.mark.parametrize(
    ("component", "arch", "answers", "needed"),
    [
        ("rocwmma", "gfx1103", ["no", "yes", "yes"], (7, 12)),
        ("rocwmma", "gfx1030", ["no", "no", "no"], None),
        ("hipblas", "gfx1031", ["no", "yes", "yes"], (7, 12)),
        ("hipblas", "gfx10-3-generic", ["partly", "yes", "yes"], (7, 12)),
        ("hipsparselt", "gfx1250", ["no", "yes", "yes"], (7, 14)),
        ("hipsparselt", "gfx942", ["yes", "yes", "yes"], None),
        ("composable_kernel", "gfx1103", ["unknown", "no", "yes"], None),
        ("rccl", "gfx1150", ["unknown", "no", "no"], None),
    ],
)
def test_support_goes_by_release(component, arch, answers, needed):
    assert [support.of(component, arch, release) for release in [(7, 2), (7, 14), (10, 0)]] == answers
    assert support.needed_release(component, arch) == needed


def test_every_arch_that_a_release_names_is_catalogued():
    for component in COMPONENTS.values():
        for listed in (*component.added.values(), *component.built_for.values()):
            assert set(listed) <= set(ARCHS), component.name
