"""The source lines of addresses in built files, by llvm-symbolizer."""

import functools
import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.toolchain import llvm_tools
from rocmenv.toolchain.model import Toolchain


class Address(NamedTuple):
    file: str
    offset: int


class Line(NamedTuple):
    function: str
    file: str
    """Where the code has no line table, this is at most the name of its source, with no folder."""
    number: int


class Symbolizer:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._known: dict[Address, list[Line]] = {}

    @functools.cached_property
    def _program(self) -> str | None:
        return llvm_tools.find("llvm-symbolizer", self._toolchain)

    def look_up(self, addresses: Iterable[Address]) -> None:
        """All in one call, for `lines` to answer from."""
        new = [each for each in dict.fromkeys(addresses) if each not in self._known]
        if not (new and self._program):
            return
        asked = "".join(f'"{file}" {offset:#x}\n' for file, offset in new)
        env = {**self._toolchain.env, "DEBUGINFOD_URLS": ""}
        result = process.run([self._program, "--output-style=JSON"], stdin=asked, env=env, timeout=600)
        for address, answer in zip(new, result.stdout.splitlines(), strict=False):
            self._known[address] = [
                Line(
                    each["FunctionName"],
                    each["FileName"] and os.path.normpath(each["FileName"]),
                    each["Line"],
                )
                for each in json.loads(answer).get("Symbol", ())
            ]

    def lines(self, addresses: Iterable[Address]) -> list[Line]:
        """For each, its own line and then those that it was inlined at. There are none with no symbolizer."""
        addresses = list(addresses)
        self.look_up(addresses)
        return [line for each in addresses for line in self._known.get(each, ())]
