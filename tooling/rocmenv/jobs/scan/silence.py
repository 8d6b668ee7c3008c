"""Findings silenced by a comment or by a baseline file."""

import json
import re
from collections import Counter
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.base.report_file import Kind, ReportFile

FORMAT = 1
_IGNORE = re.compile(r"rocmenv:[ \t]*+ignore\b(?:\[([^\]]{0,500})\]|(?![ \t]*+\[))")
_COMMENT_LINE = re.compile(r"[ \t]*+(?://|/\*|\{#|#(?![ \t]*+(?:include|define|if|el|endif)))")
_BASELINE = Kind("a baseline", lambda start: bool(re.match(rb'\W*("format"\W+\d+\W+)?"findings"', start)))
_REWRITE = "write it again with --write-baseline"

Key = tuple[str, str, str]
"""A finding's code, file and source text. It holds no line number, so that it survives edits around it."""


def by_comment(code: str, lines: list[str], line: int) -> bool:
    """Whether a comment on the line, or alone on the line above, asks to ignore `code`."""
    above = lines[line - 2] if line > 1 else ""
    for text in (lines[line - 1], above if _COMMENT_LINE.match(above) else ""):
        for match in _IGNORE.finditer(text):
            if match[1] is None or code in re.split(r"[\s,]+", match[1]):
                return True
    return False


def key(code: str, file: str, lines: list[str], line: int) -> Key:
    text = lines[line - 1][:400]
    # Many statements open alike, with `asm volatile(`.
    if text.rstrip().endswith("(") and line < len(lines):
        text += lines[line][:400]
    return code, file, " ".join(text.split())


def read_baseline(path: Path) -> Counter[Key]:
    def invalid(why: str, fix: str = _REWRITE) -> UserError:
        return UserError("baseline-invalid", f"the baseline {why}", fix, file=str(path))

    try:
        data = json.loads(path.read_bytes())
        if data["format"] != FORMAT:
            raise invalid(
                f"has format {data['format']}; this rocmenv reads {FORMAT}", f"upgrade rocmenv, or {_REWRITE}"
            )
        counts: Counter[Key] = Counter()
        for entry in data["findings"]:
            counts[entry["code"], entry["file"], entry["text"]] += int(entry["count"])
    except OSError as error:
        raise invalid(f"cannot be read: {error.strerror}", "create it with --write-baseline") from error
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise invalid("is not one that rocmenv wrote") from error
    return counts


def write_baseline(path: Path, counts: Counter[Key]) -> None:
    entries = [
        {"code": code, "file": file, "text": text, "count": count}
        for (code, file, text), count in sorted(counts.items(), key=lambda item: (item[0][1], item[0]))
    ]
    content = json.dumps({"format": FORMAT, "findings": entries}, indent=2) + "\n"
    # It is never cleared first: it is the project's data, and a failed scan must not cost it.
    ReportFile(path, _BASELINE).write(content.encode())
