"""The planner of each kind of target. It is imported only when a run has such a target."""

import importlib

from rocmenv.building.targets import mistakes
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.project.config import Kind

PLANNERS: dict[Kind, str] = {
    "sources": "files",
    "headers": "files",
    "cmake": "cmake",
    "compile_commands": "compile_commands",
    "command": "command",
    "capture": "capture",
    "triton": "triton",
    "torch_extension": "torch_extension",
}
"""Kind -> the module beside this one whose `plan` takes an Order."""
WITH_HOST_CODE: tuple[Kind, ...] = ("cmake", "compile_commands", "capture", "torch_extension")
"""These know of the build's plain C++ too, and have a `plan_host_file`."""


def plan(order: Order) -> list[PlannedCell]:
    module = importlib.import_module(f"{__package__}.{PLANNERS[order.target.kind]}")
    cells: list[PlannedCell] = module.plan_host_file(order) if order.host_file else module.plan(order)
    warnings = settled(Outcome(list(mistakes.find(order.target, order.root))))
    for cell in cells:
        cell.tasks.append(warnings)
        cell.expect, cell.is_whole = order.target.expect, order.is_whole
    return cells
