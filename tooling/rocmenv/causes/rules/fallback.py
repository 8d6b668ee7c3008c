"""An error that no exact rule knows, from a tool for which there is still an honest next step."""

import re

from rocmenv.causes.installs import install_of
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.failures import LAST_KERNEL
from rocmenv.gpu.archs import PROCESSOR, facts

_GCC_WORDS = re.compile(
    r"was not declared in this scope|does not name a type|has not been declared| before '"
)
_REFUSAL = re.compile(
    r"(?i)unsupported|not (?:\w+ )?support|invalid|only support|not in |unknown|must be one"
)
# Unlike an argument of the wrong type, which the compiler explains well itself.
_NO_SUCH_FORM = re.compile(r"static.assert|undefined template|no matching function|no (?:member|type) named")
_ROCMS_OWN = re.compile(r"target ID|HIP gpu arch|Tensile|hipBLASLt|code object|HIP error|hipError")


def host_compiler(name: str, is_general: bool = False) -> Cause:
    if name == "MSVC":
        fix = (
            "configure with `-G Ninja` and the HIP SDK's clang as the C and C++ compiler, in an empty "
            "folder: the Visual Studio generator gives every file to MSVC"
        )
    else:
        fix = (
            "compile that file with hipcc (CXX=hipcc) or as CMake's HIP language; host-only code should "
            "include only <hip/hip_runtime_api.h> and the libraries' C headers"
        )
    message = f"{name} was given GPU code or its headers, which only clang's HIP mode can compile"
    return Cause("host-compiler-flags", message, fix, is_general=is_general)


def _host_compiler_name(match: LogMatch) -> str | None:
    if re.search(r"error C\d{4}", match.line):
        return "MSVC"
    if match.compiled_for:
        return None
    # c++ may be clang, so its wording decides.
    is_gcc = _GCC_WORDS.search(match.line) or re.search(r"(?<!clan)g\+\+|gcc ", match.origin.command[:200])
    return "GCC" if is_gcc and match.origin.compiler in (None, "gcc") else None


def _in_rocm_header(match: LogMatch) -> Cause | None:
    if (
        not match.file
        or not install_of(match.file)
        or re.search("No such file|Cannot open include", match.line)
    ):
        return None
    name = _host_compiler_name(match)
    return host_compiler(name, is_general=True) if name else _in_template(match)


def _kernel_words(match: LogMatch) -> Cause | None:
    name = _host_compiler_name(match) if match.origin.involves_rocm else None
    return host_compiler(name, is_general=True) if name else None


def _in_template(match: LogMatch) -> Cause | None:
    """The error is in a component's header, for arguments that the user's code gave it."""
    owner = match.context.component_of(match.file) if match.file else None
    is_instantiated = any("requested here" in note.text for note in match.diagnostic.notes)
    if owner is None or not is_instantiated or not _NO_SUCH_FORM.search(match.line):
        return None
    return Cause(
        "component-call",
        f"{owner.name}'s templates refuse the types or sizes that the code gives them",
        f"what {owner.name} has differs by arch and release: find the arguments in the last note that "
        "says `requested here`, and choose ones that it has for this arch, or guard the call by arch",
        is_general=True,
    )


def _hiprtc(match: LogMatch) -> Cause:
    return Cause(
        "hiprtc-failed",
        "hipRTC could not compile a kernel that the program handed to it at run time",
        "read hipRTC's first error: its lines are those of the kernel's text. hipRTC has its own small set "
        "of types and no include path but the program's; if the kernel is a library's, use the build of that "
        "library that is made for this ROCm and GPU",
        is_general=True,
    )


def _own_arch_list(match: LogMatch) -> Cause | None:
    if not _REFUSAL.search(match.line) or _ROCMS_OWN.search(match.line):
        return None
    named = set(re.findall(PROCESSOR, match.line))
    return Cause(
        "package-arch",
        "a Python package refuses the arch by a list of its own; the compiler and ROCm were not asked",
        "use a release or a back end of the package that supports the arch, or add it to the list where the "
        "traceback ends, if its kernels can run there",
        # With several, some are the list itself.
        archs=tuple(named) if len(named) == 1 else (),
        is_general=True,
    )


def _fault(match: LogMatch) -> Cause | None:
    if match.file and re.search(r"\d: (?:warning|note): ", match.line):
        return None
    in_kernel = (
        "if only this program faults, look for an out-of-bounds access or a host pointer in a kernel: "
        + LAST_KERNEL
    )
    in_system = (
        "if every program faults, even at its first kernel, unset HSA_OVERRIDE_GFX_VERSION, and update or "
        "roll back linux-firmware and the Linux kernel"
    )
    known = [arch for arch in map(facts, match.origin.archs) if arch]
    # Firmware regressions have mostly hit integrated GPUs.
    steps = (
        (in_system, in_kernel) if known and all(arch.integrated for arch in known) else (in_kernel, in_system)
    )
    message = "the GPU touched memory that is not mapped for it; the log cannot show whose fault that is"
    return Cause("gpu-memory-fault", message, "; ".join(steps), is_general=True)


RULES = [
    Rule(
        "include",
        r"include[/\\](?:hip|roc|thrust)[\w./\\-]{1,150}[:(]\d{1,6}(?:[:,]\d{1,4})?\)?: error",
        _in_rocm_header,
    ),
    Rule("Idx'", r"'(?:thread|block)Idx'(?: was not declared|: undeclared identifier)", _kernel_words),
    Rule(
        "comgr-",
        r"comgr-[\w-]{1,40}[/\\](?:input|include)[/\\][^\s:]{1,200}:\d{1,9}:\d{1,9}: (?:fatal )?error",
        _hiprtc,
    ),
    Rule("HIPRTC_ERROR_", r"(?<!case )(?<!= )(?<!return )\bHIPRTC_ERROR_COMPILATION\b(?![',])", _hiprtc),
    Rule(
        "Error: ",
        rf"(?:Assertion|Runtime|Value|NotImplemented|Key)Error: [^\n]{{0,200}}{PROCESSOR}",
        _own_arch_list,
    ),
    Rule("emory access", r"Memory access fault by GPU|HIP error: an illegal memory access", _fault),
    Rule("[gfxhub", r"\[gfxhub\d?\] (?:(?:no-)?retry )?page fault", _fault),
    Rule("HSA_STATUS_ERROR_", r"error ?: HSA_STATUS_ERROR_MEMORY_(?:APERTURE_VIOLATION|FAULT)", _fault),
]
