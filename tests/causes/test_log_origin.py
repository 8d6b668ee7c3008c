"""What a log says of where it was made, and what follows from that."""

import pytest

from rocmenv.causes.folding import rejoined
from rocmenv.causes.installs import install_of
from rocmenv.causes.search import PIECE
from tests.support.logs import LOGS, codes, explained

WHEEL = "/v/lib/python3.12/site-packages/_rocm_sdk_{}/include/hip/hip_runtime.h"


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("/opt/rocm-7.1.1/bin/hipcc", "/usr/include/hip/hip_runtime.h", True),
        ("/opt/rocm-7.1.1/bin/hipcc", "/opt/rocm-6.4.0/include/hip/hip_runtime.h", True),
        ("/opt/rocm/core-10.0/bin/hipcc", WHEEL.format("core"), True),
        ("/opt/rocm-7.1.1/bin/hipcc", "/opt/rocm/include/hip/hip_runtime.h", False),
        ("/opt/rocm/bin/hipcc", WHEEL.format("devel"), False),
        (WHEEL.format("core"), WHEEL.format("devel"), False),
        ("/opt/rocm-7.1.1/bin/hipcc", "/opt/rocm-7.1.1/lib/llvm/bin/../../../include/hip/hip_fp8.h", False),
    ],
)
def test_two_paths_are_two_installs_only_if_no_link_could_join_them(one, other, differ):
    assert install_of(one).is_surely_not(install_of(other)) == differ


def test_the_compiler_that_cmake_named_long_before_still_counts():
    named = "-\n" * 5000 + "-- Check for working HIP compiler: /opt/rocm-7.0.2/llvm/bin/clang++ - skipped\n"
    rest = "-\n" * PIECE + LOGS["mixed-installs.distro.written"].partition("\n")[2]
    assert (codes(named + rest), codes(rest)) == (["mixed-installs"], [])


def test_a_name_that_the_release_has_is_not_blamed_on_the_release():
    log = LOGS["symbol-missing.fp8.written"].replace("6.2.1", "7.0.2")
    assert [finding.fix for finding in explained(log).findings] == ["include <hip/hip_fp8.h>"]
    assert codes(LOGS["symbol-missing.header.written"].replace("6.1.2", "7.0.2")) == []


def test_a_general_cause_yields_to_an_exact_one_near_it_only():
    general, exact = LOGS["hiprtc-failed.status.written"], LOGS["symbol-missing.rtc.written"]
    assert codes(general + exact) == ["symbol-missing"]
    assert codes(general + "\n" * 200 + exact) == ["symbol-missing", "hiprtc-failed"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("#define WAVES 512 / warpSize\nint table[WAVES];", ["wave-size"]),
        ("#define WAVES 512 / lanes\nint table[WAVES];", []),
        ("#define WAVES 512 / warpSize\nint another_file;", []),
    ],
)
def test_a_macro_for_warp_size_is_followed_if_the_source_is_here(source, expected, project, monkeypatch):
    project.write("src/k.hip", source)
    monkeypatch.chdir(project.root)
    assert codes(LOGS["none.macro-array"]) == expected


def test_rejoining_keeps_line_numbers_and_leaves_quoted_source():
    findings = explained(LOGS["symbol-missing.folded.written"] + LOGS["lds-overflow.triton.written"]).findings
    assert [finding.line for finding in findings] == [1, 6]
    quoted = "a.hip:3:7: error: expected expression\n      call(,);\n           ^\n"
    assert rejoined(quoted) == quoted
