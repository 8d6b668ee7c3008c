"""Plans the passes of the compiler over a listing: what most kinds of target come down to."""

import functools
from collections.abc import Sequence

from rocmenv.building.unit import Unit
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.kinds.listing import Listing
from rocmenv.project import flags


def of_compiles(listings: Sequence[Listing], is_one_program: bool = False) -> list[PlannedCell]:
    """For each arch, a device pass over each source, and host passes, which archs share where they can."""
    are_alike = len({tuple(listing.gpu) for listing in listings}) == 1
    hosts: dict[object, Task] = {}
    planned = []
    for listing in listings:
        compiler = listing.context.compiler
        units, left_out = (
            list(map(listing.unit, dict.fromkeys(each))) for each in (listing.gpu, listing.left_out or ())
        )
        # Relocatable code is judged once it is linked, which takes all of it.
        if listing.links and any(flags.is_relocatable(unit.flags) for unit in units):
            units += [unit for unit in left_out if flags.is_relocatable(unit.flags)]
        for unit in left_out:
            compiler.leave_out(unit)
            compiler.leave_out(unit._replace(arch=None))
        tasks = list(map(compiler.task, units))
        for host in (unit._replace(arch=None) for unit in units):
            # Where each arch has a build folder of its own, their host passes differ only in that.
            key = host if are_alike else compiler.fingerprint(host) or host
            if key not in hosts:
                hosts[key] = compiler.task(host)
            tasks.append(hosts[key])
        cell = PlannedCell(listing.target.name, listing.arch, list(dict.fromkeys(tasks)))
        if listing.links:
            cell.conclude = functools.partial(_linked, listing, units, is_one_program)
        planned.append(cell)
    return planned


def _linked(
    listing: Listing, units: list[Unit], is_one_program: bool, outcomes: list[Outcome]
) -> list[Outcome]:
    pairs = zip(units, outcomes, strict=False)
    inputs = [(unit.named, outcome.product) for unit, outcome in pairs if outcome.product]
    if not inputs or any(outcome.failed for outcome in outcomes):
        return outcomes
    from rocmenv.building import device_link

    builder, timeout = listing.context.builder, units[0].timeout
    if is_one_program:
        products = [product for _, product in inputs]
        return [*outcomes, device_link.link(builder, inputs[0][0], products, listing.arch, timeout)]
    return [*outcomes, device_link.link_programs(builder, inputs, listing.arch, timeout)]
