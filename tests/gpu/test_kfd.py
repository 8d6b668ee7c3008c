import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.gpu import kfd
from rocmenv.gpu.present import present_archs, resolve_archs
from tests.support.sysroot import VERSIONS, machine, put


@pytest.fixture(autouse=True)
def no_override(monkeypatch):
    monkeypatch.delenv("HSA_OVERRIDE_GFX_VERSION", raising=False)


def test_nodes_come_in_numeric_order_without_the_cpus(tmp_path):
    gpus = kfd.gpus(machine(tmp_path, *VERSIONS, cpus=2))
    assert [gpu.arch for gpu in gpus] == list(VERSIONS)
    assert (gpus[0].node, gpus[0].render_node, gpus[0].compute_units) == (2, "/dev/dri/renderD128", 48)


def test_an_old_apu_is_a_gpu_with_no_arch_or_uuid():
    gpu = kfd.gpu_of(0, {"cpu_cores_count": 4, "simd_count": 44, "location_id": 31232})
    assert (gpu.arch, gpu.uuid, gpu.pci) == (None, None, "0000:7a:00.0")


@given(st.dictionaries(st.from_regex(r"[a-z_]{1,9}", fullmatch=True), st.integers(0, 2**64 - 1)), st.text())
def test_properties_survive_junk(properties, junk):
    text = junk + "\n" + "".join(f"{key} {value}\r\n" for key, value in properties.items())
    assert kfd.parse_properties(text).items() >= properties.items()


def test_access_is_tried(tmp_path):
    assert kfd.access(put(tmp_path, "kfd")) == "ok"
    assert kfd.access(tmp_path / "none") == "missing"
    assert kfd.access(tmp_path) == "failed"


def test_native_is_the_gpus_present(tmp_path):
    machine(tmp_path, "gfx1100", "gfx1036", "gfx1100")
    assert resolve_archs(["gfx942, NATIVE", "gfx1036"], tmp_path) == ["gfx942", "gfx1100", "gfx1036"]


def test_native_follows_an_override_that_the_gpu_can_run(tmp_path, monkeypatch):
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0")
    assert present_archs(machine(tmp_path, "gfx1031", "gfx1100")) == ["gfx1030", "gfx1100"]


@pytest.mark.parametrize(("archs", "why"), [((), "no AMD GPU"), ((None,), "too old")])
def test_native_with_no_arch_says_why(tmp_path, archs, why):
    assert present_archs(machine(tmp_path, *archs)) == []
    with pytest.raises(UserError, match=why):
        resolve_archs(["native"], tmp_path)
