"""Gives every parameter of a kernel a value or a type, and remembers which of them are guesses."""

from __future__ import annotations

import ast
import contextlib
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any
from unittest import mock

from . import guesses
from .absent import MissingModuleStub
from .messages import OPTIONS, Work
from .sites import Site, Unknown
from .usage import Usage

_MISSING = object()


class Kernel:
    """The function under autotune and heuristics, and what those add."""

    def __init__(self, wrapped: Any) -> None:
        from triton.runtime.jit import JITFunction

        self.tunings: list[dict[str, Any]] = []
        self.heuristics: dict[str, Any] = {}
        self.is_pruned_at_run_time = self.has_other_wrappers = False
        while not isinstance(wrapped, JITFunction):
            # A blank for an unbuilt extension has every attribute, without end.
            if not hasattr(wrapped, "fn") or isinstance(wrapped, mock.Mock):
                raise LookupError
            self.has_other_wrappers |= not type(wrapped).__module__.startswith("triton.")
            self.tunings += [config.all_kwargs() for config in self._pruned(wrapped)]
            if isinstance(getattr(wrapped, "values", None), dict):
                self.heuristics.update(wrapped.values)
            wrapped = wrapped.fn
        self.function, self.usage = wrapped, Usage(wrapped)

    def _pruned(self, tuner: Any) -> Any:
        """A prune function that asks only about the GPU has its say."""
        configs, prune = getattr(tuner, "configs", []), getattr(tuner, "early_config_prune", None)
        try:
            arguments = dict.fromkeys(getattr(tuner, "arg_names", ()), _OnTheGpu())
            return prune(list(configs), arguments, **arguments) if prune else configs
        except Exception:
            self.is_pruned_at_run_time = True
            return configs


class _OnTheGpu:
    """An argument of which nothing else is known."""

    device = "cuda"

    def __eq__(self, _: object) -> bool:
        raise Unknown

    def __bool__(self) -> bool:
        raise Unknown

    def __hash__(self) -> int:
        raise Unknown


@dataclass
class Launch:
    values: dict[str, Any] = field(default_factory=dict)
    """Of the constexprs, and of options such as num_warps."""
    types: dict[str, str] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    made_up: list[str] = field(default_factory=list)
    """The guessed values that are not even one of those that the source gives."""
    unset: list[str] = field(default_factory=list)
    options: set[str] = field(default_factory=set)
    """The names of those that it is given."""

    def typed(self, names: list[str], kind: str) -> Launch:
        return replace(self, types={**self.types, **dict.fromkeys(names, kind)})

    def label(self) -> str:
        return ", ".join(f"{name}={_spelt(value)}" for name, value in self.values.items()) or "no constants"

    def spelt(self, names: Any) -> dict[str, Any]:
        """As rocmenv.toml would have them, under its keys."""
        tables: dict[str, Any] = {}
        for name in names:
            value = self.values.get(name)
            if value is None:
                tables.setdefault("signature", {})[name] = self.types.get(name, "none")
            else:
                tables.setdefault("constants", {})[name] = _spelt(value)
        return tables

    def __str__(self) -> str:
        every = {**self.types, **{name: _spelt(value) for name, value in self.values.items()}}
        every |= dict.fromkeys(sorted(self.options - every.keys()), "?")
        return ", ".join(
            f"{name}={value}{'?' if name in self.guessed else ''}" for name, value in every.items()
        )


def _spelt(value: Any) -> Any:
    if hasattr(value, "codegen_name"):
        return f"tl.{value.codegen_name()}"
    return value if isinstance(value, (int, float, str)) else str(value)


def _look_up(table: dict[str, Any], kernel: str, name: str, globs: bool = True) -> Any:
    """The entry for `name`: the kernel's own before all kernels', and a name before the longest glob."""
    start = f"{kernel}."
    own = {key[len(start) :]: value for key, value in table.items() if key.startswith(start)}
    for entries in (own, table):
        keys = sorted((key for key in entries if globs and fnmatchcase(name, key)), key=len, reverse=True)
        if name in entries or keys:
            return entries[name if name in entries else keys[0]]
    return _MISSING


class _Asked(dict[str, Any]):
    """What a heuristic is given. It notes which names were read."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(values)
        self.names: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.names.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


def make(
    kernel: Kernel, job: Work, site: Site | None, tuned: dict[str, Any], other_branch: bool = False
) -> Launch:
    """With `other_branch`, each guess that chooses a branch is the opposite one."""
    launch, usage = Launch(), kernel.usage
    passed = site.arguments(kernel.function.arg_names) if site else {}
    parameters = {parameter.name: parameter for parameter in kernel.function.params}

    def guess(name: str, first: Any = _MISSING) -> None:
        options = guesses.values(name, usage) if name in parameters else []
        # A flag that may be either is on, which compiles more of the kernel.
        is_either = first is False and options == [True, False]
        # So is a number that may be None.
        is_either = is_either or (first is None and bool(options))
        # A flag for another vendor's hardware has one value.
        is_either = is_either or (len(options) == 1 and isinstance(options[0], bool))
        known = [] if first is _MISSING or is_either else [first]
        others = [option for option in options if option not in known] if len(options) > 1 else []
        if other_branch and others:
            known = others[-1:]
        if known or options:
            launch.values[name] = [*known, *options][0]
            launch.guessed.append(name)
            launch.made_up += [] if known else [name]
        elif name in parameters:
            launch.unset.append(name)

    unsure = site.unsure_arguments() if site else None
    launch.options = {*(passed.keys() - set(unsure or ())), *tuned} - parameters.keys() - {"grid", "warmup"}
    for name in dict.fromkeys([*parameters, *OPTIONS, *sorted(launch.options)]):
        parameter = parameters.get(name)
        is_constant = parameter is None or parameter.is_constexpr
        given = _look_up(job["constants"], job["kernel"], name, bool(parameter) and is_constant)
        if given is not _MISSING:
            launch.values[name] = given
        elif parameter and _look_up(job["signature"], job["kernel"], name, False) in ("none", "None"):
            launch.values[name] = None
        elif not is_constant:
            _type(launch, kernel, job, parameter, site, passed.get(name))
        elif name in kernel.heuristics:
            continue
        elif isinstance(tuned.get(name), MissingModuleStub):
            guess(name)
        elif name in tuned:
            launch.values[name] = tuned[name]
        elif site and name in passed:
            try:
                value, sure = site.evaluate(passed[name])
            except Unknown:
                guess(name)
                continue
            launch.values[name] = value = getattr(value, "value", value) if _is_constexpr(value) else value
            if not sure or name in (unsure or ()):
                guess(name, value)
        elif name == "num_warps" and unsure is not None:
            guess(name, 4)
        elif parameter and parameter.has_default and not isinstance(parameter.default, MissingModuleStub):
            launch.values[name] = parameter.default
        elif parameter and site:
            guess(name)
        elif parameter:
            launch.unset.append(name)
    for name, heuristic in kernel.heuristics.items():
        if name in launch.values or name in launch.types:
            continue
        asked = _Asked(launch.values)
        with contextlib.suppress(Exception):
            launch.values[name] = heuristic(asked)
        if name not in launch.values or not asked.names.isdisjoint(launch.guessed):
            guess(name, launch.values.get(name, _MISSING))
            launch.made_up += [] if asked.names.isdisjoint(launch.made_up) else [name]
    launch.options |= (launch.values.keys() | kernel.heuristics.keys()) - parameters.keys()
    return launch


def mistake(site: Site) -> str | None:
    """What Python would say of the arguments, where the text shows all of them and what is launched."""
    call, launched = site.call, getattr(site.call.func, "value", None)
    if not (isinstance(call.func, ast.Subscript) and isinstance(launched, ast.Name)):
        return None
    try:
        value, sure = site.evaluate(launched)
        kernel = Kernel(value)
    except (Unknown, LookupError):
        return None
    is_spread = any(isinstance(each, ast.Starred) for each in call.args) or not all(
        k.arg for k in call.keywords
    )
    if is_spread or not sure or kernel.has_other_wrappers:
        return None
    passed = site.arguments(kernel.function.arg_names).keys()
    if kernel.tunings and (twice := set(passed).intersection(*kernel.tunings)):
        return f"the launch and the autotune config both give {min(twice)}"
    given = {*passed, *kernel.heuristics, *(name for tuned in kernel.tunings for name in tuned)}
    absent = [each.name for each in kernel.function.params if not (each.has_default or each.name in given)]
    return f"the launch does not give {', '.join(absent)}" if absent else None


def _is_constexpr(value: Any) -> bool:
    return type(value).__name__ == "constexpr"


def _type(
    launch: Launch, kernel: Kernel, job: Work, parameter: Any, site: Site | None, passed: ast.expr | None
) -> None:
    name = parameter.name
    kind = _look_up(job["signature"], job["kernel"], name)
    if "unit" in kernel.usage.roles[name]:  # A launch makes a constant of it.
        launch.values[name] = 1
        return
    if kind is _MISSING:
        kind = job["signature"].get("default") or parameter.annotation_type or guesses.kind_of_literal(passed)
    if not kind:
        made_from = site.definition(passed) if site and passed else None
        kind = guesses.kind(name, kernel.usage, made_from, bool(site and passed and site.is_tensor(passed)))
        launch.guessed.append(name)
    if kind in ("none", "None"):
        launch.values[name] = None
    else:
        launch.types[name] = kind
