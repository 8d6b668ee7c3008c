"""What rocmenv and the modules beside this one say to each other, as request.json and reply.json."""

from __future__ import annotations

from typing import TypedDict


class SetupRequest(TypedDict):
    top: str
    """The folder of the project's own code."""
    script: str
    arch: str
    env: dict[str, str]
    rocm_version: str


class Group(TypedDict):
    """Sources that torch would compile for the GPU with the same flags."""

    sources: list[str]
    flags: list[str]
    defaults: list[str]
    """The flags that torch would give if the extension had none of its own."""
    hipified: list[str] | None
    """For one that `load` builds, the only folders whose headers are translated."""


class Extensions(TypedDict):
    torch: str
    """The package's folder."""
    is_rocm: bool
    pybind11: str | None
    """The folder of its headers, where they are not among torch's."""
    python_config: str | None
    """Debian's <multiarch>/python3.X, to which its pyconfig.h only refers."""
    groups: list[Group]
    sources: dict[str, list[str]]
    """By the name of the extension, for the GPU or not."""


class Failure(TypedDict):
    error: str
    file: str
    line: int | None
    missing_module: str | None


class SetupReply(TypedDict):
    """With neither extensions nor a failure, there is no torch."""

    extensions: Extensions | None
    failure: Failure | None
    variables: dict[str, str]
    """Those of the environment that the script read, with its defaults for them."""
    may_depend_on_arch: bool
    """It asked for the GPU, or started a program, which may have read any variable."""


class TranslateRequest(TypedDict):
    torch: str
    files: dict[str, str]
    """Name -> text."""
    headers: str | None
    """A folder to fill with torch's own headers, as a ROCm build has them."""


Translations = dict[str, tuple[str, str]]
"""For each name, the lines that hipify puts first, and the rest."""
