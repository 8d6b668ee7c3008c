from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.checks import hardening, host_stdlib, mixed_installs
from rocmenv.project import config
from tests.support.doctor import codes, examine, install, only, statuses
from tests.support.sysroot import put

STORE = "store/0123456789abcdfghijklmnpqrsvwxyz"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROCMENV_ROOT", raising=False)


def program(root, name):
    put(root, name).chmod(0o755)
    return root / name


def rocm(root, major, **rest):
    put(root, "include/hip/hip_version.h", f"#define HIP_VERSION_MAJOR {major}\n")
    program(root, "bin/hipcc")
    files = ("include/hip/hip_runtime.h", f"lib/libamdhip64.so.{major}", "lib/libhsa-runtime64.so.1")
    return install(root, *files, **rest)


def mixed(toolchain, system, **env):
    return mixed_installs.judge(mixed_installs.gather(toolchain, env, system), toolchain, env)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("LD_LIBRARY_PATH", "/none:{}/lib"),
        ("CPATH", "{}/include"),
        ("CXXFLAGS", "-I {}/include"),
        ("PATH", "{}/bin"),
    ],
)
def test_another_rocm_that_comes_first(tmp_path, variable, value):
    ours, other = rocm(tmp_path / "shell", 7, kind="nix"), rocm(tmp_path / "opt/rocm-6.2", 6)
    finding = only(mixed(ours, tmp_path, **{variable: value.format(other.root)}), "mixed-installs", "warning")
    assert finding.message.index(f"1. {other.root}") < finding.message.index(f"2. {ours.root}")
    assert variable in finding.fix
    assert mixed(ours, tmp_path, **{variable: value.format(ours.root)}).findings == []


def test_an_unused_rocm_is_listed_and_no_fault(tmp_path):
    rocm(tmp_path / "usr", 5), rocm(tmp_path / "opt/rocm", 6)
    outcome = mixed(rocm(tmp_path / "shell", 7, kind="nix"), tmp_path)
    assert outcome.findings == []
    assert sum("hip_runtime.h" in line for line in outcome.details) == 3


def test_the_distributions_headers_shadow_those_in_opt(tmp_path):
    distro, ours = rocm(tmp_path / "usr", 5, kind="distro"), rocm(tmp_path / "opt/rocm", 7)
    assert "HIP 5" in only(mixed(ours, tmp_path), "mixed-installs", "warning").message
    assert mixed(distro, tmp_path).findings == []


def test_hip_path_names_another(tmp_path):
    ours = rocm(tmp_path / "opt/rocm", 7)
    only(mixed(ours, tmp_path, HIP_PATH="/other"), "mixed-installs", "warning")
    only(mixed(replace(ours, origin="--rocm-path"), tmp_path, HIP_PATH="/other"), "mixed-installs", "info")
    assert mixed(ours, tmp_path, HIP_PATH=f"{ours.root}/").findings == []


@pytest.mark.parametrize(("package", "found"), [("hipcc-22.0.0-rocm", ["bare-hipcc"]), ("clr-7.2.3", [])])
def test_bare_hipcc(tmp_path, package, found):
    (tmp_path / "hipcc").symlink_to(program(tmp_path, f"{STORE}-{package}/bin/hipcc"))
    assert codes(examine("compiler-choice", env={"PATH": str(tmp_path)})) == found


@pytest.mark.parametrize(
    ("compiler", "found"),
    [("hipcc", ["cmake-hipcc"]), ("/my-hipcc/bin/clang++", ["cmake-hipcc"]), ("/rocm/bin/clang++", [])],
)
def test_hipcc_given_to_cmake(tmp_path, compiler, found):
    target = f'[[target]]\nname = "t"\ncmake = "."\ncmake_args = "-DCMAKE_HIP_COMPILER={compiler}"'
    settings = config.load(put(tmp_path, "rocmenv.toml", f'archs = "gfx1100"\n{target}'))
    put(tmp_path, "build/CMakeCache.txt", f"A:BOOL=ON\nCMAKE_HIP_COMPILER:FILEPATH={compiler}\n")
    assert codes(examine("compiler-choice", env={"HIPCXX": compiler})) == found
    assert codes(examine("compiler-choice", config=settings)) == found
    assert codes(examine("build-folders")) == found


def test_a_build_folder_of_an_older_overlay(tmp_path):
    old, new = (rocm(tmp_path / "rocmenv/overlays" / key, 7, kind="nix") for key in ("aa", "bb"))
    put(tmp_path, "build/CMakeCache.txt", f"hip_DIR:PATH={old.root}/lib/cmake/hip\n")
    only(examine("build-folders", toolchain=new), "cmake-cache-stale", "warning")
    assert examine("build-folders", toolchain=old).findings == []


@pytest.mark.parametrize(
    ("env", "severities"),
    [
        ({"HIPFLAGS": "-O2 -fzero-call-used-regs=used-gpr"}, ["error"]),
        ({"HIPCC_COMPILE_FLAGS_APPEND": "'-fcf-protection'"}, ["error"]),
        ({"CXXFLAGS": '-fcf-protection=full -DX="unclosed'}, ["warning"]),
        ({"HIPFLAGS": "-Xarch_host -fcf-protection=full -fstack-protector-strong"}, []),
        ({"HIPFLAGS": "-fcf-protection=full -fcf-protection=none"}, []),
        ({"NIX_HARDENING_ENABLE": "pic zerocallusedregs"}, []),
    ],
)
def test_hardening_flags(env, severities):
    assert [finding.severity for finding in examine("hardening", env=env).findings] == severities


@given(st.lists(st.text() | st.sampled_from(["-fcf-protection", "-Xarch_host", "-fzero-call-used-regs=all"])))
def test_flags_that_are_turned_off_last_never_count(words):
    assert set(hardening.unguarded(words)) <= set(words)
    assert hardening.unguarded([*words, "-O2", "-fcf-protection=none", "-fzero-call-used-regs=skip"]) == []


def test_nixs_hardening_counts_with_a_wrapped_clang(tmp_path):
    env = {"HIPCXX": str(program(tmp_path, "cc/bin/clang++")), "NIX_HARDENING_ENABLE": "pic zerocallusedregs"}
    assert examine("hardening", env=env).findings == []
    put(tmp_path, "cc/nix-support/add-hardening.sh")
    assert examine("hardening", env=env).findings == []
    put(tmp_path, "cc/nix-support/orig-cc")
    assert "hardeningDisable" in only(examine("hardening", env=env), "hardening-flag", "warning").fix


def test_a_fault_at_o0_alone_is_a_warning_and_other_causes_are_left_to_their_checks():
    ours, other = ([Finding(code=code, message="m", fix="f")] for code in ("host-stdlib", "device-libs"))
    only(host_stdlib.judge_compiles({"-O2": [], "-O0": ours}), "host-stdlib", "warning")
    only(host_stdlib.judge_compiles({"-O2": ours, "-O0": ours}), "host-stdlib", "error")
    outcome = host_stdlib.judge_compiles({"-O2": other, "-O0": other})
    assert (outcome.skipped, outcome.findings) == (True, [])


@pytest.fixture
def tuned(tmp_path):
    parts = zip(("MAJOR", "MINOR", "PATCH"), (1, 2, 2), strict=True)
    header = "".join(f"#define HIPBLASLT_VERSION_{name}   {number}\n" for name, number in parts)
    put(tmp_path, "rocm/include/hipblaslt/hipblaslt-version.h", header)
    toml = put(tmp_path, "rocmenv.toml", 'archs = "gfx1200"\ntuning = "t[1]/{arch}-{version}.txt"')
    put(tmp_path, "t[1]/gfx1200-100202.txt", "rows")
    put(tmp_path, "t[1]/gfx1200-100100.txt", "rows")
    put(tmp_path, "t[1]/gfx90a-100100.txt", "rows")
    put(tmp_path, "t[1]/gfx942-100202.txt")
    return {"config": config.load(toml), "toolchain": install(tmp_path / "rocm")}


@pytest.mark.parametrize(
    ("arch", "said"),
    [("gfx90a:xnack+", "ignore t[1]/gfx90a-100100.txt"), ("gfx942", "empty"), ("gfx1201", "no tuning")],
)
def test_a_tuning_table_that_is_not_there(tuned, arch, said):
    finding = only(examine("tuning", archs=["gfx1200", arch], **tuned), "tuning-mismatch", "warning")
    assert said in finding.message
    assert finding.file == f"t[1]/{arch.partition(':')[0]}-100202.txt"


def test_the_table_for_the_arch_and_version(tuned):
    result = examine("tuning", archs=["gfx1200", "gfx1036"], **tuned)
    assert (result.findings, result.checks[0].not_run) == ([], ["gfx1036: hipBLASLt does not support it"])
    env = {"HIPBLASLT_TUNING_OVERRIDE_FILE": "t[1]/gfx1200-100100.txt"}
    only(examine("tuning", archs=["gfx1200"], env=env, **tuned), "tuning-mismatch", "warning")
    assert statuses(examine("tuning", config=tuned["config"])) == {"tuning": "skipped"}


@pytest.fixture
def sdk(tmp_path):
    root = tmp_path / "Program Files/AMD/ROCm/7.1"
    toolchain = install(root, "bin/hipcc.exe", "bin/hipcc.bat", "bin/amdhip64_7.dll", kind="windows")
    env = {"HIP_PATH": f"{root}\\", "Path": str(root / "bin"), "SystemRoot": str(tmp_path / "Windows")}
    return {"toolchain": toolchain, "env": env}


def test_a_healthy_windows_sdk(sdk, tmp_path):
    put(tmp_path, "Windows/System32/amdhip64_7.dll")
    result = examine("windows-sdk", **sdk)
    assert (result.findings, statuses(result)) == ([], {"windows-sdk": "passed"})
    put(tmp_path, "Windows/System32/amdhip64_7.dll", "the driver's")
    assert "System32 wins" in only(examine("windows-sdk", **sdk), "windows-sdk", "info").message


def test_hipcc_from_another_sdk(sdk, tmp_path):
    sdk["env"]["Path"] = str(put(tmp_path, "6.2/bin/hipcc.bin.exe").parent)
    assert "6.2" in only(examine("windows-sdk", **sdk), "windows-sdk", "warning").message


def test_hipcc_bat_needs_perl_and_cmd(sdk):
    root = sdk["toolchain"].root
    (root / "bin/hipcc.exe").unlink()
    put(root, "bin/hipcc.bat", '@perl "%~dp0hipcc" %*')
    assert "perl" in only(examine("windows-sdk", **sdk), "windows-sdk", "error").message
    put(root, "bin/perl.exe")
    assert "cmd /c call" in only(examine("windows-sdk", **sdk), "windows-sdk", "info").fix
