"""Takes out of a log what terminals, CI services and build tools add to it."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([AB0])")
# GCC's and Nix's quotes, also as they look when UTF-8 is read as Windows' code page 1252 or 437.
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"', "â€˜": "'", "â€™": "'", "ΓÇÿ": "'", "ΓÇÖ": "'"}

_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    rf"(?:[^\t]{{1,100}}\t[^\t]{{1,100}}\t)?\ufeff?{_TIME}(?: \d\d[OE]\+?)?(?: |$)",  # GitHub, GitLab
    rf"\[{_TIME}\]:?(?: |$)",
    r"\[ *\d{1,9}\.\d{1,9}\](?: |$)",
    r"#\d{1,4} \d{1,6}\.\d{1,3}(?: |$)",  # Docker
    r" {0,12}(?:[A-Za-z][\w.+-]{0,80})?>(?: |$)",  # Nix
    r" {0,4}\d{1,3}>",  # MSBuild
    r"##\[(?:error|warning)\]",
    r"\[[A-Za-z][\w.:-]{0,40}\]:? ",  # a sub-project, a rank
    r"\d{1,4}: ",  # CTest
    r"[a-z][\w.-]{0,60}[-_]\d{1,3} {1,40}\| ",  # Docker Compose
    r"\([\w ]{1,40} pid=\d{1,9}\) ",
    r" {0,4}cargo:warning=",
    r"E {3}",  # pytest
)
_PREFIX = re.compile(f"(?:{'|'.join(_PREFIXES)}){{1,4}}")


def plain(text: str) -> str:
    """`text` without colour codes, CRLF or curly quotes. Its lines keep their numbers."""
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if not text.isascii():
        for curly, straight in _QUOTES.items():
            text = text.replace(curly, straight)
    return text


def unprefixed(line: str) -> str:
    """A line as its tool printed it: without a time stamp or the name of a job."""
    prefix = _PREFIX.match(line)
    return (line[prefix.end() :] if prefix else line).rstrip()
