"""Every finding code, and what the commands need to know of each. The manual's table is written from this."""

from enum import IntEnum, auto
from typing import NamedTuple


class Layer(IntEnum):
    """A fault in one layer can cause those in the layers after it, never the reverse."""

    NIX = auto()
    INSTALL = auto()
    TOOLS = auto()
    COMPILER = auto()
    DRIVER = auto()
    COMPONENTS = auto()
    SOURCE = auto()
    PROGRAM = auto()


class Code(NamedTuple):
    name: str
    meaning: str
    layer: Layer | None = None
    """Given, with `in_a_log`, for a cause that `explain` can find."""
    in_a_log: str = ""
    follows: tuple[str, ...] = ()
    """In a log that shows one of these causes too, this one is only its result."""
    has_one_fix: bool = False
    """One edit fixes every place that shows it, so those places are one finding."""
    is_setting: bool = False
    """doctor finds it in the environment, and a probe that fails on it is the same finding."""
    means_unchecked: bool = False
    """Something was not checked, which --strict counts as a failure even at the severity "info"."""


_NO_DEVICE = ("kfd-access", "gfx-override", "wsl-bridge")

GROUPS: dict[str, list[Code]] = {
    "Source code": [
        Code(
            "builtin-arch",
            "A builtin of another GPU family",
            Layer.SOURCE,
            "A builtin or instruction of another GPU family, also when the back end aborts on it",
        ),
        Code(
            "component-call",
            "A component's templates refuse what the code gives them",
            Layer.SOURCE,
            "An error in a component's header, while a template is instantiated",
        ),
        Code("compile-error", "Any other build error; the first is shown"),
        Code("compiler-warning", "A warning of the compiler's, in a file of the project's own"),
        Code(
            "cuda-header",
            "A CUDA header that ROCm lacks",
            Layer.COMPONENTS,
            "A CUDA header is not found; the fix names HIP's",
        ),
        Code("empty-kernel", "A kernel takes arguments and has no effect"),
        Code("expectation-failed", "A target's `expect` does not hold"),
        Code(
            "matrix-gap",
            "A kernel has matrix instructions on one arch, and none on another with the same unit",
        ),
        Code("matrix-lost", "A kernel had WMMA or MFMA instructions before a change, and has none"),
        Code("occupancy-regression", "After a change, fewer waves of a kernel fit on a SIMD"),
        Code("spill-regression", "After a change, a kernel has more vector spills or scratch"),
        Code("guard-collision", "Two headers share an include guard"),
        Code("header-not-standalone", "A header compiles only inside its includer"),
        Code(
            "hipblas-api",
            "hipBLAS types that changed between ROCm 6 and 7",
            Layer.SOURCE,
            "hipBLAS types that changed in ROCm 7",
        ),
        Code("include-unresolved", "An include in a template or a Python string names a header that is gone"),
        Code("kernel-missing", "The host code launches a kernel that an arch's code lacks"),
        Code("kernels-compiled-out", "A file defines kernels, and an #if removed every one"),
        Code(
            "lds-overflow",
            "A kernel needs more LDS than a workgroup has",
            Layer.SOURCE,
            "`local memory (...) exceeds limit`",
        ),
        Code(
            "macro-redefined",
            "A macro is defined twice, differently",
            Layer.SOURCE,
            "`'X' macro redefined`; a warning, unless the compiler made it an error",
        ),
        Code(
            "ptx-asm",
            "NVIDIA assembly outside an NVIDIA guard",
            Layer.SOURCE,
            "PTX in inline assembly, in C++ or Triton",
        ),
        Code(
            "partial-wave",
            "A kernel with matrix instructions is bounded to, or launched with, less than a wave",
        ),
        Code("stub-launched", "A test launches a kernel that is empty or a stub on the arch"),
        Code("test-failed", "A test failed on the null GPU, as is usual, and may have stopped early"),
        Code("stub-kernel", "A kernel can only trap, assert or print"),
        Code(
            "symbol-arch",
            "An FP8 type that is for host code only on the arch",
            Layer.SOURCE,
            "No constructor or conversion of an FP8 type can be called from device code",
        ),
        Code(
            "symbol-clash",
            "The source defines a function that a later HIP has too",
            Layer.SOURCE,
            "A redefinition or an ambiguous call, with HIP's own as a candidate",
        ),
        Code(
            "symbol-missing",
            "A name that this ROCm release, or its hipRTC, does not have",
            Layer.SOURCE,
            "An undeclared name or a missing overload that the table of symbols knows",
        ),
        Code(
            "too-many-threads",
            "A launch has more threads than a workgroup may",
            Layer.PROGRAM,
            "`hipErrorInvalidConfiguration`; a launch past its launch bounds",
        ),
        Code(
            "warp-mask",
            "A 32-bit mask for a `*_sync` function",
            Layer.SOURCE,
            "`The mask must be a 64-bit integer`",
        ),
        Code(
            "wave-size",
            "`warpSize` as a constant, or an assumed wave size",
            Layer.SOURCE,
            "`warpSize` in a constant expression; `__AMDGCN_WAVEFRONT_SIZE`",
        ),
    ],
    "Builds": [
        Code(
            "arch-unknown",
            "A misspelt or removed arch, or one too new for the compiler",
            Layer.TOOLS,
            "`invalid target ID`, `unsupported HIP gpu architecture`",
        ),
        Code(
            "arch-unset",
            "No arch was given",
            Layer.COMPILER,
            "No arch is set, and no GPU is there to ask",
            follows=("arch-unknown", "runtime-missing"),
        ),
        Code("artifact-stale", "A target's command left an artifact as it was, though its sources changed"),
        Code(
            "cmake-cache-stale",
            "A build folder names an older overlay, or a collected store path",
            Layer.INSTALL,
            "A build folder names an overlay or store path that is old or gone",
        ),
        Code(
            "cmake-hipcc",
            "CMake was given hipcc, and wants clang",
            Layer.TOOLS,
            "CMake's HIP compiler `is set to the hipcc wrapper`",
            is_setting=True,
        ),
        Code(
            "cmake-root",
            "CMake's ROCm root lacks the hip-lang package",
            Layer.COMPILER,
            "The root `does not contain the HIP runtime CMake package`",
        ),
        Code("command-failed", "A target's `command` or `prepare` failed"),
        Code(
            "compiler-crash",
            "The compiler crashed or was killed",
            Layer.PROGRAM,
            "Any other crash or abort of the compiler",
            follows=("mixed-installs",),
        ),
        Code("device-bitcode", "The file holds bitcode, and no machine code yet", means_unchecked=True),
        Code(
            "device-link",
            "The device link was left out, or lacks a symbol",
            Layer.PROGRAM,
            "`__hip_fatbin` is undefined; an undefined symbol in `amdgcn-link`",
        ),
        Code(
            "hardcoded-rocm-path",
            "A build file names /opt/rocm with no way to change it",
            Layer.INSTALL,
            "A program or folder under /opt/rocm is not there",
        ),
        Code(
            "hardening-flag",
            "A host hardening flag reached the device pass",
            Layer.COMPILER,
            "`-fzero-call-used-regs` or `-fcf-protection` in the GPU compile",
            has_one_fix=True,
            is_setting=True,
        ),
        Code(
            "host-compiler-flags",
            "g++ or MSVC got HIP's device flags, GPU code, or HIP's headers with no platform",
            Layer.COMPILER,
            "g++ given `--offload-arch`; an error of g++'s or MSVC's inside a ROCm header",
            has_one_fix=True,
        ),
        Code("kernel-skipped", "A Triton kernel needs a value, a type or a package", means_unchecked=True),
        Code(
            "library-not-linked",
            "A link lacks a ROCm library that the code calls",
            Layer.PROGRAM,
            "A function of HIP or of a component is undefined, or its CMake target is not found",
        ),
        Code(
            "not-pic",
            "HIP objects that are not position-independent are linked into a PIE or a shared library",
            Layer.PROGRAM,
            "`recompile with -fPIC`, of a HIP object",
        ),
        Code("default-flags", "A named file failed, and no target gave it any flags"),
        Code("option-unknown", "A Triton kernel is launched with an option that AMD's back end lacks"),
        Code("package-blank", "A Triton kernel was built without a package that its file imports"),
        Code("value-guessed", "A Triton kernel was built with a plausible value"),
        Code("no-gpu-code", "The build made, or the file holds, no GPU code", means_unchecked=True),
        Code(
            "no-project-code",
            "`init` found nothing to build, and wrote no target",
            means_unchecked=True,
        ),
        Code("not-checked", "A GPU source, kernel or target was neither checked nor excluded"),
        Code("kpack-code", "A library's GPU code is in kpack files beside it", means_unchecked=True),
        Code("not-decoded", "rocmenv cannot read the arch's instructions", means_unchecked=True),
        Code(
            "runtime-compiled",
            "A source hands hipRTC a text that smoke cannot read or compile",
            means_unchecked=True,
        ),
        Code("timeout", "A build or a run passed its time limit"),
        Code("tool-missing", "CMake, Ninja, llvm-objdump or the emulator is not installed"),
        Code("unoptimised", "`-O0` hides whether a kernel is empty", means_unchecked=True),
        Code("write-refused", "A build wrote where its sandbox does not let it", means_unchecked=True),
        Code("wrong-arch", "The build ignored the arch that it was given", has_one_fix=True),
    ],
    "The ROCm install": [
        Code(
            "bare-hipcc",
            "nixpkgs' `hipcc` in place of clr's",
            Layer.INSTALL,
            "hipcc tries to run nvcc, or refuses `HIP_PLATFORM`",
            has_one_fix=True,
            is_setting=True,
        ),
        Code(
            "component-arch",
            "A component has no support or no kernels for the arch",
            Layer.COMPONENTS,
            "rocWMMA's `Unsupported architecture`; no rocBLAS or hipBLASLt kernels for the GPU",
            has_one_fix=True,
        ),
        Code(
            "component-broken",
            "A component is present, and code that uses it does not build",
            Layer.COMPONENTS,
            "A component's header includes a file of its own that it lacks, or was written for an older HIP",
            has_one_fix=True,
        ),
        Code(
            "component-missing",
            "A component is not in the shell or the install",
            Layer.COMPONENTS,
            "A component's header, library or CMake package is not found",
            has_one_fix=True,
        ),
        Code(
            "device-libs",
            "The device libraries are missing, or of another release",
            Layer.COMPILER,
            "`cannot find ROCm device library`; bitcode of another release",
            has_one_fix=True,
        ),
        Code(
            "hip-runtime-not-found",
            "The compiler cannot find HIP",
            Layer.TOOLS,
            "`cannot find HIP runtime`; HIP's own header, library or CMake package is not found",
            follows=("stale-hip-path",),
            has_one_fix=True,
        ),
        Code(
            "host-library",
            "A link in a rocm-shell reads a file from the host's `/usr` or `/lib`",
            has_one_fix=True,
        ),
        Code(
            "host-stdlib",
            "The host's C++ library is missing, too old, or unfit for device code",
            Layer.COMPILER,
            "`'cmath' file not found`, a missing `GLIBCXX` version, GCC 15's assertions, too new an MSVC",
            has_one_fix=True,
        ),
        Code(
            "mixed-installs",
            "Two ROCm installs shadow each other",
            Layer.INSTALL,
            "Two ROCms in one compile; two LLVMs in one process; a ROCm library that lacks a symbol",
            has_one_fix=True,
            is_setting=True,
        ),
        Code(
            "rocm-incomplete",
            "The install lacks clang, HIP's headers or, with wheels, the `devel` extra",
            Layer.INSTALL,
            "A link or CMake fails with pip's core package alone",
            has_one_fix=True,
        ),
        Code("rocm-not-found", "There is no ROCm"),
        Code(
            "rocm-too-old",
            "The project needs a later ROCm than the one in use",
            Layer.INSTALL,
            "The project or CMake asks for a later release",
        ),
        Code(
            "stale-hip-path",
            "`HIP_PATH` or the build names ROCm's hip subfolder, which ROCm 6 removed",
            Layer.INSTALL,
            "A file under that folder is not there",
        ),
        Code(
            "shared-library-missing",
            "A program or library cannot load one that it needs",
            Layer.TOOLS,
            "`cannot open shared object file`",
            has_one_fix=True,
        ),
        Code("tuning-mismatch", "No hipBLASLt tuning table fits this arch and version"),
        Code(
            "windows-sdk",
            "The HIP SDK's tools or DLLs do not match",
            Layer.INSTALL,
            "`'C:\\Program'`, `'perl'` or `'hipcc'` `is not recognized`",
        ),
    ],
    "Nix, the shell and the cache": [
        Code("build-untried", "`init` could not run the project's build, and guessed from its text"),
        Code("no-sandbox", "This machine has no way to keep a build from changing your files"),
        Code("cache-untrusted", "Another user can write to the cache"),
        Code("cache-unusable", "The cache is full or read-only, or its path cannot be used"),
        Code(
            "flakes-disabled",
            "Flakes are off in Nix's settings",
            Layer.NIX,
            "`experimental Nix feature 'nix-command' is disabled`",
        ),
        Code("local-source", "`init` could name only this machine's copy of rocmenv"),
        Code("nix-failed", "Nix, or the flake's own hook, gave an error"),
        Code("nix-missing", "Nix is needed and is not on `PATH`"),
        Code("nix-version", "Nix is too old"),
        Code("no-project", "There is no flake with a rocm-shell here"),
        Code("overlay-collision", "Two components supply different files at one path"),
        Code("overlay-damaged", "A link or the sentinel is missing or wrong"),
        Code("overlay-format", "The flake's rocmenv and this one make different overlays"),
        Code("overlay-unrooted", "Nix's garbage collector does not know of the overlay"),
        Code("override-missing", "A folder in `[overrides]` cannot be found or read"),
        Code("shell-stale", "The flake or the config changed since this shell was entered"),
        Code("shell-variables", "Something changed the shell's variables"),
        Code(
            "source-build",
            "Nix has to compile part of ROCm, and you declined or that failed",
            Layer.NIX,
            "The build of one of ROCm's own packages failed",
        ),
        Code(
            "untracked-file",
            "A git flake cannot see an untracked file",
            Layer.NIX,
            "A file that the flake reads `is not tracked by Git`",
        ),
    ],
    "Running": [
        Code("device-mask", "A visibility mask is cut short, or HIP does not read it"),
        Code(
            "extension-mismatch",
            "A Python package was built for another PyTorch or ROCm",
            Layer.TOOLS,
            "An undefined symbol of PyTorch's on import; no library named after PyTorch's ROCm",
        ),
        Code(
            "gfx-override",
            "`HSA_OVERRIDE_GFX_VERSION` is in use, malformed, of another family, or would help",
            Layer.DRIVER,
            "A malformed `HSA_OVERRIDE_GFX_VERSION`; `HSA_STATUS_ERROR_INVALID_ISA`",
        ),
        Code("gpu-arch-unknown", "The kernel does not report the GPU's arch"),
        Code(
            "gpu-exception",
            "A kernel was stopped, or the GPU hung",
            Layer.PROGRAM,
            "A device-side assertion, `HSA_STATUS_ERROR_EXCEPTION`, `unspecified launch failure`, `GPU Hang`",
            follows=("gpu-memory-fault",),
        ),
        Code(
            "gpu-out-of-memory",
            "The GPU has too little free memory",
            Layer.PROGRAM,
            "`HIP out of memory`, `hipErrorOutOfMemory`, `HSA_STATUS_ERROR_OUT_OF_RESOURCES`",
        ),
        Code(
            "gpu-memory-fault",
            "The GPU touched memory that is not mapped for it",
            Layer.PROGRAM,
            "`Memory access fault by GPU`, `an illegal memory access`",
        ),
        Code(
            "gpu-not-targeted",
            "A visible GPU has no code",
            Layer.PROGRAM,
            "`hipErrorNoBinaryForGpu`, `invalid device function`",
        ),
        Code(
            "hiprtc-failed",
            "hipRTC could not compile a kernel at run time",
            Layer.PROGRAM,
            "Any other error of hipRTC's",
        ),
        Code("igpu-first", "An integrated GPU is device 0, ahead of a discrete one"),
        Code(
            "kfd-access",
            "`/dev/kfd` or a render node cannot be opened",
            Layer.DRIVER,
            "/dev/kfd or a render node is absent or may not be opened",
        ),
        Code("lds-race", "On the emulator, two waves reach the same LDS with no barrier between them"),
        Code(
            "library-failed",
            "A call to a ROCm library failed at run time",
            Layer.PROGRAM,
            "A failing status of MIOpen, or of a BLAS, sparse, solver or FFT library",
            follows=("hiprtc-failed", "gpu-out-of-memory", "gpu-memory-fault", "gpu-exception"),
        ),
        Code(
            "no-visible-gpu",
            "The masks hide every GPU",
            Layer.PROGRAM,
            "`hipErrorNoDevice`, `No HIP GPUs are available`",
            follows=_NO_DEVICE,
        ),
        Code(
            "out-of-bounds",
            "On the emulator, a kernel touched memory outside its allocation, or freed memory",
        ),
        Code(
            "package-arch",
            "A Python package's own list of archs lacks this one",
            Layer.PROGRAM,
            "A Python exception that calls an arch unsupported or invalid",
        ),
        Code(
            "run-failed",
            "A probe or a target's `run` command failed, or a runner did not reach a GPU of its arch",
        ),
        Code(
            "test-not-run",
            "Some tests of a `triton` target stopped early, or were not run",
            means_unchecked=True,
        ),
        Code("run-skipped", "`--emulate` left out the slow probes"),
        Code(
            "runtime-init-failed",
            "The runtime loads, and `hipInit` fails",
            Layer.PROGRAM,
            "`hipInit` or `hsa_init` failed for another reason",
            follows=(*_NO_DEVICE, "no-visible-gpu", "runtime-missing"),
        ),
        Code(
            "runtime-missing",
            "The HIP runtime library is absent",
            Layer.DRIVER,
            "libamdhip64 or its DLL is not found",
        ),
        Code(
            "wrong-result",
            "A probe's output differs from the reference. On the emulator, the fault is the emulator's",
        ),
        Code(
            "wsl-bridge",
            "WSL's path to the GPU is incomplete",
            Layer.DRIVER,
            "No device, in a log that shows WSL; librocdxg is not found",
        ),
    ],
    "Input, and rocmenv itself": [
        Code("baseline-invalid", "scan's baseline cannot be read"),
        Code("binary-damaged", "A built file is cut short or malformed"),
        Code("binary-unsupported", "A built file is past a limit, or of an unknown version"),
        Code("check-crashed", "One of doctor's checks crashed"),
        Code("check-timed-out", "One of doctor's checks hung"),
        Code("config-invalid", "rocmenv.toml is wrong"),
        Code(
            "file-exists",
            "The file to write holds something else: a source, or a changed copy of the CMake guard",
        ),
        Code("file-skipped", "A file or folder could not be read", means_unchecked=True),
        Code("internal-error", "A bug in rocmenv"),
        Code("io-error", "A file cannot be read or written"),
        Code("not-a-binary", "`inspect` was given something that was not built"),
        Code("revision-unknown", "git cannot give the revision, as in a shallow clone"),
        Code("target-invalid", "A target names files or values that are not there"),
        Code("usage", "The command line is wrong"),
    ],
}

CODES = {code.name: code for group in GROUPS.values() for code in group}
