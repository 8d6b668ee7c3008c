"""`rocmenv archs`."""

import textwrap

import click

from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, show_table
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs import archs as arch_table
from rocmenv.jobs.archs import LIMITED, ArchFacts, ArchsReport
from rocmenv.toolchain import at_hand

_WIDTH = 80


@click.command()
@click.argument("archs", nargs=-1, metavar="[ARCH]...")
@options.as_json
def command(archs: tuple[str, ...], as_json: bool) -> int:
    """List GPU archs, and the components that support each.

    With an ARCH, a comma list or native, show those in full.

    \b
    Example:
      rocmenv archs gfx1100 gfx1201
    """
    wanted = resolve_archs([text for text in archs if text.strip()])
    return finish(
        arch_table.table(wanted, at_hand.release()), _show_each if wanted else _show_all, as_json=as_json
    )


def _paragraph(text: str, label: str = "") -> None:
    hang = " " * len(label)
    say(textwrap.fill(text, _WIDTH, initial_indent=label, subsequent_indent=hang, break_on_hyphens=False))


def _caveat(report: ArchsReport) -> str:
    which = f"ROCm {report.release}" + (", which is in use" if report.is_installed else "")
    return f"Support is as of {which}. `rocmenv doctor` proves it for the ROCm that you have."


def _cell(facts: ArchFacts, name: str) -> str:
    if name in facts.needs_rocm:
        return f"{facts.needs_rocm[name]}+"
    return "yes" if name in facts.components else "-"


def _show_all(report: ArchsReport) -> None:
    hardware = [["arch", "family", "wave", "LDS KiB", "matrix", "cards"]]
    support = [["arch", *LIMITED]]
    for facts in report.archs:
        examples = facts.cards or f"{facts.covers[0]} to {facts.covers[-1]}"
        numbers = str(facts.wave_size), str(facts.lds_kib)
        hardware.append([facts.arch, facts.family, *numbers, facts.matrix or "-", examples])
        if set(LIMITED) & {*facts.components, *facts.needs_rocm}:
            support.append([facts.arch, *(_cell(facts, name) for name in LIMITED)])
    for rows in (hardware, support):
        show_table(rows)
        say()
    _paragraph(
        "A number is the release that adds the arch. These support no other arch; name an arch to see "
        f"the other components. {_caveat(report)}"
    )


def _show_each(report: ArchsReport) -> None:
    for facts in report.archs:
        kind = f"{facts.family}, integrated" if facts.integrated else facts.family
        say(f"{click.style(facts.arch, bold=True)}: {kind}")
        for label, text in _details(facts).items():
            if text:
                _paragraph(text, f"  {label:<16}")
        say()
    _paragraph(_caveat(report))


def _details(facts: ArchFacts) -> dict[str, str | None]:
    return {
        "cards": facts.cards,
        "covers": ", ".join(facts.covers),
        "wave size": str(facts.wave_size),
        "LDS": f"{facts.lds_kib} KiB a workgroup",
        "matrix unit": facts.matrix or "none",
        "features": ", ".join(facts.features),
        "compiler": f"clang {facts.needs_clang} or later" if facts.needs_clang else None,
        "generic": facts.generic,
        "supported by": ", ".join(name for name in facts.components if name in LIMITED),
        "partly by": ", ".join(facts.partly),
        "in later ROCm": ", ".join(f"{name} ({since})" for name, since in facts.needs_rocm.items()),
        "not by": ", ".join(
            name for name in facts.unsupported if name not in (*facts.partly, *facts.needs_rocm)
        ),
        "no known limit": ", ".join(name for name in facts.components if name not in LIMITED),
    }
