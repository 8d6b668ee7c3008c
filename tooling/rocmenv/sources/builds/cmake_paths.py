"""Finds a ROCm path in a CMake command that the user cannot override."""

import re
from collections.abc import Iterable

from rocmenv.sources.builds.cmake_syntax import Command
from rocmenv.sources.faults import rocm_path

# These search or mention a place: they still work when ROCm is elsewhere.
_HARMLESS_COMMANDS = ("find_", "message", "if", "elseif", "else", "endif", "option")
_HARMLESS_WORDS = {"CACHE", "APPEND", "PREPEND", "INSERT"}
# Two plain words in a row make a help text: flags and paths have none.
_PROSE = re.compile(r"(?<![^\s(])[A-Za-z]++[,:.]?\s++\(?[A-Za-z]++[,:.]?(?!\S)|\be\.g\.|\b[Dd]efault:")


def fixed(command: Command, tested: Iterable[str], following: list[Command]) -> int | None:
    """Its offset. `tested` has the words of the conditions around the command."""
    for word, start in zip(command.arguments, command.starts, strict=True):
        match = rocm_path.FIXED.search(word)
        if match and ("COMMAND" in command.arguments or not _PROSE.search(word)):
            return None if _is_harmless(command, tested, following) else start + match.start()
    return None


def _is_harmless(command: Command, tested: Iterable[str], following: list[Command]) -> bool:
    if command.name.startswith(_HARMLESS_COMMANDS) or _HARMLESS_WORDS & set(command.arguments):
        return True
    if any(word.startswith(("$ENV{", "${ROCM", "${HIP")) for word in command.arguments):
        return True
    variable = command.arguments[0] if command.name == "set" else "/opt/rocm"
    if command.name == "set" and (f"${{{variable}}}" in " ".join(command.arguments) or "DEFAULT" in variable):
        return True
    if any(rocm_path.OVERRIDE.search(word) or variable in word or "/opt/rocm" in word for word in tested):
        return True
    # A default, which the environment then replaces or which seeds a cache entry.
    later = [" ".join(other.arguments) for other in following if other.name == "set"]
    return any(variable in text and ("ENV{" in text or "CACHE" in text) for text in later)
