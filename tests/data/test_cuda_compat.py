"""The fallback <math_constants.h>, through the real compilers."""

import math
import re
import struct
from decimal import Decimal, localcontext
from pathlib import Path

import pytest

from rocmenv.base.paths import DATA
from tests.support.project import CASES

FOLDER = DATA / "cuda_compat"
NAMES = re.findall(r"^#define CUDART_(\w+)", (FOLDER / "math_constants.h").read_text(), re.MULTILINE)
HALVES = [name for name in NAMES if name.endswith(("_FP16", "_BF16"))]
NUMBERS = [name for name in NAMES if name not in HALVES]
DEVICE = ["-x", "hip", "--offload-arch=gfx1200", "--cuda-device-only", "-O3", "-c"]

VALUES = {
    "INF": math.inf,
    "NEG_ZERO": -0.0,
    "ZERO": 0.0,
    "ONE": 1.0,
    "THIRD": 1 / 3,
    "TWOTHIRD": 2 / 3,
    "PI": math.pi,
    "PIO2": math.pi / 2,
    "PIO4": math.pi / 4,
    "3PIO4": 3 * math.pi / 4,
    "2_OVER_PI": 2 / math.pi,
    "SQRT_TWO": math.sqrt(2),
    "SQRT_HALF": math.sqrt(0.5),
    "SQRT_2PI": math.sqrt(2 * math.pi),
    "SQRT_PIO2": math.sqrt(math.pi / 2),
    **dict.fromkeys(["SQRT_2OPI", "SQRT_2_OVER_PI"], math.sqrt(2 / math.pi)),
    "L2E": math.log2(math.e),
    "L2T": math.log2(10),
    "LG2": math.log10(2),
    "LGE": math.log10(math.e),
    "LN2": math.log(2),
    "LNT": math.log(10),
    "LNPI": math.log(math.pi),
    "MIN_DENORM": math.ulp(0.0),
    "MIN_DENORM_F": 2.0**-149,
    "DBL2INT_CVT": 2.0**52 + 2.0**51,
    **dict.fromkeys(["MAX_NORMAL_F", "NORM_HUGE_F"], (2 - 2.0**-23) * 2.0**127),
    "TRIG_PLOSS": 2.0**31,
    "TRIG_PLOSS_F": 105615,
    "REMQUO_BITS_F": 3,
    "REMQUO_MASK_F": 7,
}


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def expected(name):
    bare = name.removesuffix("_F").removesuffix("_HI")
    if power := re.fullmatch(r"TWO_TO_(M?)(\d+)", bare):
        return 2.0 ** (-int(power[2]) if power[1] else int(power[2]))
    stem, _, times = bare.partition("_X_")
    return VALUES[name] if name in VALUES else VALUES[stem] * int(times or 1)


def exact(name):
    # sin(x) is pi - x, this near pi.
    pi, two, ten = Decimal(math.pi) + Decimal(math.sin(math.pi)), Decimal(2), Decimal(10)
    return {
        "PI": pi,
        "PIO2": pi / 2,
        "PIO4": pi / 4,
        "SQRT_2PI": (2 * pi).sqrt(),
        "SQRT_PIO2": (pi / 2).sqrt(),
        "SQRT_HALF": 1 / two.sqrt(),
        "L2E": 1 / two.ln(),
        "LG2": two.log10(),
        "LGE": 1 / ten.ln(),
        "LN2": two.ln(),
        "LNT": ten.ln(),
    }[name]


@pytest.fixture
def compat(enter):
    return enter(rest="cuda_compat = true")


def test_the_values_are_pythons(compat):
    shown = "".join(f'  printf("%a %zu\\n", (double)CUDART_{n}, sizeof(CUDART_{n}));\n' for n in NUMBERS)
    compat.write("show.cpp", f"#include <math_constants.h>\n#include <stdio.h>\nint main() {{\n{shown}}}\n")
    compat.run("g++", "-Wall", "-Werror", "show.cpp", "-o", "show").succeeded()
    rows = [line.split() for line in compat.run("./show").succeeded().stdout.splitlines()]
    values = {name: float.fromhex(row[0]) for name, row in zip(NUMBERS, rows, strict=True)}
    assert [int(row[1]) for row in rows] == [4 if name.endswith("_F") else 8 for name in NUMBERS]
    for name, value in values.items():
        if name.startswith("NAN"):
            assert math.isnan(value)
        elif "_LO" in name:
            with localcontext(prec=50):
                rest = exact(name.partition("_LO")[0]) - Decimal(values[name.replace("_LO", "_HI")])
            assert value == pytest.approx(float(rest), rel=1e-7 if name.endswith("_F") else 1e-13, abs=0), (
                name
            )
        else:
            want = single(expected(name)) if name.endswith("_F") else expected(name)
            # Python's own arithmetic may be a unit off in the last place of a double.
            assert value == want or (want > 1e-300 and abs(value - want) <= math.ulp(want)), name
            assert math.copysign(1, value) == math.copysign(1, want), name


def test_it_has_every_constant_that_hip_has_under_its_own_name(compat):
    header = Path(compat.env["ROCM_PATH"], "include/hip/amd_detail/amd_hip_math_constants.h")
    assert sorted(re.findall(r"#define HIP_(\w+) ", header.read_text())) == sorted(NUMBERS)


def test_every_constant_works_in_host_and_device_code(compat):
    numbers = ", ".join(f"CUDART_{name}" for name in NUMBERS)
    halves = "".join(f"*v++ = float(CUDART_{name}); " for name in HALVES)
    compat.write(
        "all.hip",
        "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#include <hip/hip_bf16.h>\n"
        "#include <math_constants.h>\n#include <cstdio>\n"
        f"__host__ __device__ void fill(double* v) {{ constexpr double all[] = {{{numbers}}};\n"
        f"  {halves}for (double one : all) *v++ = one; }}\n"
        "__global__ void on_device(double* v) { fill(v); }\n"
        f'int main() {{ double v[200]; fill(v); for (int i = 0; i < {len(HALVES)}; i++) printf("%a '
        '", v[i]); }\n',
    )
    compat.run("hipcc", "--offload-arch=gfx1100", "-Wall", "-Werror", "all.hip", "-o", "all").succeeded()
    got = [float.fromhex(word) for word in compat.run("./all").succeeded().stdout.split()]
    limits = [(2.0**-24, 65504.0), (2.0**-133, (2 - 2.0**-7) * 2.0**127)]
    assert repr(got) == repr([x for pair in limits for x in (math.inf, math.nan, *pair, -0.0, 0.0, 1.0)])


def test_only_a_shell_with_cuda_compat_has_it(enter):
    source = CASES / "sources" / "cuda_constants.hip"
    enter(rest="cuda_compat = true").run("clang++", *DEVICE, source).succeeded()
    assert "'math_constants.h' file not found" in enter().run("clang++", *DEVICE, source).stderr


@pytest.mark.parametrize("compiler", ["clang++", "g++"])
@pytest.mark.parametrize("flags", [["-Iown"], ["-idirafter", "own"], [f"-I{FOLDER}", "-Iown"]])
def test_a_real_header_wins_wherever_it_is_on_the_path(compat, compiler, flags):
    compat.write("own/math_constants.h", "#define CUDART_PI_F 3\n")
    compat.write("use.cpp", "#include <math_constants.h>\nCUDART_PI_F CUDART_INF_F\n")
    assert compat.run(compiler, "-E", "-P", *flags, "use.cpp").succeeded().stdout.split() == [
        "3",
        "CUDART_INF_F",
    ]
