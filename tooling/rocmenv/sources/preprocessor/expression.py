"""Evaluates the condition of an #if when some macros are unknown."""

import functools
import operator
import re
from collections.abc import Callable, Iterator

Value = str | bool | None
"""A macro: its body; True if defined as something unknown; False if undefined; None if we cannot tell."""
Lookup = Callable[[str], Value]

_TOKEN = re.compile(r"\w[\w']*+|&&|\|\||<<|>>|[<>=!]=|\S")
_NUMBER = re.compile(r"(0x[0-9a-f]{1,16}|0b[01]{1,64}|[0-9]{1,22})[ulz]*", re.IGNORECASE)
_MOST_TOKENS, _DEEPEST = 5000, 100
_UNKNOWN = "\0"

_BINARY: dict[str, tuple[int, Callable[[int, int], int | None]]] = {
    "||": (2, lambda a, b: bool(a or b)),
    "&&": (3, lambda a, b: bool(a and b)),
    "|": (4, operator.or_),
    "^": (5, operator.xor),
    "&": (6, operator.and_),
    "==": (7, operator.eq),
    "!=": (7, operator.ne),
    "<": (8, operator.lt),
    ">": (8, operator.gt),
    "<=": (8, operator.le),
    ">=": (8, operator.ge),
    "<<": (9, lambda a, b: a << b if 0 <= b < 64 else None),
    ">>": (9, lambda a, b: a >> b if 0 <= b < 64 else None),
    "+": (10, operator.add),
    "-": (10, operator.sub),
    "*": (11, operator.mul),
    "/": (11, lambda a, b: _quotient(a, b) if b else None),
    "%": (11, lambda a, b: a - b * _quotient(a, b) if b else None),
}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
_WORDS = {"and": "&&", "or": "||", "not": "!", "true": "1", "false": "0"}


def flag(is_set: bool | None) -> Value:
    """The value of a macro that is 1 where it is defined."""
    return "1" if is_set else is_set


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


@functools.lru_cache(maxsize=1 << 16)
def tokens(text: str) -> tuple[str, ...]:
    found = _TOKEN.findall(text)
    return tuple(map(_WORDS.get, found, found))


@functools.lru_cache(maxsize=4096)
def number(token: str) -> int | None:
    match = _NUMBER.fullmatch(token.replace("'", ""))
    if not match:
        return None
    digits = match[1]
    try:
        return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    except ValueError:
        return None


def evaluate(text: str, lookup: Lookup) -> int | None:
    """The value of `text`, or None if it is unknown or malformed.

    A call such as `__has_include(<a.h>)` is looked up whole, without spaces.
    """
    try:
        return _value(tuple(_Expansion(lookup).of(text, ())))
    except ValueError:
        return None


@functools.lru_cache(maxsize=4096)
def _value(words: tuple[str, ...]) -> int | None:
    parser = _Parser(list(words))
    value = parser.expression(0, 0)
    return None if parser.ahead else value


class _Expansion:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup, self.budget = lookup, _MOST_TOKENS

    def of(self, text: str, within: tuple[str, ...]) -> Iterator[str]:
        ahead = list(reversed(tokens(text)))
        self.budget -= len(ahead) + 1
        if self.budget < 0 or len(within) > _DEEPEST:
            raise ValueError
        while ahead:
            token = ahead.pop()
            if not token.isidentifier():
                yield token
                continue
            arguments = _arguments(ahead) if ahead and ahead[-1] == "(" else ""
            if token == "defined":
                yield self.defined(arguments, ahead)
                continue
            value = False if token in within else self.lookup(token + arguments)
            if isinstance(value, str):
                yield from self.of(value, (*within, token))
            else:
                yield "0" if value is False else _UNKNOWN

    def defined(self, arguments: str, ahead: list[str]) -> str:
        """The name stands in parentheses, or comes next."""
        name = arguments[1:-1]
        if not arguments and ahead:
            name = ahead.pop()
        value = self.lookup(name)
        if value is None:
            return _UNKNOWN
        return "0" if value is False else "1"


def _arguments(ahead: list[str]) -> str:
    taken: list[str] = []
    depth = 0
    while ahead and (depth or not taken):
        taken.append(ahead.pop())
        if taken[-1] == "(":
            depth += 1
        elif taken[-1] == ")":
            depth -= 1
    return "".join(taken)


class _Parser:
    def __init__(self, words: list[str]) -> None:
        self.ahead = words[::-1]

    def take(self, wanted: str | None = None) -> str:
        if not self.ahead or wanted not in (None, self.ahead[-1]):
            raise ValueError
        return self.ahead.pop()

    def expression(self, least: int, depth: int) -> int | None:
        left = self.operand(depth + 1)
        while self.ahead and self.ahead[-1] in _BINARY and _BINARY[self.ahead[-1]][0] >= least:
            sign = self.take()
            rank, apply = _BINARY[sign]
            right = self.expression(rank + 1, depth + 1)
            if left is not None and right is not None:
                left = apply(left, right)
            elif sign == "&&" and 0 in (left, right):
                left = 0
            else:
                left = 1 if sign == "||" and (left or right) else None
            if left is not None and left.bit_length() > 64:
                left = None
        if least == 0 and self.ahead and self.ahead[-1] == "?":
            self.take()
            yes = self.expression(0, depth + 1)
            self.take(":")
            no = self.expression(0, depth + 1)
            if left is None and yes != no:
                return None
            return yes if left else no
        return left

    def operand(self, depth: int) -> int | None:
        token = self.take()
        if depth > _DEEPEST:
            raise ValueError
        if token == "(":
            value = self.expression(0, depth + 1)
            self.take(")")
            return value
        if token in _UNARY:
            value = self.operand(depth + 1)
            return None if value is None else _UNARY[token](int(value))
        return number(token)
