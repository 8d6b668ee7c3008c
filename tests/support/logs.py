"""The sample logs, and what `explain` makes of one."""

import io
import re

from rocmenv.jobs.explain import reader
from rocmenv.jobs.explain.job import explain
from rocmenv.toolchain.advice import Advice
from tests.support.project import CHECKOUT

_FOLDER = CHECKOUT / "tests" / "causes" / "logs"
PROVOKED = {file.stem: file.read_text(encoding="utf-8") for file in sorted(_FOLDER.glob("provoked/*.log"))}
_parts = re.split(r"(?m)^== (.*)\n", (_FOLDER / "written.txt").read_text(encoding="utf-8"))
WRITTEN = dict(zip(_parts[1::2], _parts[2::2], strict=True))
assert len(WRITTEN) == len(_parts[1::2]), "two logs in written.txt have one name"
LOGS = PROVOKED | {f"{name}.written": text for name, text in WRITTEN.items()}


def explained(log):
    data = log if isinstance(log, bytes) else log.encode()
    return explain(reader.chunks(io.BytesIO(data), "log"), "log", Advice())


def codes(log):
    return [finding.code for finding in explained(log).findings]
