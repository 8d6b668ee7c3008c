"""rocmenv on a machine that refuses user namespaces, as Docker does, and on one that lacks Landlock too."""

import errno
import struct

from tests.support.project import ROCMENV

_NO_NAMESPACES = "exec bwrap --unshare-user --disable-userns --dev-bind / /"
_LANDLOCK_CREATE_RULESET = 444
# A seccomp program: that one call fails with ENOSYS, and all others are allowed.
_NO_LANDLOCK = b"".join(
    struct.pack("HBBI", *step)
    for step in (
        (0x20, 0, 0, 0),
        (0x15, 0, 1, _LANDLOCK_CREATE_RULESET),
        (0x06, 0, 0, 0x50000 | errno.ENOSYS),
        (0x06, 0, 0, 0x7FFF0000),
    )
)


def rocmenv_with(project, sandbox):
    """`project.rocmenv`, where the best sandbox to be had is "overlay", "landlock" or "neither"."""
    if sandbox == "overlay":
        return project.rocmenv
    program = project.root.parent / "seccomp"
    program.write_bytes(_NO_LANDLOCK)
    script = _NO_NAMESPACES + (' --seccomp 9 "$@" 9<"$0"' if sandbox == "neither" else ' "$@"')
    return lambda *words, **options: project.run("bash", "-c", script, program, *ROCMENV, *words, **options)
