"""Writes the tables of docs/reference/findings.md from findings/codes.py: `./dev docs`."""

from rocmenv.findings.codes import GROUPS
from tests.support.project import CHECKOUT

PAGE = CHECKOUT / "docs/reference/findings.md"
_MARK = "<!-- What follows is written from tooling/rocmenv/findings/codes.py by `./dev docs`. -->\n"


def text():
    lines = [PAGE.read_text().partition(_MARK)[0] + _MARK]
    for title, codes in GROUPS.items():
        lines += [f"## {title}", "", "| Code | Cause | What `explain` sees in a log |", "|---|---|---|"]
        lines += [f"| `{code.name}` | {code.meaning} | {code.in_a_log} |" for code in codes]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(text())
