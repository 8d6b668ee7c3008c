"""Two ROCms in one compile, or two LLVMs in one process: a cause whatever the error says."""

import re

from rocmenv.causes.diagnostic import parse_message
from rocmenv.causes.installs import Install, install_of
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule

_LLVM = re.compile(r"libLLVM(?:-|\.so\.)(\d{1,2})")
_FRAME = re.compile(r"0x[0-9a-f]{4}")
_ENDED = re.compile(r"LLVM ERROR|Abort|SIGABRT|SIGSEGV|Segmentation|[Bb]acktrace|Stack dump|Stack trace")


def _two_llvms(which: str = "") -> Cause:
    return Cause(
        "mixed-installs",
        f"two copies of LLVM{which} were loaded into one process",
        "build ROCm and the other user of LLVM (often Mesa, Triton or a second ROCm) against the same LLVM, "
        "or keep one out of the process: take other installs, wheels and /run/opengl-driver/lib off "
        "LD_LIBRARY_PATH; `rocmenv doctor` lists the installs in search order",
        subject="llvm",
    )


def _llvms_in_backtrace(match: LogMatch) -> list[str]:
    frames = [line for line in (*match.before(), match.line, *match.after()) if "libLLVM" in line]
    return sorted({version for line in frames if _FRAME.search(line) for version in _LLVM.findall(line)})


def _backtrace(match: LogMatch) -> Cause | None:
    versions = _llvms_in_backtrace(match)
    if len(versions) < 2 or not _ENDED.search(match.origin.text):
        return None
    return _two_llvms(f" ({' and '.join(versions)})")


def _option_twice(match: LogMatch) -> Cause:
    return _backtrace(match) or _two_llvms()


def _is_in_an_error(match: LogMatch) -> bool:
    for line in (match.line, *match.before()):
        if (message := parse_message(line)) and message.severity != "note":
            return message.severity == "error"
    return False


def _others(match: LogMatch) -> list[Install]:
    """The installs that this compile uses: its compiler's, and those of the files that led here."""
    files = [place.file for place in match.diagnostic.trail] + [
        note.place.file for note in match.diagnostic.notes
    ]
    installs = [match.origin.compilers_install, *map(install_of, files)]
    return [install for install in installs if install]


def _header(match: LogMatch) -> Cause | None:
    headers = install_of(match.file) if match.file else None
    if headers is None or not _is_in_an_error(match):
        return None
    other = next((install for install in _others(match) if install.is_surely_not(headers)), None)
    if other is None:
        return None
    if "distro" in (headers.origin, other.origin):
        wanted = other if headers.origin == "distro" else headers
        fix = (
            "remove the distribution's HIP development package (libamdhip64-dev, or rocm-hip-devel), or put "
            f"`-I{wanted.root}/include` first"
        )
    else:
        fix = "point ROCM_PATH, HIP_PATH, PATH and CMAKE_PREFIX_PATH at one of them"
    return Cause(
        "mixed-installs",
        f"one compile uses two ROCm installs: {other}, and the HIP headers of another ({headers})",
        f"{fix}; then build again in an empty folder",
        subject="headers",
    )


_HEADER = r"[\w./\\]{1,100}[:(]\d{1,6}(?:[:,]\d{1,4})?\)?: (?:fatal )?(?:error|note)"

RULES = [
    Rule("/include/hip/", rf"/include/hip/{_HEADER}", _header),
    Rule("\\include\\hip", rf"\\include\\hip{_HEADER}", _header),
    Rule("Option '", r"Option '[\w-]{0,80}' (?:registered more than once|already exists)", _option_twice),
    Rule("libLLVM", r"libLLVM(?:-|\.so\.)\d{1,2}", _backtrace),
]
