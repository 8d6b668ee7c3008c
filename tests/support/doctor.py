"""Doctor's checks, called as functions."""

from pathlib import Path

from rocmenv.jobs.doctor import job, report, runner
from rocmenv.jobs.doctor.check import Context
from rocmenv.toolchain.model import Toolchain
from tests.support.sysroot import put


def install(root, *files, kind="prefix", version="7.2.0", origin="this machine", env=None):
    """A ROCm of empty files, for the checks that only look."""
    for name in files:
        put(root, name)
    clang, hipcc = (str(root / "llvm/bin/clang++"),), (str(root / "bin/hipcc"),)
    return Toolchain(
        kind, root, origin, version, clang, hipcc, (root / "include",), (root / "lib",), env or {}
    )


def examine(which, *, sysroot=Path("/"), archs=(), toolchain=None, config=None, env=None):
    """The report of one check, or of one group."""
    context = Context(config, list(archs), toolchain, None, sysroot, env or {})
    checks = [check for check in job.CHECKS if which in (check.id, check.group) and check.applies(context)]
    result = report.assemble(context, list(zip(checks, runner.run(checks, context), strict=True)))
    assert "check-crashed" not in codes(result), result.findings
    assert all(finding.fix for finding in result.findings)
    return result


def codes(result):
    return [finding.code for finding in result.findings]


def only(result, code, severity):
    """The finding, which must be the only one."""
    assert [(finding.code, finding.severity) for finding in result.findings] == [(code, severity)]
    return result.findings[0]


def statuses(result):
    return {check.id: check.status for check in result.checks}
