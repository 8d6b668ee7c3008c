"""The function and the blocks around a place in C++, going by braces."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Less those of a default argument, `= {}`.
_BRACE = re.compile(r"\{(?!\}[,)>])|\}(?!(?<=\{\})[,)>])")
_CHOSEN_AT_COMPILE_TIME = re.compile(r"\bif\s++constexpr\b|__builtin_amdgcn_(?:is_invocable|processor_is)")
_ON_DEMAND = re.compile(r"\b(?:inline|__forceinline__|static|template|constexpr)\b")
_CALLED = re.compile(r"\b([A-Za-z]\w*+)\s*+\(")
_NOT_FUNCTIONS = {"decltype", "sizeof", "alignas", "noexcept", "requires", "defined", "operator", "if"}
_CONTAINER = re.compile(r"\b(?:namespace|struct|class|union)\s[^()<>]*+(?:<[^()]*+)?$|namespace\s*+$|\"\s*+$")
_LONGEST_HEAD, _DEEPEST = 1500, 40


class Surroundings(NamedTuple):
    helper: str | None
    """The function, if the compiler makes code for it only where it is used."""
    dependent: bool
    """Whether template arguments or `if constexpr` decide if code is made for this place."""
    in_function: bool
    on_gpu: bool = False
    """Whether the function is a kernel, or is for the device alone."""


def around(code: str, offsets: list[int]) -> Iterator[Surroundings]:
    """One for each offset. They must ascend."""
    # Each open block: the text that opens it, and whether it is in a chain that began with `if constexpr`.
    heads: list[tuple[str, bool]] = []
    chained, previous, position = False, 0, 0
    for offset in offsets:
        for brace in _BRACE.finditer(code, position, offset):
            if brace[0] == "{":
                head = code[max(previous, brace.start() - _LONGEST_HEAD) : brace.start()].rpartition(";")[2]
                chosen = ("constexpr" in head or "__builtin" in head) and bool(
                    _CHOSEN_AT_COMPILE_TIME.search(head)
                )
                heads.append((head, chosen or (chained and head.lstrip().startswith("else"))))
            elif heads:
                chained = heads.pop()[1]
            previous = brace.end()
        position = offset
        statement = code[max(previous, offset - 300) : offset].rpartition(";")[2]
        yield _surroundings([*heads[:_DEEPEST], (statement, bool(_CHOSEN_AT_COMPILE_TIME.search(statement)))])


def _surroundings(heads: list[tuple[str, bool]]) -> Surroundings:
    dependent = any(chosen for _, chosen in heads)
    for head, _ in heads[:-1]:
        head = "\n".join(line for line in head.split("\n") if not line.lstrip().startswith("#"))
        if "__global__" in head:
            return Surroundings(None, dependent, in_function=True, on_gpu=True)
        dependent = dependent or "template" in head
        if "(" in head and not _CONTAINER.search(head):
            names = (
                name for name in _CALLED.findall(head) if name not in _NOT_FUNCTIONS and not name.isupper()
            )
            helper = next(names, None) if _ON_DEMAND.search(head) else None
            on_gpu = "__device__" in head and "__host__" not in head
            return Surroundings(helper, dependent, in_function=True, on_gpu=on_gpu)
    return Surroundings(None, dependent, in_function=False)
