"""Gives the files of a cell that was built in a view the names that they have in the working tree."""

import os
import re
from collections.abc import Callable

from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.project.root import shown

_PATH = re.compile(r"/[^\s,'\"]*")


def cell(built: Cell, name_of: Callable[[str], str], stays: Callable[[str], bool] = lambda _: False) -> Cell:
    """Both functions take an absolute path. A finding in a file that `stays` points at that very file."""

    def place(text: str) -> str:
        file = re.sub(r":\d+$", "", text)
        path = os.path.abspath(file)
        return text if name_of(path) == path or stays(path) else shown(name_of(path)) + text[len(file) :]

    def finding(found: Finding) -> Finding:
        return found.model_copy(
            update={
                "message": _PATH.sub(lambda path: place(path[0]), found.message),
                "file": found.file and place(found.file),
                "also": list(map(place, found.also)),
            }
        )

    files = {file: name_of(os.path.abspath(file)) for file in {each.file for each in built.code}}
    code = [each._replace(file=files[each.file]) for each in built.code]
    return built.model_copy(
        update={
            "code": code,
            "rest": [(name_of(file), digest) for file, digest in built.rest],
            "host": {name_of(file): digest for file, digest in built.host.items()},
            "findings": list(map(finding, built.findings)),
        }
    )
