"""Kernels that the host code may launch, and that an arch's code lacks."""

from collections.abc import Sequence
from typing import NamedTuple

from rocmenv.binaries import demangle
from rocmenv.binaries.kernel import stem
from rocmenv.findings import wording
from rocmenv.findings.wording import Wording


class Missing(NamedTuple):
    bare_name: str
    wording: Wording


def find(registered: Sequence[str], present: Sequence[str]) -> list[Missing]:
    """One for each kernel or template. Both lists are of symbols."""
    have = set(map(stem, present))
    absent = [symbol for symbol in registered if stem(symbol) not in have]
    if not absent:
        return []
    launched = set(map(stem, registered))
    # What the arch has in its place: an instance of the same template that the host never names.
    spare = [symbol for symbol in present if stem(symbol) not in launched]
    templates: dict[str, list[str]] = {}
    for symbol in absent:
        templates.setdefault(_template(symbol, absent), []).append(symbol)
    instead = {_template(symbol, spare): symbol for symbol in reversed(spare)}
    found = []
    for template, symbols in templates.items():
        other = demangle.name_of(instead[template]) if template in instead else None
        said = wording.kernel_missing(demangle.name_of(symbols[0]), len(symbols), other)
        found.append(Missing(template.rpartition("::")[2], said))
    return found


def _template(symbol: str, neighbours: Sequence[str]) -> str:
    return demangle.template_name(symbol, demangle.name_of(symbol, neighbours))
