"""What users can call, as lists of names."""

import importlib
import typing

import click
import pydantic

from rocmenv.cli.main import cli

REPORTS = {
    "archs": "archs.ArchsReport",
    "cmake-guard": "cmake_guard.GuardReport",
    "diff": "diff.report.DiffReport",
    "doctor": "doctor.report.DoctorReport",
    "env": "env.EnvReport",
    "explain": "explain.job.ExplainReport",
    "gc": "gc.GcReport",
    "init": "init.job.InitReport",
    "inspect": "inspect.job.InspectReport",
    "rebuild-overlay": "rebuild_overlay.RebuildReport",
    "scan": "scan.job.ScanReport",
    "smoke": "smoke.report.SmokeReport",
}


def options(group=cli):
    context = click.Context(group)
    names = [f"rocmenv {name}" for option in group.params for name in option.opts]
    for command in group.list_commands(context):
        names.append(command)
        for parameter in group.get_command(context, command).params:
            if isinstance(parameter, click.Option):
                names += [
                    f"{command} {name}{'' if parameter.is_flag else ' VALUE'}" for name in parameter.opts
                ]
    return names


def fields(model, prefix):
    """The dotted path of each field that the JSON has, and each value that a choice may take."""
    if isinstance(model, type) and issubclass(model, pydantic.BaseModel):
        shown = {name: field for name, field in model.model_fields.items() if not field.exclude}
        members = {field.serialization_alias or name: field.annotation for name, field in shown.items()}
    elif hasattr(model, "__dataclass_fields__"):
        members = typing.get_type_hints(model)
    elif typing.get_origin(model) is typing.Literal:
        return [f"{prefix}={value}" for value in typing.get_args(model)]
    else:
        return [name for inner in typing.get_args(model) for name in fields(inner, prefix)]
    paths = {f"{prefix}.{name}": kind for name, kind in members.items()}
    return [name for path, kind in paths.items() for name in (path, *fields(kind, path))]


def json_fields():
    names = []
    for command, place in REPORTS.items():
        module, _, name = f"rocmenv.jobs.{place}".rpartition(".")
        names += fields(getattr(importlib.import_module(module), name), command)
    return names
