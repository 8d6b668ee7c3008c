"""The planner of each kind of target. It is imported only when a run has such a target."""

import importlib

from rocmenv.building.targets.order import Order
from rocmenv.building.work import PlannedCell
from rocmenv.project.config import Kind

PLANNERS: dict[Kind, str] = {
    "sources": "files",
    "headers": "files",
    "cmake": "cmake",
    "compile_commands": "compile_commands",
    "command": "command",
    "triton": "triton",
    "torch_extension": "torch_extension",
}
"""Kind -> the module beside this one whose `plan` takes an Order."""


def plan(order: Order) -> list[PlannedCell]:
    module = importlib.import_module(f"{__package__}.{PLANNERS[order.target.kind]}")
    cells: list[PlannedCell] = module.plan(order)
    return cells
