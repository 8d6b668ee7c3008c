"""The causes in the log of one build command that rocmenv ran itself."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

from rocmenv.causes import standard_names
from rocmenv.causes.diagnostic import Place, parse_message
from rocmenv.causes.first_error import first_error
from rocmenv.causes.known import RULES, settle
from rocmenv.causes.local_context import LocalContext
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.macros import blames_warp_size
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules import kernels, waves
from rocmenv.causes.rules.components import missing
from rocmenv.causes.search import PIECE, Occurrence, Search, Window, windows
from rocmenv.findings import wording
from rocmenv.findings.model import Facts, Finding, merge
from rocmenv.gpu.catalogue import other_component_of, other_package_of
from rocmenv.project.root import shown
from rocmenv.toolchain.advice import Advice

_ENTERED = re.compile(r"Entering directory [`'](.{1,1000})'$", re.MULTILINE)
_TEMPORARY = re.compile(r"(?:-gfx[\w+-]{3,30})?-[0-9a-f]{6}(?=\.\w)")
_SUMMARY = re.compile(r"^\d{1,9} (?:warning|error).{0,40} generated.*", re.MULTILINE)
_STANDARD = re.compile(
    r"(?i)requires (?:at least )?C\+\+ ?(\d\d)|C\+\+(\d\d) (?:or later .{0,30})?is required"
)
_ABSENT = re.compile(
    r"'(?P<header>[\w./+-]+)' file not found|([\w./+-]+\.h\w*): No such file|find (?:library )?-l([\w+-]+)"
    r'|(?:provided by|for package) "([\w+-]+)"|Could NOT find ([\w+-]+)|No CMAKE_(Fortran)_COMPILER'
    r"|using the following names: ([\w+-]+)"
)
_COMPILER_TEST = re.compile(r'The (\w+) compiler\s+".*"\s+is not able to compile a simple test program')
_BANNER = re.compile(r"\s*[=*#_~-]{3,}\s*")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_MESSAGE = 300


def diagnose(log: str, advice: Advice, cwd: Path, sources: Sequence[Path] = ()) -> list[Finding]:
    """Why a command run in `cwd` failed. Never empty.

    `sources` are the files it compiled, or CMake's source folder. They place what the log does not.
    """
    context = LocalContext(advice, cwd)
    errors = [found for found in _search(log, RULES, context) if found.cause.severity == "error"]
    exact = [found for found in errors if not found.cause.is_general]
    if exact:
        return _findings(exact, log, cwd, sources)
    # Here the first error is shown in the tool's own words, and a general cause supplies the next step.
    unknown = _unknown(log, context)
    if errors:
        facts = unknown.cause.facts._replace(is_unexplained=False)
        unknown = replace(unknown, cause=replace(unknown.cause, fix=errors[0].cause.fix, facts=facts))
    return _findings([unknown], log, cwd, sources)


def known_cause(log: str, advice: Advice) -> Finding | None:
    """For the log of a program that is no build."""
    first = diagnose(log, advice, Path(), ())[0]
    return None if first.code in ("compile-error", "command-failed") else first


def warnings(log: str, advice: Advice, cwd: Path) -> list[Finding]:
    """The macros redefined in a compile that passed."""
    return _findings(_search(log, kernels.MACRO_RULES, LocalContext(advice, cwd)), log, cwd, ())


def _windows(log: str) -> list[Window]:
    return list(windows(log[at : at + PIECE] for at in range(0, len(log), PIECE)))


def _search(log: str, rules: Sequence[Rule], context: LocalContext) -> list[Occurrence]:
    search = Search(rules, context)
    return settle(found for window in _windows(log) for found in search.occurrences(window))


def _unknown(log: str, context: LocalContext) -> Occurrence:
    if test := _COMPILER_TEST.search(log):
        # CMake's own words name only the compiler. The cause is in the output that it quotes.
        for window in _windows(log[test.end() :].replace("\n    ", "\n")):
            if match := first_error(window, context):
                message = f"CMake's test of the {test[1]} compiler failed: {_wording(match)}"
                return _compile_error(message, None, context)
    pieces = _windows(log)
    for window in pieces:
        if match := first_error(window, context):
            found = _compile_error(_wording(match), match.users_place, context, window.text)
            said = parse_message(match.line)
            inside = (
                os.path.basename(said.place.file) if said and not context.is_users(said.place.file) else None
            )
            return replace(found, cause=replace(found.cause, facts=found.cause.facts._replace(inside=inside)))
    last = _SUMMARY.sub("", pieces[-1].text).strip().rpartition("\n")[2]
    if last:
        return _compile_error(f"the command failed: {last}", None, context)
    return _compile_error("the command failed and printed nothing", None, context)


def _compile_error(message: str, place: Place | None, context: LocalContext, log: str = "") -> Occurrence:
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    fix, facts = standard_names.fix_for(message, log), Facts(quoted=message)
    if absent := _ABSENT.search(message):
        name = next(filter(None, absent.groups()))
        if component := other_component_of(name):
            return Occurrence(missing(component, context.advice), 0, "", place, ())
        fix = context.advice.add_other(name)
        facts = facts._replace(package=other_package_of(name), header=absent["header"])
        if absent["header"] and not other_package_of(name):
            fix += "; if it is the project's own, add its folder to the target's include_dirs"
    elif standard := _STANDARD.search(message):
        year = standard[1] or standard[2]
        fix = f"raise the build's own -std= or CMAKE_CXX_STANDARD to C++{year}, or use an older library"
    facts = facts._replace(is_unexplained=fix is None)
    cause = Cause("compile-error", _TEMPORARY.sub("", message), fix or wording.FIRST_ERROR_FIRST, facts=facts)
    return Occurrence(cause, 0, "", place, ())


def _wording(match: LogMatch) -> str:
    if message := parse_message(match.line):
        where = os.path.basename(message.place.file)
        inside = "" if match.context.is_users(message.place.file) else f" (in {where}:{message.place.line})"
        return message.text + inside
    if "CMake Error" in match.line and match.line.endswith(":"):
        lines = (line for line in islice(match.after(), 12) if not _BANNER.fullmatch(line))
        body = "\n".join(takewhile(lambda line: not line[:1].strip(), lines))
        first, *rest = (" ".join(part.split()) for part in _COLOUR.sub("", body).strip().split("\n\n"))
        # CMake makes a paragraph of each line of a message, so a short one may be half a sentence.
        is_cut = first.endswith(":") or (len(first) < 24 and not first.endswith((".", "!")))
        return " ".join([first, *rest[:1]] if is_cut else [first]) or match.excerpt
    return re.sub(
        r"^.*?(?=undefined reference|multiple definition)|^(?:\S+: )?(?:fatal )?error: ", "", match.excerpt
    )


def _findings(occurrences: list[Occurrence], log: str, cwd: Path, sources: Sequence[Path]) -> list[Finding]:
    entered = [cwd / folder for folder in dict.fromkeys(_ENTERED.findall(log))]
    folders = [*filter(os.path.isdir, sources), *entered, cwd]
    findings = []
    placed = {occurrence.cause for occurrence in occurrences if occurrence.place}
    for occurrence in occurrences:
        if occurrence.place is None and occurrence.cause in placed:
            continue
        occurrence = _builtin_in_source(occurrence, [cwd / source for source in sources])
        cause, place = occurrence.cause, occurrence.place
        finding = Finding(
            code=cause.code, severity=cause.severity, message=cause.message, fix=cause.fix, facts=cause.facts
        )
        if place:
            paths = (folder / place.file for folder in folders)
            path = next(filter(os.path.isfile, paths), cwd / place.file)
            finding.file, finding.line = shown(path), place.line
            finding.excerpt = place.source or _line(path, place.line)
            if cause.code == "compile-error" and blames_warp_size(
                cause.facts.quoted, finding.excerpt or "", path
            ):
                finding.code, finding.message = waves.WARP_SIZE.code, waves.WARP_SIZE.message
                finding.fix = waves.WARP_SIZE.fix
        findings.append(finding)
    return merge(findings)


def _builtin_in_source(occurrence: Occurrence, sources: Sequence[Path]) -> Occurrence:
    """The back end names an intrinsic and no place: look for the builtin that it comes from."""
    intrinsic = occurrence.cause.subject or ""
    if occurrence.place or not intrinsic.startswith("llvm.amdgcn."):
        return occurrence
    call = re.compile(rf"__builtin_{intrinsic.removeprefix('llvm.').replace('.', '_')}\w*")
    for source in sources:
        for number, line in enumerate(_lines(source), 1):
            if found := call.search(line.partition("//")[0]):
                return replace(
                    occurrence, cause=kernels.foreign_builtin(found[0]), place=Place(str(source), number)
                )
    return occurrence


def _line(path: Path, number: int) -> str | None:
    lines = _lines(path)
    if 1 <= number <= len(lines):
        return lines[number - 1].strip() or None
    return None


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").split("\n") if path.is_file() else []
    except (OSError, ValueError):
        return []
