"""Reads rocmenv.toml. overlays/config.nix reads the keys that define the shell by the same rules."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import distance, split_names, suggestion
from rocmenv.gpu.archs import parse_archs, parse_patterns
from rocmenv.gpu.catalogue import ALIASES, COMPONENT_NAMES, REFUSED_COMPONENTS
from rocmenv.project import config_text
from rocmenv.project.root import CONFIG_NAME, find_root, shown

_MOVE_UP = "move it above the first table"
Kind = Literal[
    "sources", "headers", "cmake", "compile_commands", "command", "triton", "torch_extension", "capture"
]
Command = str | list[str]
PROGRAM = "{program}"
"""In the `run` of a sources target, the program that its files link to."""


def parse_components(texts: Iterable[str]) -> list[str]:
    """Component names. One we have not met is left for Nix to judge, unless it is close to a known one."""
    names = list(dict.fromkeys(ALIASES.get(name, name) for name in split_names(texts)))
    for name in names:
        if name in REFUSED_COMPONENTS:
            raise UserError(
                "config-invalid",
                f'"{name}" is not a component: {REFUSED_COMPONENTS[name]}',
                "remove it",
                subject=name,
            )
        if name not in COMPONENT_NAMES:
            is_a_name = re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name)
            if not is_a_name or any(distance(name, known) <= 2 for known in COMPONENT_NAMES):
                fix = suggestion(name, COMPONENT_NAMES)
                raise UserError("config-invalid", f'"{name}" is not a component', fix, subject=name)
    return names


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _defines(value: object) -> object:
    if isinstance(value, dict):
        return [f"{name}={int(text) if isinstance(text, bool) else text}" for name, text in value.items()]
    return _listed(value)


def package_names(names: list[str]) -> list[str]:
    for name in names:
        if not re.fullmatch(r"[A-Za-z_][\w+'-]*(\.[A-Za-z_][\w+'-]*)*", name, re.ASCII):
            fix = 'give one nixpkgs attribute in each string, as in "numactl" or "llvmPackages.openmp"'
            raise UserError("config-invalid", f'"{name}" is not the name of a package', fix, subject=name)
    return list(dict.fromkeys(names))


def _watch(patterns: list[str]) -> list[str]:
    if any("\0" in pattern for pattern in patterns):
        raise ValueError("a path cannot have a NUL")
    return [pattern for pattern in patterns if pattern]  # As a folder, "" would be all of /.


def _overrides(table: object) -> object:
    if not isinstance(table, dict):
        return table
    clean: dict[str, str] = {}
    for key, prefix in table.items():
        if key in _keys(Config):
            raise UserError("config-invalid", f'"{key}" is under [overrides]', _MOVE_UP, subject=key)
        names = parse_components([key])
        if len(names) != 1 or names[0] in clean or not prefix or not isinstance(prefix, str):
            raise UserError(
                "config-invalid", f'"{key}" must be one component, named once, with a path', subject=key
            )
        clean[names[0]] = prefix
    return clean


def _run(value: object) -> object:
    if isinstance(value, bool):
        return [PROGRAM] if value else None
    return value


def _runners(table: object) -> object:
    if not isinstance(table, dict):
        return table
    clean: dict[str, list[str]] = {}
    for key, prefix in table.items():
        if key in _keys(Config):
            raise UserError("config-invalid", f'"{key}" is under [runners]', _MOVE_UP, subject=key)
        selector = ",".join(parse_patterns([key]))
        if not selector or selector in clean:
            problem = f'"{key}", under [runners], must name archs that no other key spells the same way'
            raise UserError("config-invalid", problem, "give each arch one runner", subject=key or "runners")
        clean[selector] = _prefix(key, prefix)
    return clean


def _prefix(key: str, value: object) -> list[str]:
    fix = 'write a command, as in gfx942 = "srun --partition mi300 --gpus 1"'
    try:
        words = _words(value)
    except ValueError as error:
        raise UserError("config-invalid", f'the runner of "{key}": {error}', fix, subject=key) from None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words) or not any(words[:1]):
        raise UserError("config-invalid", f'the runner of "{key}" is not a command', fix, subject=key)
    return words


Texts = Annotated[list[str], BeforeValidator(_listed)]
Words = Annotated[list[str], BeforeValidator(_words)]
ArchPatterns = Annotated[Texts, AfterValidator(parse_patterns)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Expectation(_Table):
    """What the kernels that a glob names are held to."""

    archs: ArchPatterns = ["*"]
    matrix: ArchPatterns = []
    """The archs on which they must have WMMA or MFMA instructions."""
    max_spills: NonNegativeInt | None = None
    max_scratch_bytes: NonNegativeInt | None = None
    max_vgprs: NonNegativeInt | None = None
    max_sgprs: NonNegativeInt | None = None
    max_lds_bytes: NonNegativeInt | None = None
    max_code_bytes: NonNegativeInt | None = None
    min_occupancy: NonNegativeInt | None = None


class DiffLimits(_Table):
    """How much a kernel may grow before `diff` calls it a regression."""

    spills: NonNegativeInt = 0
    scratch_bytes: NonNegativeInt = 0


class Target(_Table):
    name: str = Field(min_length=1)
    sources: Texts | None = None
    headers: Texts | None = None
    cmake: str | None = None
    compile_commands: str | None = None
    command: Command | None = None
    triton: Texts | None = None
    torch_extension: str | None = None
    capture: Command | None = None
    include_dirs: Texts = []
    defines: Annotated[list[str], BeforeValidator(_defines)] = []
    flags: Words = []
    archs: ArchPatterns | None = None
    exclude: Texts = []
    prepare: Command | None = None
    run: Annotated[Command | None, BeforeValidator(_run)] = None
    timeout: float = Field(default=1800, gt=0, le=1e6)
    artifacts: Texts = []
    cmake_args: Words = []
    cmake_targets: Texts = []
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], Annotated[str, Field(pattern=r"^[^\x00]*$")]] = {}
    signature: dict[str, str] = {}
    constants: dict[str, bool | int | float | str] = {}
    allow_empty: dict[str, ArchPatterns] = {}
    expect: dict[str, Expectation] = {}

    @property
    def kind(self) -> Kind:
        return self._kinds()[0]

    @property
    def runs_its_program(self) -> bool:
        return self.kind == "sources" and bool(re.search(rf"(?<!\$){re.escape(PROGRAM)}", str(self.run)))

    def _kinds(self) -> list[Kind]:
        return [kind for kind in get_args(Kind) if getattr(self, kind) is not None]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self._kinds()) != 1:
            has = " and ".join(self._kinds()) or "none"
            raise ValueError(f"needs exactly one of {', '.join(get_args(Kind))}; it has {has}")
        for key in (self.kind, "prepare", "run", "archs"):
            if getattr(self, key) in ("", []):
                raise ValueError(f"{key} is empty")
        for key, kinds in _ONLY_FOR.items():
            if getattr(self, key) and self.kind not in kinds:
                raise ValueError(f"{key} has no effect on a {self.kind} target")
        if self.run == [PROGRAM] and self.kind != "sources":
            raise ValueError(
                f"only a sources target is linked for its run: give this {self.kind} target a command"
            )
        if self.command and not self.artifacts:
            raise ValueError("a command needs artifacts: the files to inspect, which prove what it built")
        for pattern in self.triton or ():
            if not re.fullmatch(r".+:\w+|.*(\.py|\*)", pattern):
                raise ValueError('triton is written "file.py:kernel", "file.py" or "ops/**/*.py"')
        return self


_COMPILED = ("sources", "headers", "compile_commands", "cmake", "torch_extension", "capture")
_ONLY_FOR = {
    "artifacts": ("command",),
    "cmake_args": ("cmake",),
    "cmake_targets": ("cmake",),
    "env": ("torch_extension",),
    "signature": ("triton",),
    "constants": ("triton",),
    "include_dirs": (*_COMPILED, "triton"),
    "defines": _COMPILED,
    "flags": _COMPILED,
    "exclude": (*_COMPILED, "command", "triton"),
}


class Config(_Table):
    archs: Annotated[Texts, AfterValidator(parse_archs)]
    components: Annotated[Texts, AfterValidator(parse_components)] = []
    packages: Annotated[Texts, AfterValidator(package_names)] = []
    cuda_compat: bool = False
    watch: Annotated[Texts, AfterValidator(_watch)] = []
    exclude: Texts = []
    """GPU sources that no target has to build."""
    tuning: str | None = None
    overrides: Annotated[dict[str, str], BeforeValidator(_overrides)] = {}
    runners: Annotated[dict[str, list[str]], BeforeValidator(_runners)] = {}
    """Names or globs of archs, joined by commas -> the words that go before a program."""
    diff: DiffLimits = Field(default_factory=DiffLimits)
    targets: list[Target] = Field(default=[], alias="target")
    _path: Path = PrivateAttr()

    @property
    def path(self) -> Path:
        return self._path

    @property
    def root(self) -> Path:
        """The folder that the config's paths are relative to."""
        return self._path.parent

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.archs:
            raise UserError(
                "config-invalid", '"archs" is empty', 'name a GPU, as in archs = ["gfx1100"]', subject="archs"
            )
        names = [target.name for target in self.targets]
        for name in names:
            if names.count(name) > 1:
                raise UserError(
                    "config-invalid", f'two targets are named "{name}"', "rename one", subject=name
                )
        return self


def targets_named(config: Config | None, names: Sequence[str]) -> list[Target]:
    known = {target.name: target for target in config.targets} if config else {}
    for name in names:
        if name not in known:
            fix = suggestion(name, known) if known else "add a [[target]] to rocmenv.toml"
            raise UserError("usage", f'there is no target "{name}"', fix)
    return [known[name] for name in dict.fromkeys(names or known)]


def find() -> Config | None:
    """The config of the project that we are in, if there is one."""
    root = find_root()
    return load(root / CONFIG_NAME) if root and (root / CONFIG_NAME).exists() else None


def load(path: Path, place: Path | None = None) -> Config:
    """`place` is where it belongs, if `path` is that of another revision."""
    text = ""
    try:
        text = config_text.read(path)
        config = Config.model_validate(config_text.parse(text))
    except ValidationError as invalid:
        error = _explain(invalid, text)
    except UserError as raised:
        error = raised
    else:
        config._path = (place or path).absolute()
        return config
    raise placed(error, path, text)


def placed(error: UserError, path: Path, text: str | None = None) -> UserError:
    """`error`, pointing at the line of the config that has its subject."""
    if error.line is None and error.subject and text != "":
        error.line = config_text.line_of(
            rf"(?<![\w-]){re.escape(error.subject)}(?![\w-])", text or config_text.read(path)
        )
    error.file = shown(path)
    return error


def _explain(invalid: ValidationError, text: str) -> UserError:
    # A misspelt key also makes the right one missing: the misspelling is the cause.
    first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    where, table, start = list(first["loc"]), "", None
    if where[0] == "target" and len(where) > 1 and isinstance(index := where[1], int):
        heads = [m.start() for m in re.finditer(r"(?m)^[ \t]*\[\[[ \t]*target", text)]
        start = text.count("\n", 0, heads[index]) + 1 if index < len(heads) else None
        where, table = where[2:], f"target {index + 1}: "
    key = str(where[0]) if where else ""
    line = (key and config_text.line_of(rf"^[\s\[\"']*{re.escape(key)}(?![\w-])", text, start or 0)) or start
    problem, fix = first["msg"].removeprefix("Value error, "), "see docs/reference/config.md"
    if first["type"] == "extra_forbidden" and len(where) > 1:
        inner = str(where[-1])
        problem = f'{key}: unknown key "{inner}"'
        fix = suggestion(inner, _keys(Expectation if key == "expect" else DiffLimits))
    elif first["type"] == "extra_forbidden":
        keys = _keys(Target if table else Config)
        problem, fix = f'unknown key "{key}"', suggestion(key, keys)
        if key in _keys(Config if table else Target):
            fix = _MOVE_UP if table else "move it under a [[target]]"
    elif first["type"] == "missing":
        problem = f"{key} is required"
        fix = 'add it, as in archs = ["gfx1100"]' if key == "archs" else "add it"
    elif key == "target":
        problem, fix = "target must be a list of tables", "write [[target]], with two brackets"
    elif key:
        problem = f"{key}: {problem[0].lower()}{problem[1:]}"
    return UserError("config-invalid", table + problem, fix, line=line)


def _keys(table: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]
