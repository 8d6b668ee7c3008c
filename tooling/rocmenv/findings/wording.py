"""The message and fix of each cause that more than one command reports. It imports no pydantic."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from rocmenv.base.text import counted

_MOST_NAMED = 5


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
    return Wording(
        "empty-kernel",
        f"the kernel {_instances(name, instances)} compiled to nothing",
        "look for an #if or __has_include that leaves its body out, or a body of asserts under NDEBUG. "
        f'For a deliberate stub, give the target allow_empty = {{ "{bare_name}" = ["<arch>"] }}',
    )


def kernel_missing(name: str, instances: int, instead: str | None) -> Wording:
    """`instead` is another instance of the template, which the arch has and the host does not name."""
    message = f"the host code launches {_instances(name, instances)}, which this arch's code lacks"
    if instead is None:
        fix = "define the kernel for every arch: put the #if inside its body, and not around it"
        return Wording("kernel-missing", message, fix)
    return Wording(
        "kernel-missing",
        f"{message}: it has {instead}",
        "a template argument seems to depend on an arch macro such as __GFX9__, which the host pass does "
        "not define. Choose the instance at run time, from hipDeviceProp_t, or use the macro inside "
        "the kernel",
    )


def launch_values(grid: Sequence[int], block: Sequence[int], lds_bytes: int) -> str:
    parts = [f"{name} {_spelt(sizes)}" for name, sizes in (("grid", grid), ("block", block)) if sizes]
    return ", ".join([*parts, *([f"{lds_bytes:,} bytes of dynamic LDS"] if lds_bytes else [])])


def _spelt(sizes: Sequence[int]) -> str:
    while len(sizes) > 1 and sizes[-1] == 1:
        sizes = sizes[:-1]
    return "x".join(map(str, sizes))


def partial_wave(what: str, wave_size: int) -> Wording:
    return Wording(
        "partial-wave",
        f"{what}, and its matrix instructions need a whole wave of {wave_size}",
        "give it a multiple of the wave size: warpSize in a kernel, and hipDeviceProp_t's on the host",
    )


def stub_kernels(names: Sequence[str], count: int) -> Wording:
    """`names` are those of the kernels or templates; `count` includes every instance."""
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED} more"
    return Wording(
        "stub-kernel",
        f"{counted(count, 'kernel')} can only trap, assert or print: {listed}",
        "look for an #if that leaves the real body out. For deliberate stubs, give the target "
        f'allow_empty = {{ "{names[0].rpartition("::")[2]}" = ["<arch>"] }}',
    )


def wrong_arch(what: str, built_for: Sequence[str]) -> Wording:
    return Wording(
        "wrong-arch",
        f"{what} was built for {', '.join(sorted(set(built_for)))}, and not for the arch that it was given",
        'pass the arch to the build\'s own variable, as in cmake_args = ["-DMY_ARCHS={arch}"] or '
        'command = "make -B ARCH={arch}"; or use a `capture` target, which needs no such variable',
    )


NOT_DECODED = Wording(
    "not-decoded",
    "rocmenv cannot read this arch's instructions, so an empty kernel or a stub would go unseen",
    "try a later rocmenv",
)

SPIRV_NOT_JUDGED = Wording(
    "device-bitcode",
    "SPIR-V has no machine code until it runs, so an empty kernel or a stub would go unseen",
    "build for a GPU's own arch too",
)


def _instances(name: str, count: int) -> str:
    return name if count == 1 else f"{name} and {count - 1:,} more of its instances"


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


WHEEL_LACKS_DEVEL = Wording(
    "rocm-incomplete",
    "these ROCm wheels can compile, but nothing can link with them or find them from CMake: "
    "that takes the `devel` extra, which PyTorch does not install",
    'run `pip install "rocm[devel]"` with the index that this ROCm came from, then `rocm-sdk init`',
)


FIRST_ERROR_FIRST = "fix this error first: those after it in the log may follow from it"
"""The fix of an error for which no rule has a next step."""
