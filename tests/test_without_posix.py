"""What must work on Windows, with the modules that Windows lacks blocked."""

import sys

from tests.support.binaries import END, code_object
from tests.support.project import CASES, ROCMENV

BLOCK = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "termios", "resource", "pty", "tty"]))
"""
IMPORT_ALL = """
import importlib, pkgutil, rocmenv
names = [module.name for module in pkgutil.walk_packages(rocmenv.__path__, "rocmenv.")]
# These start a program, or run only among a Triton target's tests.
starts = ("__main__", *(f"triton.child.{name}" for name in ("control", "plugin", "session", "startup")))
print(len([importlib.import_module(name) for name in names if not name.endswith(starts)]))
"""


def blocked(project, *arguments, **options):
    return project.run(*ROCMENV[:-1], BLOCK + ROCMENV[-1], *arguments, **options)


def test_the_block_holds(project):
    assert (
        project.run(sys.executable, "-c", BLOCK + "try: import fcntl\nexcept ImportError: exit(9)").status
        == 9
    )


def test_every_module_imports(project):
    script = BLOCK + ROCMENV[-1].removesuffix("main()") + IMPORT_ALL
    assert int(project.run(*ROCMENV[:-1], script).succeeded().stdout) > 100


def test_scan(project):
    run = blocked(project, "scan", CASES / "sources/ptx_float.hip", "--arch", "gfx1100", "--json")
    assert run.codes == ["ptx-asm"]


def test_explain(project):
    log = "k.hip:1:10: fatal error: 'rocwmma/rocwmma.hpp' file not found\n"
    assert blocked(project, "explain", "--json", stdin=log).codes == ["component-missing"]


def test_inspect(project):
    project.write("k.co", code_object(kernels={"_Z1kPf": END}))
    assert blocked(project, "inspect", "k.co", "--json").finding("empty-kernel")["kernel"] == "k(float*)"
