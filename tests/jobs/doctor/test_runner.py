import threading

import pytest

from rocmenv.base.errors import UserError
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor import report, runner
from rocmenv.jobs.doctor.check import Check, Context, GpuRow, Outcome
from tests.support.doctor import codes, install, only, statuses

FINE, SKIPPED = Outcome("fine"), Outcome("no", skipped=True)
FAILED = Outcome("bad", [Finding(code="io-error", message="bad", fix="fix it")])


def run(checks, toolchain=None):
    context = Context(None, [], toolchain, None)
    return report.assemble(context, list(zip(checks, runner.run(checks, context), strict=True)))


def test_a_crash_or_a_hang_is_reported_and_the_others_still_run():
    def refuse(_):
        raise UserError("cache-unusable", "no cache", "make one")

    never = threading.Event()
    result = run(
        [
            Check("hangs", "run", lambda _: never.wait(), timeout=0.05),
            Check("crashes", "run", lambda _: 1 / 0),
            Check("refuses", "run", refuse),
            Check("works", "run", lambda _: FINE),
        ]
    )
    never.set()
    assert list(statuses(result).values()) == ["timed-out", "crashed", "failed", "passed"]
    assert codes(result) == ["check-timed-out", "check-crashed", "cache-unusable"]
    assert "ZeroDivisionError" in result.findings[1].message


def test_a_crash_of_the_emulator_is_no_reason_why_nothing_can_run():
    reasons = [run([Check(name, "run", lambda _: 1 / 0)]).cannot_run_because for name in ("emulator", "gpus")]
    assert reasons == ["no GPU is visible", "the check gpus crashed"]


def test_checks_that_crash_alike_make_one_finding():
    result = run([Check(name, "run", lambda _: 1 / 0) for name in ("gpus", "masks")])
    assert only(result, "check-crashed", "error").message.startswith("gpus, masks crashed: ")


def test_checks_start_together_and_gather_once():
    together, calls = threading.Barrier(4, timeout=10), []

    def check(context):
        together.wait()
        context.once(calls.append)
        return FINE

    assert set(statuses(run([Check(str(n), "run", check) for n in range(4)])).values()) == {"passed"}
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("build", "environment", "can_build"),
    [(FINE, FINE, True), (FINE, FAILED, True), (FAILED, FINE, False), (SKIPPED, FINE, False)],
)
def test_only_the_build_checks_settle_can_build(tmp_path, build, environment, can_build):
    checks = [Check("a", "build", lambda _: build), Check("b", "environment", lambda _: environment)]
    assert run(checks, install(tmp_path)).can_build == can_build
    assert not run(checks, toolchain=None).can_build


def test_a_check_that_crashed_proves_nothing(tmp_path):
    gpu = Outcome("one", gpus=[GpuRow(arch="gfx1100", visible=True)])
    good = [Check("a", "build", lambda _: FINE), Check("b", "run", lambda _: gpu)]
    bad = [Check(group, group, lambda _: 1 / 0) for group in ("build", "run")]
    for checks, verdict in ((good, True), (good + bad, False)):
        result = run(checks, install(tmp_path))
        assert (result.can_build, result.can_run) == (verdict, verdict)


def test_strict_counts_a_skip():
    result = run([Check("a", "run", lambda _: SKIPPED)])
    assert (result.passes(strict=False), result.passes(strict=True)) == (True, False)


def test_a_setting_that_fails_a_probe_is_one_error_with_the_settings_fix(tmp_path):
    def finding(severity, fix):
        return lambda _: Outcome(
            "", [Finding(code="hardening-flag", severity=severity, message=fix, fix=fix)]
        )

    probe, setting = (
        Check("a", "build", finding("error", "vague")),
        Check("b", "environment", finding("warning", "exact")),
    )
    result = run([probe, setting], install(tmp_path))
    assert (only(result, "hardening-flag", "error").fix, result.can_build) == ("exact", False)
    only(run([setting]), "hardening-flag", "warning")
