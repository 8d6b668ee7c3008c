"""C++ names from symbols, with whatever demangler the machine has. It needs no ROCm.

A demangler runs as a child, once for many symbols: a crafted one can make it crash or never end.
"""

import re
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import rocmenv
from rocmenv.base import process

ANONYMOUS = "(anonymous namespace)"

_LENGTH = re.compile(rb"(L|B)?([1-9]\d{0,4})")
_PLAIN_SYMBOL = re.compile(r"_Z[\w$]+", re.ASCII)
_BRACKET = re.compile(r"([<>()\[\]])")
# Older demanglers lack these two types, so they pass through as types that no GPU has.
_STAND_INS = (("DF16_", "Df", "decimal32", "_Float16"), ("DF16b", "Dd", "decimal64", "__bf16"))
_SECONDS = 5
_LONGEST_SHORT_NAME = 100
_MOST_REMEMBERED = 200_000

_known: dict[str, str] = {}
_stuck: set[str] = set()
_lock = threading.Lock()


def scopes(symbol: str) -> list[str]:
    """The parts of the qualified name, read from the symbol itself as far as its first template arguments."""
    if not symbol.startswith("_Z"):
        return [symbol]
    data, nested = symbol.encode("utf-8", "replace"), symbol.startswith("_ZN")
    at = len("_ZN") if nested else len("_Z")
    parts: list[str] = []
    while (found := _LENGTH.match(data, at)) and (nested or not parts):
        at = found.end() + int(found[2])
        if at > len(data):
            return [symbol]
        if found[1] != b"B":  # An ABI tag is no scope.
            part = data[found.end() : at].decode("utf-8", "replace")
            parts.append(ANONYMOUS if part.startswith("_GLOBAL__N") else part)
    return parts or [symbol]


def template_name(symbol: str, demangled: str) -> str:
    """The qualified name with no template arguments or parameters, which all instances share."""
    start = "::".join(scopes(symbol))
    # Only a static member of a class template has more to its name than the symbol shows.
    outer = _outside_brackets(demangled.replace(ANONYMOUS, "\0")).split(" ")[-1].replace("\0", ANONYMOUS)
    return outer if outer.startswith(f"{start}::") else start


def short(symbol: str, demangled: str) -> str:
    """With its template arguments, as far as they fit a line, and with no return type or parameters."""
    name = without_parameters(demangled).removeprefix("void ").replace(f"{ANONYMOUS}::", "")
    return name if len(name) <= _LONGEST_SHORT_NAME else f"{template_name(symbol, demangled)}<...>"


def without_parameters(name: str) -> str:
    depth = 0
    for index in range(len(name) - 1, -1, -1):
        depth += {")": 1, "(": -1}.get(name[index], 0)
        if depth == 0:
            return name[:index] if name.endswith(")") else name
    return name


def _outside_brackets(text: str) -> str:
    kept, parentheses, angles = [], 0, 0
    for piece in _BRACKET.split(text):
        if piece in ("(", "[", ")", "]"):
            parentheses += 1 if piece in "([" else -1
        elif piece in ("<", ">"):
            angles += 0 if parentheses else 1 if piece == "<" else -1
        elif not parentheses and not angles:
            kept.append(piece)
    return "".join(kept)


def name_of(symbol: str, neighbours: Iterable[str] = ()) -> str:
    """The demangled name, else the qualified one. `neighbours` will be asked for soon, and share the call."""
    if not symbol.startswith("_Z"):
        return symbol
    with _lock:
        if symbol not in _known:
            if len(_known) > _MOST_REMEMBERED:
                _known.clear()
            _known.update(_demangled({symbol, *(other for other in neighbours if other not in _known)}))
        return _known[symbol]


def _demangled(symbols: set[str]) -> dict[str, str]:
    names = {symbol: "::".join(scopes(symbol)) for symbol in symbols}
    # -fgpu-rdc adds a suffix such as .intern.<hash> to a kernel with internal linkage.
    stems = {symbol: symbol.partition(".")[0] for symbol in symbols}
    left = {symbol: _disguised(stem) for symbol, stem in stems.items() if _PLAIN_SYMBOL.fullmatch(stem)}
    for argv in _demanglers():
        if not left:
            break
        result = process.run(argv, stdin="\n".join(left.values()) + "\n", timeout=_SECONDS)
        if result.timed_out:
            _stuck.add(argv[0])
            break
        lines = result.stdout.splitlines()
        if result.ok and len(lines) == len(left):
            for symbol, line in zip(list(left), lines, strict=True):
                if line != left[symbol]:
                    names[symbol] = line if left[symbol] == stems[symbol] else _revealed(line)
                    del left[symbol]
    return names


def _demanglers() -> Iterator[list[str]]:
    if _stuck:
        return
    for name, *flags in (("c++filt", "-n", "--no-recurse-limit"), ("llvm-cxxfilt", "-n")):
        if program := shutil.which(name):
            yield [program, *flags]
    if sys.executable and sys.platform != "win32":
        libraries = [rocmenv.cxx_runtime] if rocmenv.cxx_runtime else []
        yield [sys.executable, "-I", "-S", str(Path(__file__).with_name("cxa_filter.py")), *libraries]


def _disguised(symbol: str) -> str:
    last = scopes(symbol)[-1]
    split = symbol.find(last) + len(last) if last in symbol else 0
    name, rest = symbol[:split], symbol[split:]
    for code, stand_in, _, _ in _STAND_INS:
        rest = rest.replace(code, stand_in)
    return name + rest


def _revealed(name: str) -> str:
    for _, _, stand_in, real in _STAND_INS:
        name = re.sub(rf"\b{stand_in}\b", real, name)
    return name
