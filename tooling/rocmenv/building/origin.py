"""The compile that a kernel came from, to ask more of it later in the run."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rocmenv.binaries.kernel import Kernel
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original
from rocmenv.sources import kernels


@dataclass(eq=False)
class Origin:
    source: str
    """Where the file can be read as it was compiled."""
    reads: Callable[[], Iterable[str]] = tuple
    listings: Callable[[Sequence[Kernel]], dict[str, str]] | None = None
    """By symbol. It compiles again. None where kernels come with their listings."""
    _places: dict[str, dict[str, Any]] = field(default_factory=dict)

    def place(self, bare_name: str) -> dict[str, Any]:
        """The fields of a finding about that kernel, which a header may define."""
        if bare_name not in self._places:
            found = kernels.place(self.source, bare_name)
            if not found["line"]:
                others = (kernels.place(path, bare_name) for path in sorted(self.reads()))
                found = next((each for each in others if each["line"]), found)
            self._places[bare_name] = found | {"file": shown(original(os.path.abspath(found["file"])))}
        return self._places[bare_name]
