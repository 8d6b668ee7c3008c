"""The message and fix of each cause that more than one command reports. It imports no pydantic."""

import shlex
from typing import NamedTuple


class Wording(NamedTuple):
    code: str
    message: str
    fix: str


def ptx(instruction: str | None = None) -> Wording:
    return Wording(
        "ptx-asm",
        f"{instruction or 'the inline assembly'} is PTX, which only NVIDIA GPUs run",
        "keep it under `#ifdef __CUDA_ARCH__` (in Triton: for the CUDA back end only), and give AMD "
        "portable code or a HIP intrinsic in its place",
    )


def narrow_mask(function: str = "a *_sync function") -> Wording:
    return Wording(
        "warp-mask",
        f"{function} is given a 32-bit mask; HIP takes 64 bits, on wave32 too",
        "pass a 64-bit mask, such as `__activemask()` or 0xffffffffffffffffULL, and keep masks in "
        "`unsigned long long`",
    )


def wave_size(message: str) -> Wording:
    return Wording(
        "wave-size",
        message,
        "read warpSize at run time, or choose a constant for each arch: 64 under `#ifdef __GFX9__`, else 32; "
        "host code gets it from hipDeviceProp_t",
    )


def warp_size_as_constant(name: str = "warpSize") -> Wording:
    subject = name if name == "warpSize" else f"{name} stands for warpSize, which"
    return wave_size(f"{subject} is not a compile-time constant since ROCm 7")


def wave_macro_removed(name: str = "__AMDGCN_WAVEFRONT_SIZE") -> Wording:
    return wave_size(f"{name} is not defined in ROCm 7.2")


def cuda_header(header: str, fix: str) -> Wording:
    return Wording("cuda-header", f"{header} is a CUDA header, which ROCm does not have", fix)


def empty_kernel(name: str, bare_name: str, instances: int = 1) -> Wording:
    more = f" and {instances - 1:,} more of its instances" if instances > 1 else ""
    return Wording(
        "empty-kernel",
        f"the kernel {name}{more} compiled to nothing",
        "look for an #if or __has_include that leaves its body out. For a deliberate stub, give "
        f'the target allow_empty = {{ "{bare_name}" = ["<arch>"] }}',
    )


def flakes_disabled(on_nixos: bool | None = None) -> Wording:
    """`on_nixos` is None where the system is unknown."""
    elsewhere = "add `experimental-features = nix-command flakes` to ~/.config/nix/nix.conf"
    nixos = 'set `nix.settings.experimental-features = [ "nix-command" "flakes" ];` in NixOS'
    fixes = {True: nixos, False: elsewhere, None: f"{elsewhere}, or {nixos}"}
    message = "Nix's flakes are off in your settings, so `nix develop` needs a flag to work"
    return Wording("flakes-disabled", message, fixes[on_nixos])


def untracked_file(name: str) -> Wording:
    message = f"Nix cannot see {name}: a git flake has tracked files only"
    return Wording("untracked-file", message, f"run `git add {shlex.quote(name)}`")


OVERLAY_UNROOTED = Wording(
    "overlay-unrooted",
    "the overlay has no Nix GC root, so a garbage collection would break it",
    "with `nix` on PATH and the cache writable, run `rocmenv rebuild-overlay`",
)
