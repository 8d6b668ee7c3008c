"""Masks of 32 bits passed to the *_sync functions, which HIP refuses on every arch."""

import functools
import re
from collections.abc import Iterator

from rocmenv.findings import wording
from rocmenv.sources.faults import words
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.expression import Lookup, number, tokens

_CALL = re.compile(
    r"__(?<!\w__)((?:shfl(?:_up|_down|_xor)?|ballot|all|any|match_(?:any|all)|reduce_(?:add|min|max|and|or|xor))_sync"
    r"|syncwarp)\s*+\(([^,;{}]{1,200}+)"
)
_NARROW = r"(?:std::)?u?int32_t|unsigned(?:\s+int)?|uint|int"
_CAST = re.compile(rf"(?:static_cast<|\()?({_NARROW})[>)]?(?!\w).*")
_CONSTANT = re.compile(r"const(?:expr)?\s[\w\s:]{1,60}+=")
_AFTER_DECLARED = re.compile(r"\s*+[=,;){]")
_NOT_TYPES = {"return", "else", "case", "define", "ifdef", "ifndef", "undef", "if", "elif", "defined"}
_QUALIFIERS = {"const", "constexpr", "static", "inline", "volatile", "__device__", "__constant__", "register"}


def variable(name: str) -> str:
    """The name under which a declaration is tracked among the macros."""
    return f"variable {name}"


def _is_narrow(text: str, lookup: Lookup, depth: int = 0) -> bool:
    """Whether the expression is known to have a 32-bit type."""
    parts = [word for word in tokens(text[:200]) if word not in ("(", ")", "~", "-")]
    if not parts or depth > 8:
        return False
    if len(parts) > 1:
        return bool(_CAST.fullmatch(text.replace(" ", "", 1))) and not {"long", "|", "&", "<<"} & set(parts)
    if (value := number(parts[0])) is not None:
        return "l" not in parts[0].lower() and value < 1 << (31 if parts[0].isdigit() else 32)
    if parts[0] in ("UINT_MAX", "UINT32_MAX"):
        return True
    body = lookup(parts[0])
    body = body if isinstance(body, str) else lookup(variable(parts[0]))
    return isinstance(body, str) and _is_narrow(body, lookup, depth + 1)


def _is_fault(function: str, mask: str, lookup: Lookup) -> bool:
    # Ports often define the function away, as a macro or an overload.
    return not lookup(function) and not lookup(variable(function)) and _is_narrow(mask, lookup)


def _first_argument(text: str) -> str:
    depth = 0
    for index, character in enumerate(text):
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        if depth < 0:
            return text[:index].strip()
    return text.strip()


def find(code: str) -> Iterator[Site | tuple[int, str, str | bool]]:
    """The calls, and (offset, name, value) for each declaration that bears on a mask's type."""
    variables: set[str] = set()
    for match in _CALL.finditer(code) if "_sync" in code else ():
        function, mask = f"__{match[1]}", _first_argument(match[2])
        if re.fullmatch(r"(\w+\s+)+\w+", mask):
            yield match.start(), variable(function), True
        elif mask:
            if mask.isidentifier():
                variables.add(mask)
            yield Site(
                match.start(),
                *wording.narrow_mask(function),
                when=functools.partial(_is_fault, function, mask),
                names=(function, variable(function), *tokens(mask)),
            )
    for match in _CONSTANT.finditer(code):
        name = match[0][:-1].split()[-1]
        if ("mask" in name.lower() or "full" in name.lower()) and name not in variables:
            yield from _declaration(code, match.start() + match[0].rindex(name), name)
    for match in words.occurrences(code, variables):
        if _AFTER_DECLARED.match(code, match.end()):
            yield from _declaration(code, match.start(), match[0])


def _declaration(code: str, start: int, name: str) -> Iterator[tuple[int, str, str | bool]]:
    before = re.split(r"[^\w\s:]|\n", code[max(0, start - 80) : start].rstrip("& "))[-1].split()
    kind = " ".join(word for word in before if word not in _QUALIFIERS)
    if not kind or _NOT_TYPES & set(before) or kind.endswith(":"):
        return
    if kind == "auto":
        value = code[start + len(name) : start + 100].partition(";")[0].strip(" ={}")
        yield start, variable(name), value
    else:
        yield start, variable(name), "0" if re.fullmatch(_NARROW, kind) else True
