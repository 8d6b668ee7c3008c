"""What a rule is, and what it concludes."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

from rocmenv.causes.log_match import LogMatch
from rocmenv.findings.model import Facts, Severity


@dataclass(frozen=True)
class Cause:
    code: str
    message: str
    fix: str
    severity: Severity = "error"
    archs: tuple[str, ...] = ()
    """Those that the matched text itself names."""
    subject: str | None = None
    """Causes with one code and one subject are one cause, in the words of the first."""
    is_general: bool = False
    """It gives the next step for the tool that spoke, and yields to an exact cause near it."""
    facts: Facts = field(default_factory=Facts)


Judge = Callable[[LogMatch], Cause | None]


@dataclass(frozen=True)
class Rule:
    cue: str
    """Text that every match holds. Only the log near it is searched, which is what makes a search fast."""
    pattern: str
    """Matches within one line. Every repeat in it has a bound, so that a long line costs no more."""
    verdict: Cause | Judge
    """A judge may look at the lines around, and decline."""
    _: KW_ONLY
    needs: str = ""
    """Text that must be near, where the pattern alone matches many unrelated errors."""
