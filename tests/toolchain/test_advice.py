import os
from dataclasses import replace

import pytest

from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.nix.shell.description import Description
from rocmenv.toolchain.advice import REENTER, Advice
from rocmenv.toolchain.model import Toolchain
from tests.support.installs import shape

EDIT = 'add "rocwmma" to components in rocmenv.toml, then run `rocmenv rebuild-overlay`'


@pytest.fixture(autouse=True)
def nowhere(project, monkeypatch):
    """An empty project, on a machine with no ROCm."""
    for name in [name for name in os.environ if name.startswith(("ROCM", "HIP", "VIRTUAL_ENV", "CONDA"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(project.root)


def toolchain(kind, root, **changes):
    return replace(Toolchain(kind, root, "a test", None, (), None, (), (), {}), **changes)


def system(root, release):
    return shape(root, texts={"etc/os-release": release + "\n"})


def in_shell(root, components=(), overrides=None, from_config=True):
    shell = Description(
        "id", "manifest", ["gfx1100"], list(components), overrides or {}, False, from_config, [], []
    )
    return Advice(toolchain("nix", root, shell=shell))


@pytest.mark.parametrize(
    ("release", "kind", "component", "command"),
    [
        ("ID=debian", "distro", "rocwmma", "apt install librocwmma-dev"),
        ('ID=linuxmint\nID_LIKE="ubuntu debian"', "prefix", "rocwmma", "apt install rocwmma-dev"),
        ("ID=ubuntu", "prefix", "rocm-smi", "apt install rocm-smi-lib"),
        ("ID=fedora", "distro", "miopen", "dnf install miopen-devel"),
        ('ID="rocky"\r\nID_LIKE="rhel centos fedora"', "prefix", "miopen", "dnf install miopen-hip-devel"),
        ('ID="opensuse-leap"\nID_LIKE="suse opensuse"', "prefix", "hipblas", "zypper install hipblas-devel"),
        ("ID=cachyos\nID_LIKE=arch", "prefix", "composable_kernel", "pacman -S composable-kernel"),
    ],
)
def test_the_package_suits_the_system_and_the_install(tmp_path, release, kind, component, command):
    advice = Advice(toolchain(kind, tmp_path), system(tmp_path, release))
    assert advice.add_component(component) == f"run `sudo {command}`"
    assert command.split()[-1] in advice.replace_component(component)
    assert advice.missing_component(component) == f"{component} is not installed in {tmp_path}"


@pytest.mark.parametrize(
    ("kind", "file", "words"),
    [
        ("wheel", "README", "rocm-sdk init"),
        ("windows", "README", "installer"),
        ("prefix", "share/therock/dist_info.json", "tarball"),
        ("prefix", "nix-support/setup-hook", "rocmenv init"),
        ("prefix", ".rocmenv/clang.cfg", "rocmenv.toml"),
    ],
)
def test_installs_that_no_package_manager_made(tmp_path, kind, file, words):
    advice = Advice(toolchain(kind, shape(tmp_path, file)), system(tmp_path, "ID=debian"))
    for fix in (advice.add_component("rocwmma"), advice.replace_component("rocwmma")):
        assert words in fix
        assert "apt" not in fix


@pytest.mark.parametrize("release", ["ID=debian", "ID=fedora", "ID=gentoo", ""])
@pytest.mark.parametrize("kind", ["prefix", "distro"])
def test_every_component_has_a_fix(tmp_path, release, kind):
    advice = Advice(toolchain(kind, tmp_path), system(tmp_path, release))
    for name in (*COMPONENTS, "rocgdb"):
        assert advice.add_component(name).startswith(("run `sudo ", "install "))
        assert "None" not in advice.add_component(name) + advice.replace_component(name)


def test_under_nix_the_fix_follows_the_config_on_disk(project, tmp_path):
    project.configure()
    assert in_shell(tmp_path).missing_component("rocwmma") == "rocwmma is not in this shell"
    assert in_shell(tmp_path).add_component("rocwmma") == EDIT
    project.configure(components=["rocWMMA"])
    fix = in_shell(tmp_path).add_component("rocwmma")
    assert "already lists" in fix
    assert fix.endswith(f"run `rocmenv rebuild-overlay`, then {REENTER}")
    project.write("rocmenv.toml", "not TOML")
    assert in_shell(tmp_path).add_component("rocwmma") == EDIT


def test_under_nix_the_fix_follows_the_shell(tmp_path):
    assert "cmake --fresh" in in_shell(tmp_path, ["hipblas"]).add_component("rocblas")
    assert "flake.nix" in in_shell(tmp_path, from_config=False).add_component("rocwmma")
    assert 'rocwmma = "../rocwmma/install"' in in_shell(tmp_path).replace_component("rocwmma")
    assert "../mine" in in_shell(tmp_path, overrides={"rocwmma": "../mine"}).replace_component("rocwmma")


def test_with_no_toolchain_it_judges_from_what_is_at_hand(project, tmp_path, monkeypatch):
    def fix():
        return Advice(None, tmp_path).add_component("rocwmma")

    system(tmp_path, "ID=nixos")
    assert fix().startswith("run `rocmenv init`")
    system(tmp_path, "ID=ubuntu")
    assert fix().startswith("run `sudo apt install librocwmma-dev` (rocwmma-dev in AMD's repository)")
    project.configure()
    assert fix() == EDIT
    shape(tmp_path / "opt/rocm", "include/hip/hip_runtime.h", "llvm/bin/clang++")
    assert fix() == "run `sudo apt install rocwmma-dev`"
    with monkeypatch.context() as inside:
        inside.setenv("ROCM_OVERLAY", str(tmp_path))
        assert fix() == EDIT
    project.write("flake.nix", "{ inputs.rocmenv.url = ...; }")
    assert fix() == EDIT
