"""Looks for what is wrong with a device pass that succeeded."""

from collections.abc import Iterator
from pathlib import Path

from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.review import launches, masks
from rocmenv.building.review.texts import Note, Texts, line_at
from rocmenv.building.unit import Unit
from rocmenv.findings.wording import Wording
from rocmenv.gpu import archs
from rocmenv.sources import kernels


def _has_wave64(unit: Unit) -> bool:
    facts = archs.facts(unit.arch or "")
    return "-mwavefrontsize64" in unit.flags or (facts is not None and facts.wave_size == 64)


def of_waves(builder: Builder, unit: Unit, own: list[str], scratch: Path) -> list[Note]:
    """`own` are the project's files that the compile read."""
    texts = Texts(builder, unit, own, scratch)
    return [*(masks.find(texts) if _has_wave64(unit) else ()), *launches.find(texts)]


def notes(builder: Builder, unit: Unit, made: ToolResult, own: list[str], scratch: Path) -> list[Note]:
    found = of_waves(builder, unit, own, scratch)
    if made.product is None and not any(code.kernels for code in made.code):
        texts = Texts(builder, unit, [str(unit.source)], scratch)
        found += [note for source in texts.written for note in _compiled_out(texts, source)]
    if b"hiprtcCreateProgram" in builder.files.text(str(unit.source)):
        from rocmenv.building.review import rtc

        texts = Texts(builder, unit, [str(unit.source), *own], scratch)
        found += rtc.check(texts, next(iter(texts.written)), made)
    return found


def _compiled_out(texts: Texts, source: str) -> Iterator[Note]:
    """Where the host still launches them, kernel-missing says more."""
    code = texts.written[source]
    first = kernels.DEFINITION.search(code) if "__global__" in code else None
    if first and not any(
        "__global__" in side.get(source, "__global__") for side in (texts.on_gpu, texts.on_host)
    ):
        said = Wording(
            "kernels-compiled-out",
            "an #if leaves out every kernel of this file",
            "look for a condition such as __has_include that fails. If it is meant, give the target "
            f'allow_empty = {{ "{first[1]}" = ["<arch>"] }}',
        )
        yield texts.note(said, source, line_at(code, first.start(1))) | {"subject": first[1]}
