"""What each probe must compute, worked out on the CPU, and how near a GPU must come."""

import itertools
import math
from typing import NamedTuple

SIDE = 16
# As data/probes/probe.h fills them.
A = [(i % 7 + 1) / 4 for i in range(SIDE * SIDE)]
B = [(i % 5 + 1) / 4 for i in range(SIDE * SIDE)]


class Reference(NamedTuple):
    values: list[float]
    tolerance: float
    """Relative. No expected value is near zero."""


def _product() -> list[float]:
    """A times B, in column-major order."""
    places = itertools.product(range(SIDE), repeat=2)
    return [sum(A[k * SIDE + row] * B[column * SIDE + k] for k in range(SIDE)) for column, row in places]


REFERENCES = {
    "hip": Reference([math.sin(a) + math.exp(b) * math.sqrt(a) for a, b in zip(A, B, strict=True)], 1e-5),
    "matrix": Reference([SIDE * A[1] * B[2]] * len(A), 1e-5),
    "rocwmma": Reference(_product(), 1e-5),
    "hipblas": Reference(_product(), 1e-5),
    "rocblas": Reference(_product(), 1e-5),
    "hipblaslt": Reference(_product(), 2e-3),  # Its output is in half precision.
    "rocprim": Reference(list(itertools.accumulate(A)), 1e-5),
    "hipcub": Reference(list(itertools.accumulate(A)), 1e-5),
}


def mismatch(probe: str, output: str) -> str | None:
    """How what the probe printed differs from its reference, if it does."""
    expected, tolerance = REFERENCES[probe]
    printed = next((line.split()[1:] for line in output.splitlines() if line.startswith("values ")), [])
    try:
        values = [float(word.partition("(")[0]) for word in printed]  # Windows prints a NaN as -nan(ind).
    except ValueError:
        values = []
    if len(values) != len(expected):
        return f"printed {len(values)} values, not {len(expected)}"
    if unwritten := sum(map(math.isnan, values)):
        return f"left {unwritten} of {len(values)} outputs unwritten, or wrote NaN"
    wrong = [i for i, value in enumerate(values) if not math.isclose(value, expected[i], rel_tol=tolerance)]
    if not wrong:
        return None
    first = f"output {wrong[0]} is {values[wrong[0]]:g}, not {expected[wrong[0]]:g}"
    return f"has {len(wrong)} of {len(values)} outputs off by more than {tolerance:g} of their value: {first}"
