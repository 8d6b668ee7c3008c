"""Whether this process can open the GPUs, and if not: no driver, no device, no group, or no new login."""

import contextlib
import getpass
import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from rocmenv.findings.model import Finding, Severity
from rocmenv.gpu.kfd import Access
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import machine as machines
from rocmenv.jobs.doctor.facts.host import Host, read_text
from rocmenv.jobs.doctor.facts.machine import Machine

_GPU_CLASSES = ("0x03", "0x12")  # Display controllers, and accelerators such as MI300.
_CONSOLE_CHIPS = ("0x4752", "0x515e", "0x515f", "0x5969")  # Rage XL and ES1000, on servers' boards.
_PASS_DEVICES = "start the container with `--device /dev/kfd --device /dev/dri`"


@dataclass(frozen=True)
class Owner:
    """The group of a device that refused us."""

    group: str
    gid: int | None = None
    lists_user: bool = False
    held: bool = False
    """Whether this process has the group, which it takes at login."""
    may_use: bool = True
    """Whether the device's mode lets the group read and write."""


@dataclass(frozen=True)
class Card:
    """An AMD GPU on the PCI bus."""

    address: str
    driver: str | None


def cards(sysroot: Path) -> list[Card]:
    found = []
    for device in sorted(sysroot.glob("sys/bus/pci/devices/*")):
        if (
            read_text(device / "vendor").strip() == "0x1002"
            and read_text(device / "class").startswith(_GPU_CLASSES)
            and read_text(device / "device").strip() not in _CONSOLE_CHIPS
        ):
            link = device / "driver"
            found.append(Card(device.name, link.resolve().name if os.path.lexists(link) else None))
    return found


def owner(context: Context, device: str) -> Owner:
    rows = (line.split(":") for line in read_text(context.sysroot / "etc/group").splitlines())
    groups = {row[0]: (row[2], row[3].split(",")) for row in rows if len(row) == 4}
    users = _user_names()
    try:
        status = os.stat(context.sysroot / device.lstrip("/"))
    except OSError:
        return Owner("render")
    name = next((name for name, (gid, _) in groups.items() if gid == str(status.st_gid)), None)
    if stat.S_ISREG(status.st_mode):  # A copy keeps neither the device's group nor its mode.
        usual = [group for group in ("render", "video") if group in groups] or ["render"]
        name = name if name in usual else usual[0]
        return Owner(name, lists_user=name in groups and not users.isdisjoint(groups[name][1]))
    members, held = groups[name][1] if name else [], False
    if sys.platform != "win32":
        import grp

        held = status.st_gid in (os.getegid(), *os.getgroups())
        with contextlib.suppress(KeyError):  # A directory service may have the group.
            name, _, _, members = grp.getgrgid(status.st_gid)
    may_use = status.st_mode & 0o060 == 0o060 and status.st_gid != 0
    return Owner(name or str(status.st_gid), status.st_gid, not users.isdisjoint(members), held, may_use)


def _user_names() -> set[str]:
    try:
        return {getpass.getuser()}
    except (OSError, KeyError):  # A container's user need not have a name.
        return set()


def _finding(message: str, fix: str, severity: Severity = "error") -> Finding:
    return Finding(code="kfd-access", severity=severity, message=message, fix=fix)


def judge_driver(host: Host, found: list[Card]) -> list[Finding]:
    """For a machine with no GPU in KFD. A card that another driver has is somebody's choice."""
    if unbound := [card.address for card in found if card.driver is None]:
        if host.container:
            fix = "load the driver on the host, with `sudo modprobe amdgpu`"
        elif host.nixos:
            fix = 'set boot.initrd.kernelModules = [ "amdgpu" ] in configuration.nix, rebuild and reboot'
        else:
            fix = "run `sudo modprobe amdgpu`; if that fails, `sudo dmesg` says why, such as missing firmware"
        message = f"the amdgpu driver is not loaded for the AMD GPU at {', '.join(unbound)}"
        return [_finding(message, fix, "warning")]
    if rejected := [card.address for card in found if card.driver == "amdgpu"]:
        message = (
            f"amdgpu drives the GPU at {', '.join(rejected)}, but KFD, its compute part, does not list it"
        )
        fix = 'look in `sudo dmesg` for "not supported in kfd" (try a newer kernel) or "PCI rejects atomics"'
        return [_finding(message, fix, "warning")]
    return [
        _finding(
            f"the AMD GPU at {card.address} is bound to {card.driver}, and ROCm needs amdgpu",
            "to run on it, bind it to amdgpu; building needs no GPU",
            "info",
        )
        for card in found
    ]


def _denied(host: Host, what: str, group: Owner) -> Finding:
    if not group.may_use:
        rule = 'SUBSYSTEM=="kfd|drm", KERNEL=="kfd|renderD*", GROUP="render", MODE="0660"'
        where = "services.udev.extraRules" if host.nixos else "the host's /etc/udev/rules.d/70-kfd.rules"
        return _finding(f"{what}: only root may use it", f"add `{rule}` to {where}, and reboot")
    if group.held:
        fix = "`getfacl` shows an ACL; `sudo dmesg` shows a refusal by SELinux or AppArmor"
        if host.container:
            fix = "under SELinux, run `sudo setsebool container_use_devices=1` on the host"
        return _finding(f"{what}, though you are in its group, {group.group}", fix)
    if host.container:
        return _finding(
            f"{what}: the container's user is not in its group, {group.group}",
            f"start the container with `--group-add {group.gid or group.group}` "
            "(rootless podman: `--group-add keep-groups`)",
        )
    if group.lists_user:
        return _finding(
            f"{what}: you were added to the group {group.group} after this login began",
            f"log out and in again; for this terminal alone, run `newgrp {group.group}`",
        )
    fix = f"run `sudo usermod -aG {group.group} $USER`"
    if host.nixos:
        fix = f'add "{group.group}" to users.users.<you>.extraGroups in configuration.nix, rebuild'
    return _finding(f"{what}: you are not in the group {group.group}", f"{fix}, then log in again")


def _named(devices: list[str]) -> str:
    more = f" and {len(devices) - 2} more" if len(devices) > 3 else ""
    return ", ".join(devices[:2] if more else devices) + more


def judge(machine: Machine, owners: dict[str, Owner]) -> Outcome:
    def having(access: Access) -> list[str]:
        return [name for name, found in machine.access.items() if found == access]

    # The runtime passes over a GPU that is absent or blocked, which is how jobs are given their own.
    withheld: Severity = "info" if machine.accessible else "error"
    findings = []
    for group in dict.fromkeys(owners.values()):
        refused = _named([name for name in owners if owners[name] == group])
        findings.append(_denied(machine.host, f"permission denied on {refused}", group))
    if missing := having("missing"):
        message, fix = f"the kernel has the GPU, but this container lacks {_named(missing)}", _PASS_DEVICES
        if not machine.host.container:
            message = f"the kernel has the GPU, but there is no {_named(missing)}: is this a container?"
            fix += "; outside one, run `sudo udevadm trigger`"
        findings.append(_finding(message, fix, withheld))
    if blocked := having("blocked") + [f"KFD node {gpu.node}" for gpu in machine.gpus if not gpu.readable]:
        fix = _PASS_DEVICES if machine.host.container else "ask for the GPU, as with Slurm's `--gpus`"
        findings.append(_finding(f"the device cgroup withholds {_named(blocked)}", fix, withheld))
    if failed := having("failed"):
        fix = "`sudo dmesg` has the driver's reason; a GPU that has hung needs a reboot"
        findings.append(_finding(f"the driver refuses to open {_named(failed)}", fix))
    return Outcome(
        f"{len(machine.accessible)} of {len(machine.gpus)} can be opened",
        findings,
        details=[f"{name}: {access}" for name, access in machine.access.items()],
        cannot_run=None if machine.accessible else machine.why_none,
    )


def _check(context: Context) -> Outcome:
    machine = context.once(machines.gather)
    if not machine.has_kfd:
        return Outcome("the GPU is reached through the Windows driver, not /dev/kfd", skipped=True)
    if machine.gpus:
        denied = [name for name, access in machine.access.items() if access == "denied"]
        return judge(machine, {name: owner(context, name) for name in denied})
    if findings := judge_driver(machine.host, cards(context.sysroot)):
        return Outcome(
            "an AMD card is on the PCI bus, but not in KFD", findings, findings[0].severity == "info"
        )
    return Outcome(machine.why_none, skipped=True)


CHECKS = [Check("gpu-access", "run", _check, machines.SECONDS)]
