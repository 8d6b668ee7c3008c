"""Takes out of a log what terminals, CI services and build tools add to it."""

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([AB0])")
# GCC's and Nix's quotes, also as they look when UTF-8 is read as Windows' code page 1252 or 437.
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"', "â€˜": "'", "â€™": "'", "ΓÇÿ": "'", "ΓÇÖ": "'"}
# No-break spaces come from web pages and mail; a byte order mark, from each file that was joined on.
_BLANKS = {"Â\xa0": " ", "\xa0": " ", "\u2007": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}
_PLAIN_FORMS = _QUOTES | _BLANKS

_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_DAY = r"(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} [ \d]?\d"
_HOST = r"[\w.-]{1,64}"
# A tool's own "fatal error: " must not pass for a host and a program.
_PROGRAM = r"(?![Ee]rror:|[Ww]arning:|failed:)[\w./@()+-]{1,64}"
_PREFIXES = (
    rf"{_DAY} {_TIME}(?: {_HOST} {_PROGRAM}:)?(?: |$)",  # syslog, journalctl, ts
    rf"[A-Z][a-z]{{2}} {_TIME} [A-Z]{{2,5}} ",  # journalctl -o short-full
    rf"{_HOST} (?:{_PROGRAM}\[\d{{1,9}}\]|kernel):(?: |$)",  # who wrote a line of the journal
    rf"(?:[^\t]{{1,100}}\t[^\t]{{1,100}}\t)?{_TIME}(?: \d\d[OE]\+?)?(?: |$)",  # GitHub, GitLab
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
    """`text` without colour codes, CRLF, curly quotes or odd spaces. Its lines keep their numbers."""
    # Without its zero bytes, ASCII in UTF-16 or UTF-32 is plain ASCII. The mark before it is not UTF-8.
    if "\0" in text:
        text = text.replace("\0", "").replace("\ufffd\ufffd", "")
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if not text.isascii():
        for odd, usual in _PLAIN_FORMS.items():
            text = text.replace(odd, usual)
    return text


def unprefixed(line: str) -> str:
    """A line as its tool printed it: without a time stamp or the name of a job."""
    prefix = _PREFIX.match(line)
    if prefix:
        line = line[prefix.end() :]
    return line.rstrip()
