"""Extensions that another script than setup.py builds, with real torch."""

import subprocess
import sys
import tomllib

import pytest

from rocmenv.base.paths import PACKAGE
from rocmenv.jobs.init import torch_scripts
from tests.kinds.test_torch_extension import place, snapshot, use_torch
from tests.support.overlays import fill
from tests.support.sources import BARE_FLAGS, KERNEL, bare, target

LOADER = """import os
from torch.utils import cpp_extension
from torch.utils.cpp_extension import load as build
from .settings import FLAGS

def named(name):
    listed = os.path.join(os.path.dirname(__file__), "../csrc/listed")
    return build(name, ["csrc/a.cu"], extra_cuda_cflags=FLAGS, extra_include_paths=[listed])

first = named("first")
first.use()
import absent_plots

def second(verbose=False):
    return cpp_extension.load("second", SOURCES, extra_cuda_cflags=FLAGS, extra_include_paths=["csrc"])

open("/the program that follows is not run", "w")
SOURCES = ["csrc/b.cu", "csrc/bind.cpp"]
"""
NEEDS_HIPIFY = "typedef int hipError_t;\ncudaError_t status();\n"
SETUP = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"


@pytest.mark.testbed
def test_init_finds_the_extensions_that_a_module_loads(shell):
    files = {
        "ops/__init__.py": "",
        "ops/settings.py": f"FLAGS = {[*BARE_FLAGS, '-DOWN=1']!r}",
        "ops/build.py": LOADER,
        "csrc/a.cu": bare("*out = OWN;", before='#include "a.h"'),
        "csrc/listed/a.h": NEEDS_HIPIFY,
        "csrc/b.cu": bare(name="b", before='#include "b.h"'),
        "csrc/b.h": "",
        "csrc/bind.cpp": "#error not GPU code",
    }
    fill(shell.root, files)
    use_torch(shell)
    shell.rocmenv("init", "--arch", "gfx942").succeeded()
    config = tomllib.loads((shell.root / "rocmenv.toml").read_text())
    assert [each["torch_extension"] for each in config["target"]] == ["ops/build.py"]
    before = snapshot(shell.root)
    assert shell.rocmenv("smoke", "--json").succeeded().cells["ops/build", "gfx942"]["kernels"] == 2
    assert snapshot(shell.root) == before

    # `load` translates no header outside the include folders that it is given in full.
    shell.write("csrc/b.h", NEEDS_HIPIFY)
    assert [place(each) for each in shell.rocmenv("smoke", "--json").json["findings"]] == [("csrc/b.h", 2)]

    shell.write("ops/build.py", LOADER.replace("SOURCES =", "OTHERS ="))
    assert place(shell.rocmenv("smoke", "--json").finding("command-failed")) == ("ops/build.py", 15)


@pytest.mark.testbed
def test_init_takes_the_setup_script_for_rocm_and_forgets_no_source_beside_it(shell):
    call = SETUP + f"setup(ext_modules=[CUDAExtension('ops', ['SOURCE'], extra_compile_args={BARE_FLAGS!r})])"
    files = {"setup.py": call.replace("SOURCE", "a.cu"), "setup_rocm.py": call.replace("SOURCE", "b.hip")}
    fill(shell.root, files | {"a.cu": "#error for NVIDIA\n" + KERNEL, "b.hip": bare()})
    fill(shell.root, {"build.sh": "hipcc library.cpp", "library.cpp": KERNEL})
    use_torch(shell)
    said = shell.rocmenv("init", "--arch", "gfx942").succeeded().stdout.splitlines()
    assert [line.removeprefix("tried ") for line in said if line.startswith("tried")] == [
        "setup_rocm.py: 1 HIP compile",
        "b.hip for gfx942: passed, with 1 kernel",
    ]
    assert "left out: library.cpp (init does not run build.sh)" in said
    assert any(line.startswith("left out: a.cu (") for line in said)
    (shell.root / "setup_rocm.py").unlink()
    assert 'no file "setup_rocm.py"' in shell.rocmenv("smoke", "--json").finding("target-invalid")["message"]


def test_the_scripts_that_may_build_an_extension(tmp_path):
    declaring = SETUP + "setup(ext_modules=[CUDAExtension()])"
    files = {
        "one/setup.py": "from tools import made\nsetup(ext_modules=made())",
        "one/tools.py": "def made(): return [CUDAExtension()]",
        "two/setup_a.py": declaring,
        "two/setup_b.py": declaring,
        "two/jit.py": "from torch.utils.cpp_extension import (\n  ROCM_HOME,\n  load)",
        "two/setup_hip_tools.py": declaring,
        "plain/docs.py": "# CUDAExtension",
        "plain/setup.py": "setup(ext_modules=[Extension()])",
        "plain/inline.py": "from torch.utils.cpp_extension import load_inline\nfrom json import load",
    }
    found = torch_scripts.find(
        [tmp_path / name for name in files], lambda path: files[str(path.relative_to(tmp_path))]
    )
    assert set(found.of_folders.values()) == {tmp_path / "one/setup.py", tmp_path / "two/setup_a.py"}
    assert found.others == [
        tmp_path / "two" / name for name in ("setup_b.py", "setup_hip_tools.py", "jit.py")
    ]


@pytest.mark.slow
@pytest.mark.testbed
def test_an_old_way_to_dispatch_gets_its_own_fix(enter):
    project = enter("rocthrust")
    dispatch = 'void f(at::Tensor t) { AT_DISPATCH_FLOATING_TYPES(t.type(), "f", [] {}); }'
    project.write("a.cu", f"#include <ATen/Dispatch.h>\n#include <ATen/core/Tensor.h>\n{dispatch}\n")
    project.write("setup.py", SETUP + "setup(ext_modules=[CUDAExtension('ops', ['a.cu'])])")
    project.configure(["gfx942"], ["rocthrust"], rest=target(torch_extension="."))
    use_torch(project)
    assert "scalar_type()" in project.rocmenv("smoke", "--json").finding("compile-error")["fix"]


MAIN = 'if __name__ == "__main__":\n    '


@pytest.mark.parametrize(
    ("text", "loaded"),
    [
        ('def ext(): return load("a", ["a.cu"])\n' + MAIN + "no_gpu()\n    ext()", "a"),
        ('def ext(): return load("a", ["a.cu"])\nE = 1\ndef other(x=E, y=absent): pass', "a"),
        ('if True: load("a", ["a.cu"])\nelse: load("b", [])\nno_gpu()\nload("c", [])', "ac"),
        ('def main():\n    load("a", [])\n    no_gpu()\n    load("b", [])\n' + MAIN + "main()", None),
        ('for name in "ab":\n    load(name, [])\n    no_gpu()', None),
    ],
)
def test_an_error_counts_only_where_a_load_is_lost_by_it(tmp_path, text, loaded):
    """Which statements run is ours to decide, so this needs only a `load` of the same signature."""
    files = {"torch/__init__.py": "", "torch/utils/cpp_extension.py": "def load(name, sources): pass"}
    fill(tmp_path, files | {"s.py": f"from torch.utils.cpp_extension import load\n{text}\n"})
    program = f"""import sys, pathlib, torch.utils.cpp_extension as builder
sys.path.append({str(PACKAGE.parent)!r})
from rocmenv.kinds.torch.child import loads
found = loads.Loads(builder, pathlib.Path.cwd() / "s.py", pathlib.Path.cwd())
found.run_script()
print(*(call.name for call in found.calls), sep="", end="")
"""
    run = subprocess.run([sys.executable, "-Bc", program], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, "'no_gpu' is not defined" in run.stderr) == (loaded or "", not loaded), run.stderr
