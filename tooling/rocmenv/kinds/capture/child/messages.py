"""What the program in a compiler's place leaves in its folder of notes."""

from typing import TypedDict


class Call(TypedDict):
    """One call of a compiler, as NAME.json."""

    directory: str
    arguments: list[str]
    sources: list[str]
    copies: dict[str, str]
    """For each GPU source, and each header that the build has written, a file with its text at the time."""
