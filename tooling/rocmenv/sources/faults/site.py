"""A place in C++ source that is a fault if a HIP build compiles it."""

from collections.abc import Callable
from dataclasses import dataclass

from rocmenv.findings.model import Severity
from rocmenv.sources.preprocessor.expression import Lookup


@dataclass(eq=False, slots=True)
class Site:
    start: int
    code: str
    message: str
    fix: str
    severity: Severity = "error"
    fails_on: Callable[[str], bool] | None = None
    """Which archs it breaks, where not all."""
    when: Callable[[Lookup], bool | None] | None = None
    """Whether it is a fault, given the macros at that point."""
    names: tuple[str, ...] = ()
    """The macros that `when` starts from."""
    through: str | None = None
    """A word that one of `names` must be able to expand to. Where none can, they are not followed."""
    helper: str | None = None
    """The function around it, if the fault shows only where that is used."""
    subject: str | None = None
    """The header that it is about, if any."""
