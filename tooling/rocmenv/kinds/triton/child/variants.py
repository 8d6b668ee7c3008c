"""The guesses to try next, when those of a launch do not build."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from .guesses import ELEMENTS
from .launches import Kernel, Launch
from .messages import Reply

_HOLDS_INTEGERS = re.compile(r"(?i)len|idx|ind(ex|ic)|offs|table|cu_|pos|ids?(_|$)|loc|count|start|seed")
# The type that an error asks for, by its words, for a parameter that was guessed to be a pointer.
_ASKED_FOR = {r"(?i)bool|\bu?int1\b": "*i1", r"to pointer": "*i64", r"bitcast.* size 8$": "*u8"}
_UNLIKE = re.compile(r"same dtype\. Got (\w+) and (\w+)")
_OTHER_SCALARS = {"i32": ("*fp32", "fp32"), "fp32": ("i32", "*fp32")}
_OTHER_SIZES = (16, 128, 1)


def for_error(launch: Launch, kernel: Kernel, reply: Reply) -> Iterator[Launch]:
    """Likeliest first. A flag is never changed, as that would only leave the failing code out."""
    suspects = reply["suspects"]
    pointers = [name for name in suspects if launch.types.get(name) in ("*fp32", "*fp16")]
    pointers.sort(key=lambda name: not _HOLDS_INTEGERS.search(name))
    for words, kind in _ASKED_FOR.items():
        if re.search(words, reply["error"]):
            yield from (_typed(launch, [name], kind) for name in pointers)
    if unlike := _UNLIKE.search(reply["error"]):
        kinds = [ELEMENTS.get(name, name) for name in unlike.groups() if name != "fp32"]
        yield from (_typed(launch, [name], f"*{kind}") for kind in kinds for name in pointers)
    if pointers:
        yield _in_half_precision(launch)
    if dtypes := [name for name in suspects if launch.values.get(name) == "tl.float32"]:
        yield _valued(launch, dtypes, "tl.int32")
        yield _valued(_in_half_precision(launch), dtypes, "tl.float16")
    if named := list(filter(_HOLDS_INTEGERS.search, pointers)):
        yield _typed(launch, named, "*i32")
    yield from (_typed(launch, [name], "*i32") for name in pointers)
    if re.search(r"\bint32\b", reply["error"]):
        # What scales packed integers can look like one of them.
        integers = [name for name in suspects if launch.types.get(name) == "*i32"]
        yield from (_typed(launch, [name], "*fp32") for name in integers)
    if reply["assertion"] or re.search(r"(?i)shape|dimension|arange|numel", reply["error"]):
        for name in guessed_sizes(launch, kernel):
            if name in suspects:
                yield from (_valued(launch, [name], size) for size in _OTHER_SIZES)
    for name in suspects:
        yield from (
            _typed(launch, [name], kind) for kind in _OTHER_SCALARS.get(launch.types.get(name, ""), ())
        )


def smaller(launch: Launch, kernel: Kernel, only_tiles: bool) -> Iterator[Launch]:
    """Guesses that need less: half precision, then the least tiles that `tl.dot` takes."""
    if not only_tiles and (half := _in_half_precision(launch)) != launch:
        yield half
    if large := [name for name in guessed_sizes(launch, kernel) if launch.values[name] > 16]:
        yield _valued(launch, large, 16)


def guessed_sizes(launch: Launch, kernel: Kernel) -> list[str]:
    sizes = [name for name in launch.guessed if "size" in kernel.usage.roles.get(name, ())]
    return [name for name in sizes if isinstance(launch.values.get(name), int)]


def _in_half_precision(launch: Launch) -> Launch:
    return _typed(launch, [name for name in launch.guessed if launch.types.get(name) == "*fp32"], "*fp16")


def _typed(launch: Launch, names: list[str], kind: str) -> Launch:
    return replace(launch, types={**launch.types, **dict.fromkeys(names, kind)})


def _valued(launch: Launch, names: list[str], value: object) -> Launch:
    return replace(launch, values={**launch.values, **dict.fromkeys(names, value)})
