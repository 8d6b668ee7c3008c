"""The compiler's warnings about the project's own files. They are for information, and fail no run."""

import re
from pathlib import Path

from rocmenv.causes.local_context import LocalContext
from rocmenv.findings.model import Finding
from rocmenv.project.root import shown
from rocmenv.toolchain.advice import Advice

_WARNING = re.compile(
    r"(?m)^(?P<file>[^\n:]{1,1000}):(?P<line>\d{1,9}):\d{1,9}: warning: (?P<text>.{1,1000})$"
    r"(?:\n *(?P=line) \| (?P<source>.{0,200}))?"
)
_OPTION = re.compile(r"\[-W([\w+#-]+)=?\]$")
_MOST = 200


def in_own_files(log: str, advice: Advice, cwd: Path) -> list[Finding]:
    context = LocalContext(advice, cwd)
    found: dict[tuple[str, ...], Finding] = {}
    for warning in _WARNING.finditer(log):
        option = _OPTION.search(warning["text"])
        path = str(cwd / warning["file"])
        # A redefined macro has a code of its own.
        if (option and option[1] == "macro-redefined") or not context.is_users(path) or len(found) == _MOST:
            continue
        found[path, warning["line"], warning["text"]] = Finding(
            code="compiler-warning",
            severity="info",
            message=warning["text"],
            fix=f"fix it, or give the target the flag -Wno-{option[1]}" if option else "fix it if it matters",
            file=shown(path),
            line=int(warning["line"]),
            excerpt=(warning["source"] or "").strip() or None,
        )
    return list(found.values())
