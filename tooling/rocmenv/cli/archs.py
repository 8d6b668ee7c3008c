"""`rocmenv archs`."""

import textwrap

import click

from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, show_table
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs import archs as arch_table
from rocmenv.jobs.archs import LIMITED, ArchFacts, ArchsReport

_WIDTH = 80
_CAVEAT = "Support is as of ROCm 7.2. `rocmenv doctor` proves it for the ROCm that you have."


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
    return finish(arch_table.table(wanted), _show_each if wanted else _show_all, as_json=as_json)


def _paragraph(text: str, label: str = "") -> None:
    hang = " " * len(label)
    say(textwrap.fill(text, _WIDTH, initial_indent=label, subsequent_indent=hang, break_on_hyphens=False))


def _show_all(report: ArchsReport) -> None:
    hardware = [["arch", "family", "wave", "LDS KiB", "matrix", "cards"]]
    support = [["arch", *LIMITED]]
    for facts in report.archs:
        examples = facts.cards or f"{facts.covers[0]} to {facts.covers[-1]}"
        numbers = str(facts.wave_size), str(facts.lds_kib)
        hardware.append([facts.arch, facts.family, *numbers, facts.matrix or "-", examples])
        if set(LIMITED) & set(facts.components):
            support.append([facts.arch, *("yes" if name in facts.components else "-" for name in LIMITED)])
    for rows in (hardware, support):
        show_table(rows)
        say()
    _paragraph(f"These support no other arch, and the other components have no known limit. {_CAVEAT}")


def _show_each(report: ArchsReport) -> None:
    for facts in report.archs:
        kind = f"{facts.family}, integrated" if facts.integrated else facts.family
        say(f"{click.style(facts.arch, bold=True)}: {kind}")
        for label, text in _details(facts).items():
            if text:
                _paragraph(text, f"  {label:<16}")
        say()
    _paragraph(_CAVEAT)


def _details(facts: ArchFacts) -> dict[str, str | None]:
    return {
        "cards": facts.cards,
        "covers": ", ".join(facts.covers),
        "wave size": str(facts.wave_size),
        "LDS": f"{facts.lds_kib} KiB a workgroup",
        "matrix unit": facts.matrix or "none",
        "features": ", ".join(facts.features),
        "generic": facts.generic,
        "supported by": ", ".join(name for name in facts.components if name in LIMITED),
        "partly by": ", ".join(facts.partly),
        "not by": ", ".join(name for name in facts.unsupported if name not in facts.partly),
        "no known limit": ", ".join(name for name in facts.components if name not in LIMITED),
    }
