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
    only_device,
    parse_override,
    runtime_arch,
    siblings,
    version_of,
)

GPUS = [
    Gpu(1 + index, "gfx1031", unique_id=uid << 48, runtime_node=1 + index)
    for index, uid in enumerate([0xAB01, 0xAB02, 0])
]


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
        ({HIP: ""}, []),
        ({CUDA: ""}, []),
        ({HIP: '"2,0" '}, [2, 0]),
        ({HIP: '""', CUDA: "1"}, [1]),
        ({ROCR: '"0"'}, []),
        ({HIP: "0,0,1"}, [0, 1]),
        ({HIP: "0, 1"}, [0]),
        ({HIP: "-1"}, []),
        ({HIP: "GPU-ab02000000000000"}, [1]),
        ({HIP: "1", CUDA: "2"}, [1]),
        ({HIP: "", CUDA: "2"}, []),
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


def test_windows_keeps_its_own_order():
    assert apply_masks(GPUS, {HIP: "2,0"}, reorders=False).visible == [GPUS[0], GPUS[2]]


@pytest.mark.parametrize("reorders", [True, False])
@pytest.mark.parametrize(
    "env", [{}, {HIP: "2,2,0,"}, {CUDA: '"2,1"'}, {ROCR: "2,1"}, {ROCR: "2,1", HIP: "1,0"}]
)
def test_a_mask_for_one_device_leaves_that_device(env, reorders):
    for device, gpu in enumerate(apply_masks(GPUS, env, reorders=reorders).visible):
        narrowed = env | only_device(device, env, reorders=reorders)
        assert apply_masks(GPUS, narrowed, reorders=reorders).visible == [gpu]


@pytest.mark.parametrize(
    ("arch", "advised"),
    [
        ("gfx1100", ["gfx1101", "gfx1102", "gfx1103"]),
        ("gfx1103", ["gfx1102"]),
        ("gfx1152", ["gfx1150", "gfx1153", "gfx1154", "gfx1102", "gfx1103"]),
        ("gfx1010", ["gfx1013"]),
        ("gfx942", []),
        ("gfx950", []),
        ("gfx1250", []),
    ],
)
def test_advice_never_names_more_instructions_or_more_registers(arch, advised):
    assert siblings(arch) == advised
