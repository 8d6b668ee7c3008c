"""Gives the files of a build that was made elsewhere the names that they have in the working tree."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.project.root import shown


class Renaming:
    def __init__(self, elsewhere: Path, top: Path, renamed: Mapping[str, str]) -> None:
        self._elsewhere, self._top, self._renamed = elsewhere, top, renamed

    def cell(self, cell: Cell) -> Cell:
        files = {file: self._file(file) for file in {built.file for built in cell.code}}
        code = [built._replace(file=files[built.file]) for built in cell.code]
        return cell.model_copy(update={"code": code, "findings": list(map(self._finding, cell.findings))})

    def _file(self, file: str) -> str:
        path = Path(os.path.abspath(file))
        if not path.is_relative_to(self._elsewhere):
            return file
        name = path.relative_to(self._elsewhere).as_posix()
        return str(self._top / self._renamed.get(name, name))

    def _place(self, place: str) -> str:
        file = re.sub(r":\d+$", "", place)
        return shown(self._file(file)) + place[len(file) :]

    def _finding(self, finding: Finding) -> Finding:
        inside = re.compile(re.escape(f"{self._elsewhere}/") + r"[^\s,'\"]*")
        return finding.model_copy(
            update={
                "message": inside.sub(lambda found: self._place(found[0]), finding.message),
                "file": finding.file and self._place(finding.file),
                "also": list(map(self._place, finding.also)),
            }
        )
