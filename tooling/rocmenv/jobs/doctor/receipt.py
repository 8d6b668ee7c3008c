"""The report as Markdown, to paste into a bug report or a pull request.

All text from outside goes in code spans: nothing else stops mentions and bare links as well as markup.
"""

import platform
from collections.abc import Callable, Iterator
from pathlib import Path

from rocmenv import __version__
from rocmenv.base.text import code_span
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor import privacy
from rocmenv.jobs.doctor.check import Context
from rocmenv.jobs.doctor.facts import host
from rocmenv.jobs.doctor.facts.machine import describe
from rocmenv.jobs.doctor.report import DoctorReport

Quote = Callable[[str], str]


def _verdict(name: str, why_not: str | None, quote: Quote) -> str:
    return f"- **{name}:** {f'no, {quote(why_not)}' if why_not else 'yes'}"


def _finding(finding: Finding, quote: Quote) -> Iterator[str]:
    first, *rest = finding.message.split("\n")
    yield f"- **{finding.severity}** {code_span(finding.code)}: {quote(first)}"
    yield from (f"  - {quote(line)}" for line in rest if line.strip())
    parts = {
        "archs": ", ".join(finding.archs),
        "at": finding.place,
        "line": finding.excerpt,
        "fix": finding.fix,
    }
    yield from (f"  - {title}: {quote(text)}" for title, text in parts.items() if text)


def _not_run(report: DoctorReport, quote: Quote) -> Iterator[str]:
    for check in report.checks:
        if check.status in ("skipped", "crashed", "timed-out"):
            yield f"- {code_span(check.id)} ({check.status}): {quote(check.summary)}"
        yield from (f"- {code_span(check.id)}, in part: {quote(part)}" for part in check.not_run)
    yield "- No kernel was run on a GPU: that is the job of `rocmenv smoke --run`."


def _checks(report: DoctorReport, quote: Quote) -> Iterator[str]:
    for check in report.checks:
        if check.status in ("passed", "warning", "failed"):
            yield f"- **{check.status}** {code_span(check.id)}: {quote(check.summary)}"
            yield from (f"  - {quote(detail)}" for detail in check.details if check.id != "gpus")


def render(report: DoctorReport, system: host.Host, identity: privacy.Identity) -> str:
    def quote(text: str) -> str:
        return code_span(identity.hide(text))

    kinds = [name for name, holds in (("container", system.container), ("WSL", system.wsl)) if holds]
    versions = {
        "rocmenv": f"{__version__} on Python {platform.python_version()}",
        "ROCm": str(report.rocm or "none was usable"),
        "System": ", ".join([system.name, f"kernel {system.kernel}", *kinds]),
        "Archs": ", ".join(report.archs) or "none",
        **({"System and GPUs read from": report.sysroot} if report.sysroot else {}),
    }
    sections = {
        "# rocmenv doctor": [
            _verdict("Can build", report.cannot_build_because, quote),
            _verdict("Can run", report.cannot_run_because, quote),
            f"- **Can emulate:** {quote(', '.join(report.can_emulate)) if report.can_emulate else 'no'}",
        ],
        "## Versions": [f"- {name}: {quote(text)}" for name, text in versions.items()],
        "## GPUs": [f"- {quote(describe(gpu))}" for gpu in report.gpus],
        "## Findings": [line for finding in report.findings for line in _finding(finding, quote)],
        "## Checks": list(_checks(report, quote)),
        "## Not run": list(_not_run(report, quote)),
    }
    return "\n".join(
        f"{title}\n\n" + "\n".join(lines or ["None."]) + "\n" for title, lines in sections.items()
    )


def of(report: DoctorReport) -> str:
    context = Context(None, [], None, None, Path(report.sysroot or "/"))
    return render(report, host.gather(context), privacy.current(context.env))
