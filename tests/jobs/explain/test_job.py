import gzip
from itertools import chain, pairwise, zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.causes.search import PIECE
from rocmenv.jobs.explain.job import explain
from rocmenv.toolchain.advice import Advice
from tests.support.logs import LOGS, codes, explained

MISSING = "a.hip:3:10: fatal error: 'rocwmma/rocwmma.hpp' file not found"
BUILD = "".join(
    LOGS[name]
    for name in ("several", "warp-mask", "component-missing.cmake", "component-broken", "none.amd-assembly")
)


def prefixed(prefix):
    return lambda log: "".join(f"{prefix}{line}\n" for line in log.splitlines())


DISGUISES = {
    "colour": lambda log: log.replace("error: ", "\x1b[0;1;31merror: \x1b[0m\x1b[K").replace(
        "'", "'\x1b[01m"
    ),
    "links": lambda log: log.replace("error", "\x1b]8;;file:///x\x07error\x1b]8;;\x07"),
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "curly": lambda log: log.replace(" '", " ‘").replace("'", "’"),
    "code page 437": lambda log: log.replace("'", "’").encode().decode("cp437"),
    "github": prefixed("2026-07-05T10:11:12.1234567Z "),
    "gh run view": prefixed("build\tRun cmake\t2026-07-05T10:11:12.1234567Z "),
    "gitlab": prefixed("2026-07-05T10:11:12.123456Z 01E "),
    "jenkins": prefixed("[2026-07-05T10:11:12.123Z] "),
    "clock": prefixed("10:11:12 "),
    "docker": prefixed("#12 34.56 "),
    "nix -L": prefixed("demo-1.0> "),
    "nix tail": prefixed("       > "),
    "sub-project": prefixed("2026-07-05T10:11:12Z [demo] "),
    "syslog": prefixed("Jul  5 10:11:12 builder make[4242]: "),
    "syslog with no pid": prefixed("Jul  5 10:11:12 builder.example.org ci: "),
    "ts": prefixed("Jul 05 10:11:12 "),
    "journal precise": prefixed("Jul 05 10:11:12.123456 builder nix-daemon[42]: "),
    "journal iso": prefixed("2026-07-05T10:11:12+0200 builder sh[42]: "),
    "journal full": prefixed("Sun 2026-07-05 10:11:12 UTC builder sh[42]: "),
    "journal monotonic": prefixed("[ 8123.456789] builder sh[42]: "),
    "zero bytes": prefixed("\0" * 40),
    "cr": lambda log: log.replace("\n", "\r"),
    "progress bars": lambda log: log.replace("[1/", " 10%\r 60%\r100%\r[1/"),
    "no-break spaces": lambda log: log.replace(" ", "\xa0"),
    "utf-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda log: log.encode("utf-16-le"),
    "utf-16 big-endian": lambda log: log.encode("utf-16-be"),
    "utf-8 marked": lambda log: log.encode("utf-8-sig"),
    "invalid bytes": lambda log: log.encode().replace(b"Building", b"\xff\xfe\x00\xc3"),
    "gzip": lambda log: gzip.compress(log[:999].encode()) + gzip.compress(log[999:].encode()),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_answer_is_that_for_the_plain_log(disguise):
    plain = explained(BUILD)
    assert len(plain.findings) == 6
    assert explained(DISGUISES[disguise](BUILD)) == plain


@pytest.mark.parametrize("stamp", ["Jul  5 10:11:12", "2026-07-05T10:11:12Z"])
@pytest.mark.parametrize("line", ["fatal error: too many errors", "CMake Error: no source folder"])
def test_the_words_after_a_stamp_are_not_taken_for_a_host_and_a_program(stamp, line):
    assert explained(f"{stamp} {line}\n").first_error.text == line


def test_a_progress_bar_is_one_line_however_often_it_is_drawn():
    [finding] = explained("fetching\n" + " 50%\r" * PIECE + f"100%\n 10%\r{MISSING}\n").findings
    assert (finding.line, finding.also) == (3, ["a.hip:3"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("utf-8", "utf-16"),
        ("utf-8", "utf-16-le"),
        ("utf-16", "utf-8"),
        ("utf-16-be", "utf-8"),
        ("utf-16", "utf-8-sig"),
        ("utf-16", "utf-16"),
    ],
)
def test_a_log_may_change_its_encoding(first, second):
    head, tail = LOGS["warp-mask"], LOGS["component-missing.header"]
    assert len(explained(head + tail).findings) == 2
    assert explained(head.encode(first) + tail.encode(second)) == explained(head + tail)


NUMBERS = "".join(f"{n}\n" for n in range(5000))


def test_a_gzip_file_that_is_cut_before_any_error_is_refused():
    whole = gzip.compress((NUMBERS + MISSING).encode())
    assert codes(whole) == ["component-missing"]
    with pytest.raises(UserError, match="log is cut short"):
        explained(whole[: len(whole) // 2])


def test_a_gzip_file_that_is_cut_gives_the_causes_before_the_cut_and_says_so():
    whole = gzip.compress(f"{MISSING}\n{NUMBERS}".encode())
    assert codes(whole) == ["component-missing"]
    cause, cut = explained(whole[: len(whole) // 2]).findings
    assert (cause.code, cut.code, cut.severity) == ("component-missing", "io-error", "warning")
    assert "cut short" in cut.message


def test_a_finding_points_at_the_log_and_names_the_source_and_archs():
    log = LOGS["component-missing.header"]
    [finding] = explained("one\n\ntwo\r\n" + log + log.replace("gfx1200", "gfx1201")).findings
    assert (finding.file, finding.line, finding.also) == ("log", 4, ["src/arch_gated_include.hip:3"])
    assert finding.excerpt == log.splitlines()[0]
    assert finding.archs == ["gfx1200", "gfx1201"]


@pytest.mark.parametrize(
    ("log", "archs"),
    [
        (LOGS["builtin-arch.abort"], ["gfx1200"]),
        (LOGS["component-arch.rocblas.written"], ["gfx1103"]),
        (LOGS["component-missing.guard"], ["gfx1200"]),
        (LOGS["component-missing.gcc"] + LOGS["none.header"], []),
        (f"{MISSING}\n1 error generated when compiling for host.\n{LOGS['none.header']}", []),
        (f"{MISSING}\n1 warning generated when compiling for gfx942.\n{LOGS['none.header']}", ["gfx1100"]),
    ],
)
def test_archs_are_those_of_the_compile_that_failed(log, archs):
    assert [finding.archs for finding in explained(log).findings] == [archs]


def test_the_root_cause_is_first_and_warnings_are_last():
    names = ["macro-redefined", "gpu-not-targeted.binary.written", "warp-mask", "cuda-header", "device-libs"]
    assert codes("".join(LOGS[name] for name in names)) == [name.partition(".")[0] for name in names[::-1]]


def test_parallel_jobs_may_take_turns_line_by_line():
    jobs = [LOGS[name].splitlines() for name in ("wave-size", "none.not-constant", "ptx-asm.instruction")]
    mixed = "\n".join(chain.from_iterable(zip_longest(*jobs, fillvalue="[3/9] Building HIP object")))
    found = {finding.code: finding.also for finding in explained(mixed).findings}
    assert found == {"wave-size": ["src/warpsize_constant.hip:2"], "ptx-asm": ["src/ptx_integer.hip:4"]}


def test_an_unrelated_error_is_pointed_at_and_not_explained():
    report = explained("g++ -Werror=all -c error.cpp\n" + LOGS["none.redefinition"])
    assert report.findings == []
    assert report.first_error.line == 2
    assert explained("all is well: 0 errors\n").first_error is None


@pytest.mark.parametrize("shift", [-len(MISSING), -30, -5, 0, 5])
def test_a_cause_is_found_once_where_two_pieces_meet(shift):
    lines, rest = divmod(PIECE + shift, 64)
    log = ("-" * 63 + "\n") * lines + "\n" * rest + f"{MISSING}\n" + "-\n" * 40_000
    assert [finding.line for finding in explained(log).findings] == [lines + rest + 1]


def test_a_cause_in_a_huge_line_is_shown_with_only_what_is_near_it():
    [finding] = explained("x'" * PIECE + f" {MISSING} " + "y" * PIECE).findings
    assert (finding.code, finding.line) == ("component-missing", 1)
    assert MISSING in finding.excerpt
    assert len(finding.excerpt) < 500


def test_a_flood_of_near_misses_hides_nothing():
    noise = "".join(
        f"a.c:1:1: fatal error: 'h{n}.h' file not found\n  case hipErrorNoDevice:\n" for n in range(600)
    )
    assert codes(f"{noise}{MISSING}\nhipErrorNoDevice\n") == ["component-missing", "no-visible-gpu"]


def test_a_flood_of_one_kind_is_cut_short_and_counted():
    report = explained(
        "".join(f"a.h:{n}:9: warning: 'M{n}' macro redefined\n" for n in range(1, 31)) + MISSING
    )
    assert (report.findings[0].code, len(report.findings), report.omitted) == ("component-missing", 21, 10)


@pytest.mark.parametrize("data", [b"PK\x03\x04rest", b"\x1f\x8b\x08\x00 damaged damaged damaged"])
def test_an_archive_that_cannot_be_read_is_refused(data):
    with pytest.raises(UserError, match="cannot read log"):
        explained(data)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 9000), max_size=12))
def test_it_does_not_matter_where_the_input_is_cut(cuts):
    log = DISGUISES["crlf"](DISGUISES["colour"](BUILD))
    ends = [0, *sorted(cuts), len(log)]
    pieces = [log[start:end] for start, end in pairwise(ends)]
    assert explain(pieces, "log", Advice()) == explained(BUILD)


@settings(max_examples=40)
@given(st.binary(max_size=200), st.binary(max_size=200))
def test_any_bytes_around_a_cause_leave_it_and_its_line(before, after):
    head = b"a build\n" * 100 + before + b"\n\n"
    [finding] = explained(head + MISSING.encode() + b"\n" + after).findings
    assert (finding.code, finding.line) == ("component-missing", head.count(b"\n") + 1)
