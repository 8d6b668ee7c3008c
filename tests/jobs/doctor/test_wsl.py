import pytest

from rocmenv.jobs.doctor.checks import wsl
from tests.support.doctor import examine, install, only, statuses
from tests.support.sysroot import put

DETECT = {"HSA_ENABLE_DXG_DETECTION": "1"}
PARTS = ("dev/dxg", "usr/lib/wsl/lib/libdxcore.so", "opt/rocm/lib/librocdxg.so.1")


@pytest.fixture
def root(tmp_path):
    put(tmp_path, "root/proc/sys/kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2\n")
    for part in PARTS:
        put(tmp_path / "root", part)
    return tmp_path / "root"


def test_a_whole_bridge_is_not_blamed_for_having_no_kfd(root):
    result = examine("run", sysroot=root, env=DETECT)
    assert (result.findings, statuses(result)["wsl"], result.can_run) == ([], "passed", False)


@pytest.mark.parametrize(
    ("part", "said"), list(zip(PARTS, ["/dev/dxg", "libdxcore", "librocdxg"], strict=True))
)
def test_each_missing_part(root, part, said):
    (root / part).unlink()
    assert said in only(examine("run", sysroot=root, env=DETECT), "wsl-bridge", "warning").message


def test_detection_is_needed_before_7_13(root, tmp_path):
    assert "HSA_ENABLE_DXG_DETECTION=1" in only(examine("run", sysroot=root), "wsl-bridge", "warning").fix
    assert examine("run", sysroot=root, toolchain=install(tmp_path, version="7.13.0")).findings == []


def test_a_wheels_own_hsa_runtime(root, tmp_path):
    wheel = install(
        tmp_path / "site-packages/torch", "lib/libhsa-runtime64.so", kind="wheel", version="6.4.1"
    )
    assert (
        "wheel's own" in only(examine("run", sysroot=root, toolchain=wheel), "wsl-bridge", "warning").message
    )
    put(wheel.root, "lib/libhsa-runtime64.so", "\0libdxcore.so\0")
    assert examine("run", sysroot=root, toolchain=wheel).findings == []


def test_pytorchs_own_runtime_counts_beside_a_system_rocm(root, tmp_path):
    library = put(tmp_path, "venv/lib/python3.12/site-packages/torch/lib/libhsa-runtime64.so")
    env = DETECT | {"VIRTUAL_ENV": str(tmp_path / "venv")}
    assert str(library) in only(examine("run", sysroot=root, env=env), "wsl-bridge", "warning").message
    library.write_text("librocdxg.so")
    assert examine("run", sysroot=root, env=env).findings == []


def test_rocm_6_needs_its_runtime_for_wsl(root, tmp_path):
    result = examine("run", sysroot=root, toolchain=install(tmp_path, version="6.4.1"))
    assert "--usecase=wsl" in only(result, "wsl-bridge", "warning").fix


def test_the_runtimes_answer_settles_it(tmp_path):
    assert wsl.judge(wsl.Bridge(working=True), asked_runtime=True).findings == []
    silent = wsl.judge(wsl.Bridge(rocdxg=tmp_path, detection="1"), asked_runtime=True)
    assert "ldd" in only(silent, "wsl-bridge", "warning").fix


def test_elsewhere_there_is_no_such_check(tmp_path):
    assert "wsl" not in statuses(examine("run", sysroot=tmp_path))
