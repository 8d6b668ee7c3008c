import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.gpu.kfd import Gpu, arch_name
from rocmenv.gpu.visibility import (
    CUDA,
    HIP,
    OVERRIDE,
    ROCR,
    apply_masks,
    parse_override,
    runtime_arch,
    version_of,
)

GPUS = [Gpu(1 + index, "gfx1031", unique_id=uid << 48) for index, uid in enumerate([0xAB01, 0xAB02, 0])]


@pytest.mark.parametrize(
    ("env", "seen"),
    [
        ({}, [0, 1, 2]),
        ({ROCR: ""}, []),
        ({ROCR: " 2 , 0"}, [2, 0]),
        ({ROCR: "0,0,1"}, [0]),
        ({ROCR: "1,7,0"}, [1]),
        ({ROCR: "gpu-AB02,0"}, [1, 0]),
        ({ROCR: "GPU-ab"}, []),
        ({ROCR: "GPU-XX"}, []),
        ({HIP: ""}, [0, 1, 2]),
        ({HIP: "0,0,1"}, [0, 1]),
        ({HIP: "0, 1"}, [0]),
        ({HIP: "-1"}, []),
        ({HIP: "GPU-ab02000000000000"}, [1]),
        ({HIP: "1", CUDA: "2"}, [1]),
        ({HIP: "", CUDA: "2"}, [2]),
        ({ROCR: "1", HIP: "1"}, []),
        ({ROCR: "2,1", HIP: "1"}, [1]),
        ({"GPU_DEVICE_ORDINAL": "1"}, [0, 1, 2]),
    ],
)
def test_masks(env, seen):
    assert apply_masks(GPUS, env).visible == [GPUS[index] for index in seen]


@given(st.dictionaries(st.sampled_from([ROCR, HIP, CUDA]), st.text("0123,- GPUab²") | st.text()))
def test_masks_only_ever_narrow(env):
    result = apply_masks(GPUS, env)
    assert len(set(result.visible)) == len(result.visible)
    assert set(result.visible) <= set(result.rocr) <= set(GPUS)


@pytest.mark.parametrize(
    "value", ["", "gfx1030", "10.3", "10.3.0 ", "10.3.0.1", "64.0.0", "9.0.a", '"9.0.0"']
)
def test_malformed_overrides(value):
    assert parse_override(value) is None


@given(st.integers(6, 19), st.integers(0, 9), st.integers(0, 15))
def test_an_override_and_its_arch_agree(major, minor, stepping):
    assert version_of(arch_name(*parse_override(f"{major}.{minor}.{stepping}"))) == (major, minor, stepping)


def test_the_override_of_a_node_wins():
    env = {OVERRIDE: "10.3.0", f"{OVERRIDE}_2": "9.0.10"}
    assert [runtime_arch(gpu, env) for gpu in GPUS] == ["gfx1030", "gfx90a", "gfx1030"]
