import getpass
import os

import pytest

from rocmenv.gpu.kfd import NODES, Gpu
from rocmenv.jobs.doctor.checks import gpu_access
from rocmenv.jobs.doctor.checks.gpu_access import Owner
from rocmenv.jobs.doctor.facts.host import Host
from rocmenv.jobs.doctor.facts.machine import Machine
from tests.support.doctor import examine, only
from tests.support.sysroot import machine, put

unprivileged = pytest.mark.skipif(os.geteuid() == 0, reason="root may open anything")


def test_a_container_without_the_devices(tmp_path):
    result = examine("run", sysroot=machine(tmp_path, "gfx90a", "gfx90a", devices=False))
    assert "--device /dev/kfd --device /dev/dri" in only(result, "kfd-access", "error").fix
    assert (result.can_run, [gpu.visible for gpu in result.gpus]) == (False, [False, False])


def test_a_gpu_that_is_withheld_shifts_the_indices(tmp_path):
    put(machine(tmp_path, "gfx1036", "gfx1100", "gfx1201"), ".dockerenv")
    (tmp_path / "dev/dri/renderD128").unlink()
    result = examine("run", sysroot=tmp_path, env={"HIP_VISIBLE_DEVICES": "1"})
    assert "this container lacks /dev/dri/renderD128" in only(result, "kfd-access", "info").message
    assert (result.can_run, [gpu.visible for gpu in result.gpus]) == (True, [False, False, True])


@unprivileged
def test_a_node_that_cannot_be_read_is_a_withheld_gpu(tmp_path):
    (machine(tmp_path, "gfx942", "gfx942") / NODES / "1/properties").chmod(0)
    result = examine("run", sysroot=tmp_path)
    assert "cgroup" in only(result, "kfd-access", "info").message
    assert (result.can_run, [gpu.device for gpu in result.gpus]) == (True, [None, 0])


@unprivileged
@pytest.mark.parametrize("device", ["dev/kfd", "dev/dri/renderD128"])
@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({"etc/group": "render:x:109:other\n"}, "sudo usermod -aG render"),
        ({"etc/group": "video:x:44:other,{user}\n"}, "newgrp video"),
        ({"etc/os-release": "ID=nixos\n"}, "extraGroups"),
        ({"run/.containerenv": ""}, "--group-add"),
    ],
)
def test_each_refusal_has_its_own_fix(tmp_path, device, files, fix):
    (machine(tmp_path, "gfx1100") / device).chmod(0)
    for name, text in files.items():
        put(tmp_path, name, text.format(user=getpass.getuser()))
    result = examine("run", sysroot=tmp_path)
    finding = only(result, "kfd-access", "error")
    assert (device in finding.message, fix in finding.fix, result.can_run) == (True, True, False)


@pytest.mark.parametrize(
    ("access", "owner", "fix"),
    [
        ("denied", Owner("root", 0, may_use=False), "udev"),
        ("denied", Owner("render", 109, held=True), "SELinux"),
        ("blocked", None, "Slurm"),
        ("failed", None, "dmesg"),
    ],
)
def test_refusals_that_a_plain_file_cannot_give(access, owner, fix):
    facts = Machine(Host(), {}, [Gpu(1, "gfx942")], True, {"/dev/kfd": access})
    assert (
        fix in only(gpu_access.judge(facts, {"/dev/kfd": owner} if owner else {}), "kfd-access", "error").fix
    )


def card(root, vendor="0x1002", kind="0x030000", device="0x744c", driver=None):
    for name, text in {"vendor": vendor, "class": kind, "device": device}.items():
        folder = put(root, f"sys/bus/pci/devices/0000:03:00.0/{name}", text + "\n").parent
    if driver:
        (folder / "driver").symlink_to(f"../../drivers/{driver}")
    return root


@pytest.mark.parametrize(
    ("driver", "severity", "said"),
    [(None, "warning", "not loaded"), ("amdgpu", "warning", "KFD"), ("vfio-pci", "info", "vfio-pci")],
)
def test_a_card_that_kfd_does_not_have(tmp_path, driver, severity, said):
    assert said in only(examine("run", sysroot=card(tmp_path, driver=driver)), "kfd-access", severity).message


@pytest.mark.parametrize("other", [{"vendor": "0x10de"}, {"kind": "0x040300"}, {"device": "0x515e"}])
def test_other_pci_devices_are_no_amd_gpu(tmp_path, other):
    assert examine("run", sysroot=card(tmp_path, **other)).findings == []
