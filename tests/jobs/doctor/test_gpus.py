import pytest

from rocmenv.gpu.visibility import CUDA, HIP, OVERRIDE, ROCR
from rocmenv.project import config
from tests.support.doctor import codes, examine, install, only, statuses
from tests.support.sysroot import machine, put


@pytest.fixture
def on(tmp_path):
    def run(*gpus, archs=(), **rest):
        return examine("run", sysroot=machine(tmp_path / "root", *gpus), archs=archs, **rest)

    return run


def visible(result):
    return [gpu.visible for gpu in result.gpus]


def test_a_healthy_machine_can_run(on):
    result = on("gfx90a", "gfx1151", archs=["gfx90a:xnack+", "gfx11-generic"])
    assert (result.can_run, result.findings) == (True, [])
    assert [(gpu.arch, gpu.device) for gpu in result.gpus] == [("gfx90a", 0), ("gfx1151", 1)]
    assert statuses(result)["runtime"] == "skipped"


def test_having_no_gpu_is_no_finding_whatever_the_masks(on):
    result = on(archs=["gfx1100"], env={HIP: "3", ROCR: "", OVERRIDE: "11.0.0"})
    assert (result.can_run, result.findings, result.gpus) == (False, [], [])


def test_an_old_kernel_is_not_guessed_at(on):
    result = on(None, archs=["gfx900"])
    only(result, "gpu-arch-unknown", "warning")
    assert (result.can_run, result.gpus[0].arch, visible(result)) == (False, None, [True])


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({ROCR: "1", HIP: "1"}, 'counts in what ROCR_VISIBLE_DEVICES="1" leaves'),
        ({ROCR: ""}, "set but empty"),
        ({HIP: "", CUDA: "0"}, "set but empty"),
        ({HIP: "-1"}, 'HIP_VISIBLE_DEVICES="-1"'),
        ({CUDA: "2"}, "HIP reads it"),
    ],
)
def test_masks_that_leave_nothing(on, env, said):
    result = on("gfx1100", "gfx1100", env=env)
    assert said in only(result, "no-visible-gpu", "error").message
    assert (result.can_run, visible(result)) == (False, [False, False])


@pytest.mark.parametrize(
    ("env", "found", "seen"),
    [
        ({ROCR: "1", HIP: "0"}, [], [False, True]),
        ({HIP: "0, 1"}, ["device-mask"], [True, False]),
        ({HIP: '"1"'}, [], [False, True]),
        ({"GPU_DEVICE_ORDINAL": "1"}, ["device-mask"], [True, True]),
    ],
)
def test_masks_that_leave_something(on, env, found, seen):
    result = on("gfx1100", "gfx1100", env=env)
    assert (result.can_run, codes(result), visible(result)) == (True, found, seen)


@pytest.mark.parametrize(("env", "index"), [({}, "2"), ({ROCR: "1,2"}, "1"), ({CUDA: "1,2"}, "2")])
def test_the_mask_printed_for_an_igpu_in_the_way_fixes_it(on, env, index):
    gpus = ("gfx1036", "gfx1036", "gfx1201")
    result = on(*gpus, archs=["gfx1201"], env=env)
    assert f"`export {HIP}={index}`" in only(result, "gpu-not-targeted", "error").fix
    fixed = on(*gpus, archs=["gfx1201"], env=env | {HIP: index})
    assert (result.can_run, fixed.can_run, fixed.findings) == (False, True, [])


def test_an_igpu_behind_the_target_is_only_a_warning(on):
    result = on("gfx1201", "gfx1036", archs=["gfx1201"])
    assert f"{HIP}=0" in only(result, "gpu-not-targeted", "warning").fix
    assert result.can_run


def test_a_targeted_igpu_still_should_not_be_first(on):
    assert f"{HIP}=1" in only(on("gfx1036", "gfx1201"), "igpu-first", "warning").fix


def test_a_gpu_that_no_target_serves(on):
    result = on("gfx1031", archs=["gfx1030"])
    assert f"{OVERRIDE}=10.3.0" in only(result, "gpu-not-targeted", "warning").fix
    assert not result.can_run
    assert OVERRIDE not in on("gfx1031", archs=["gfx1100"]).findings[0].fix


def test_an_override_changes_the_code_needed_but_not_the_arch_shown(on):
    result = on("gfx1031", archs=["gfx1030"], env={OVERRIDE: "10.3.0"})
    only(result, "gfx-override", "info")
    assert (result.can_run, result.gpus[0].arch, result.gpus[0].runs_as) == (True, "gfx1031", "gfx1030")
    result = on("gfx1031", archs=["gfx1031"], env={OVERRIDE: "10.3.0"})
    assert not result.can_run
    assert f"unset {OVERRIDE}" in result.findings[0].fix


@pytest.mark.parametrize(("value", "fix"), [("", "unset"), ("gfx90a", "=9.0.10"), ("10.3", "=10.3.0")])
def test_a_malformed_override_loses_every_gpu(on, value, fix):
    result = on("gfx1031", env={OVERRIDE: value})
    assert fix in only(result, "gfx-override", "error").fix
    assert (result.can_run, visible(result)) == (False, [False])


@pytest.mark.parametrize(
    ("gpu", "value", "severity"),
    [
        ("gfx1100", "10.3.0", "error"),
        ("gfx906", "9.0.10", "error"),
        ("gfx1031", "10.3.9", "error"),
        ("gfx1100", "11.5.1", "error"),
        ("gfx942", "9.5.0", "error"),
        ("gfx950", "9.4.2", "warning"),
        ("gfx1103", "11.0.0", "warning"),
        ("gfx1152", "11.5.0", "info"),
        ("gfx1150", "11.0.0", "warning"),
        ("gfx1151", "11.0.0", "info"),
    ],
)
def test_an_override_is_judged_by_family(on, gpu, value, severity):
    result = on(gpu, env={OVERRIDE: value})
    only(result, "gfx-override", severity)
    assert result.can_run == (severity != "error")


def test_an_override_for_one_gpu_of_two(on, tmp_path):
    gpus, node = ("gfx1201", "gfx1031"), {f"{OVERRIDE}_2": "10.3.0"}
    assert f"{OVERRIDE}_2=10.3.0" in on(*gpus, env={OVERRIDE: "10.3.0"}).findings[0].fix
    only(on(*gpus, env=node), "gfx-override", "info")
    assert (
        "names no GPU" in only(on(*gpus, env={f"{OVERRIDE}_0": "10.3.0"}), "gfx-override", "warning").message
    )
    old = on(*gpus, env=node, toolchain=install(tmp_path, version="6.2.4"))
    assert "does not read" in only(old, "gfx-override", "warning").message


@pytest.fixture
def blas(tmp_path):
    return install(
        tmp_path / "rocm",
        "include/rocblas/rocblas.h",
        "include/hipblaslt/hipblaslt.h",
        "lib/rocblas/library/TensileLibrary_lazy_gfx1030.dat",
        "lib/rocblas/library/TensileLibrary_lazy_gfx1100.dat",
        "lib/hipblaslt/library/gfx1100/TensileLibrary_lazy_gfx1100.dat.zlib",
    )


def test_the_kernels_that_the_libraries_ship(on, blas):
    assert on("gfx1100", toolchain=blas).findings == []
    result = on("gfx1030", toolchain=blas)
    assert "hipblaslt" in only(result, "component-arch", "warning").message
    assert result.can_run


def test_a_gfx1031_is_told_of_the_override_that_gives_it_rocblas(on, blas, tmp_path):
    settings = config.load(put(tmp_path, "rocmenv.toml", 'archs = "gfx1031"\ncomponents = "hipblas"'))
    result = on("gfx1031", toolchain=blas, config=settings)
    assert (codes(result), result.can_run) == (["component-arch", "gfx-override"], False)
    assert f"{OVERRIDE}=10.3.0" in result.findings[1].fix
    assert on("gfx1031", toolchain=blas, config=settings, env={OVERRIDE: "10.3.0"}).can_run


@pytest.mark.parametrize(("kind", "found"), [("nix", []), ("prefix", ["gpu-not-targeted", "component-arch"])])
def test_nixpkgs_runs_a_familys_code_and_other_installs_do_not(on, tmp_path, kind, found):
    files = ["include/rocblas/rocblas.h", "lib/rocblas/library/TensileLibrary_lazy_gfx1030.dat"]
    result = on("gfx1031", archs=["gfx1030"], toolchain=install(tmp_path / "rocm", *files, kind=kind))
    assert [code for code in codes(result) if code != "gfx-override"] == found
    assert result.can_run == (kind == "nix")


def test_hipblaslt_has_no_family_code(on, tmp_path):
    files = ["include/hipblaslt/hipblaslt.h", "lib/hipblaslt/library/TensileLibrary_lazy_gfx1030.dat"]
    result = on("gfx1031", archs=["gfx1031"], toolchain=install(tmp_path / "rocm", *files, kind="nix"))
    assert "component-arch" in codes(result)


def test_no_override_is_advised_for_a_later_instruction_set(on):
    assert OVERRIDE not in only(on("gfx1100", archs=["gfx1151"]), "gpu-not-targeted", "warning").fix
    assert f"{OVERRIDE}=11.0.0" in only(on("gfx1151", archs=["gfx1100"]), "gpu-not-targeted", "warning").fix


def test_an_overrides_number_skips_the_gpus_that_a_container_lacks(tmp_path):
    root = machine(tmp_path, "gfx1100", "gfx1201", "gfx1031")
    (root / "dev/dri/renderD128").unlink()
    only(examine("gfx-override", sysroot=root, env={f"{OVERRIDE}_2": "10.3.0"}), "gfx-override", "info")
    by_sysfs = examine("gfx-override", sysroot=root, env={f"{OVERRIDE}_3": "10.3.0"})
    assert only(by_sysfs, "gfx-override", "warning").fix.endswith("1, 2")


@pytest.mark.parametrize(
    ("version", "first"),
    [("10.0.0", 'run `pip install "rocm[device-gfx1152]"`'), ("7.10.0", "use ROCm 7.11 or")],
)
def test_absent_kernels_are_a_package_or_a_release_away(on, tmp_path, version, first):
    wheel = install(tmp_path / "_rocm_sdk_devel", "include/rocblas/rocblas.h", kind="wheel", version=version)
    assert only(on("gfx1152", toolchain=wheel), "component-arch", "warning").fix.startswith(first)
