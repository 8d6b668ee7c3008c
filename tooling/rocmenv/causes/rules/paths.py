"""A program or file that is not where a script looks for it."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.components import missing

_SPACE_IN_PATH = Cause(
    "windows-sdk",
    "a script was started through a path with a space in it, unquoted",
    "put the path in double quotes; if the script is hipcc.bat, call hipcc.exe (hipcc.bin.exe in older SDKs)",
)
_NO_PERL = Cause(
    "windows-sdk",
    "perl was not found, and hipcc.bat needs it",
    "call hipcc.exe (hipcc.bin.exe in older SDKs) in place of hipcc.bat, or install Perl",
)
_SDK_NOT_ON_PATH = Cause(
    "windows-sdk",
    "the HIP SDK's programs are not on PATH",
    "add %HIP_PATH%bin to PATH: the installer does not",
)


def _space_in_path(match: LogMatch) -> Cause:
    """A hipcc whose own path has no space got this one from elsewhere."""
    install = match.origin.compilers_install
    if install is None or " " in install.root:
        return _SPACE_IN_PATH
    return Cause(
        "mixed-installs",
        f"the hipcc of {install.root} was sent to another install, under Program Files, as by the HIP_PATH "
        "that the HIP SDK's installer sets",
        f"unset HIP_PATH in this shell, or set it to {install.root}",
    )


def _fixed_path(match: LogMatch) -> Cause | None:
    # A library that lacks its data files there is another fault.
    if re.search(r"Tensile|\.(?:dat|ids|hsaco|co|kdb)\b|ignoring nonexistent", match.line):
        return None
    return absent_path(match["path"], match)


def absent_path(path: str, match: LogMatch) -> Cause:
    # rocmenv sets HIP_PATH for the builds that it runs, so there the build itself names the folder.
    old = None if match.context.cwd else re.match(r"(/opt/rocm(?!-[1-5]\.)[^/]*)/hip(?:/|$)", path)
    return _old_subfolder(old[1]) if old else fixed_path(path)


def _old_subfolder(root: str) -> Cause:
    return Cause(
        "stale-hip-path",
        f"HIP is looked for in {root}/hip, a folder that ROCm has not had since release 6",
        "unset HIP_PATH where your shell's start-up files give it that old value. If the project's build "
        "names that folder instead, have it use ROCM_PATH",
        subject="hip",
    )


def _version_file(match: LogMatch) -> Cause:
    return _old_subfolder(match["root"])


def fixed_path(path: str) -> Cause:
    fix = (
        "have the build file take ROCm's root from the ROCM_PATH variable, with /opt/rocm as the default only"
    )
    if path.startswith("/opt/rocm-"):
        fix = f"if ROCM_PATH or HIP_PATH still names that release, correct it. Otherwise {fix}"
    message = f"the build looks for {path}, and ROCm is not there"
    return Cause("hardcoded-rocm-path", message, fix, subject="/opt/rocm")


def _no_hipify(match: LogMatch) -> Cause:
    return missing("hipify", match.advice)


_OPT_ROCM = r"(?P<path>/opt/rocm(?<![\w./+-]/opt/rocm)[\w./+-]{0,200})"
_UNKNOWN_COMMAND = "is not recognized"

RULES = [
    Rule("hipify-", r"hipify-(?:perl|clang)['\"]?: (?:No such file|(?:[Cc]ommand )?not found)", _no_hipify),
    Rule(
        "/opt/rocm",
        rf"{_OPT_ROCM}['\"]?(?:: (?:No such file|(?:[Cc]ommand )?not found)| does not exist)",
        _fixed_path,
    ),
    Rule(
        "HIP version file",
        r"HIP version file: \"?(?P<root>[^\"\n]{1,200})"
        r"/hip/(?:share/hip/version|bin/\.hipVersion)\"? not found",
        _version_file,
    ),
    Rule(" /opt/rocm", rf"not (?:be )?found (?:at|in) {_OPT_ROCM}", _fixed_path),
    Rule("such file or directory: '/opt/rocm", rf"such file or directory: '{_OPT_ROCM}", _fixed_path),
    Rule(_UNKNOWN_COMMAND, r":[\\/]Program['\"]{1,2} is not recognized", _space_in_path),
    Rule(_UNKNOWN_COMMAND, r"'perl(?:\.exe)?' is not recognized", _NO_PERL),
    Rule(_UNKNOWN_COMMAND, r"'hip(?:cc|config)(?:\.\w{3}){0,2}' is not recognized", _SDK_NOT_ON_PATH),
]
