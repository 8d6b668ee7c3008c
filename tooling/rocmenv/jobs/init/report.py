"""What `init` reports."""

from pydantic import Field

from rocmenv.findings.model import Model, Report


class Tried(Model):
    what: str
    result: str


class InitReport(Report):
    written: list[str] = Field(default_factory=list)
    updated: list[str] = Field(default_factory=list)
    kept: list[str] = Field(default_factory=list)
    archs: list[str] = Field(default_factory=list)
    components: list[str] = Field(default_factory=list)
    tried: list[Tried] = Field(default_factory=list)
    """The builds that were run and the files that were compiled, in order."""
    lines_to_add: dict[str, str] = Field(default_factory=dict)
    """For each kept file that needs an edit, the text to put in it."""
    patch: str | None = None
    """For an existing flake.nix, a unified diff whose result evaluates. `updated` says if it was applied."""
    replaces: list[str] = Field(default_factory=list)
    """The flake's own outputs that the patch hides."""
    summary: list[str] = Field(default_factory=list, exclude=True)
