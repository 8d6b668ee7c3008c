"""`torch_extension` targets, with real torch. Each start of it takes seconds, so a test has several cases."""

import shutil

import pytest

from rocmenv.jobs.init import torch_candidates
from tests.support.overlays import fill
from tests.support.project import CHECKOUT
from tests.support.sources import BARE_FLAGS, KERNEL, bare, target

pytestmark = pytest.mark.testbed

SETUP = """import os, socket
import torch
from setuptools import setup
from torch.utils.cpp_extension import CppExtension, CUDAExtension

assert torch.version.hip and not torch.version.cuda and torch.cuda.is_available()
if os.getenv("MODE") == "download":
    socket.create_connection(("localhost", 9))
open("generated.h", "w").write("#define GENERATED 1")
sources = ["a.cu", "b.cu", "nvidia_only.cu", "module.cpp"]
extension = CUDAExtension("ops", sources, include_dirs=["."], extra_compile_args=["-DOWN"])
setup(ext_modules=[CppExtension("cpu_ops", ["module.cpp"]) if os.getenv("MODE") == "cpu" else extension])
"""
# It compiles only if hipify has renamed the type, and every setting has arrived.
HEADER = """#include "generated.h"
#include <extra.h>
typedef int hipError_t;
cudaError_t status();
#if !GENERATED || !defined(OWN) || !defined(USE_ROCM) || !defined(FROM_TARGET) || !defined(EXTRA)
#error a setting was lost
#endif
"""


def use_torch(project):
    project.env["PATH"] = f"/opt/torch/bin:{project.env['PATH']}"


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def place(finding):
    return finding["file"], finding["line"]


@pytest.mark.slow
def test_the_example_builds_and_a_fault_is_placed_in_the_users_header(enter):
    project = enter("rocthrust")
    shutil.copytree(CHECKOUT / "examples/torch", project.root, dirs_exist_ok=True)
    use_torch(project)
    run = project.rocmenv("smoke", "--json", "--arch", "gfx942").succeeded()
    assert (run.cells["scale", "gfx942"]["kernels"], run.codes) == (2, [])

    header = project.root / "include/scale.cuh"
    header.write_text(header.read_text().replace("* factor", "* __nvvm_rsqrt_approx_f(factor)"))
    run = project.rocmenv("smoke", "--json", "--arch", "gfx942")
    assert run.statuses == {("scale", "gfx942"): "failed"}
    assert [place(finding) for finding in run.json["findings"]] == [("include/scale.cuh", 9)]


def test_setup_py_is_read_in_the_sandbox_and_its_compiles_are_cached(shell):
    files = {
        "ext/setup.py": SETUP,
        "ext/a.cu": bare(name="a", before='#include "common.h"'),
        "ext/b.cu": bare(name="b"),
        "ext/common.h": HEADER,
        "ext/nvidia_only.cu": "#error not excluded",
        "ext/module.cpp": "#error not GPU code",
        "more/extra.h": "#define EXTRA",
    }
    for name, text in files.items():
        shell.write(name, text)
    settings = {"exclude": ["*/nvidia_*"], "defines": ["FROM_TARGET"], "include_dirs": ["more"]}
    shell.configure(["gfx1100", "gfx942"], rest=target(torch_extension="ext", flags=BARE_FLAGS, **settings))
    use_torch(shell)

    def smoke(**variables):
        return shell.rocmenv("smoke", "--json", env=variables)

    before = snapshot(shell.root)
    assert [cell["kernels"] for cell in smoke().succeeded().cells.values()] == [2, 2]
    assert snapshot(shell.root) == before
    assert all(cell["cached"] for cell in smoke(UNREAD="1").succeeded().cells.values())

    shell.write("ext/b.cu", bare("*out = undeclared;", name="b"))
    assert place(smoke().finding("compile-error")) == ("ext/b.cu", 3)

    assert "it declares cpu_ops" in smoke(MODE="cpu").finding("no-gpu-code")["message"]
    failure = smoke(MODE="download").finding("command-failed")
    assert place(failure) == ("ext/setup.py", 8)
    assert "no network" in failure["message"]


def test_a_second_checkout_uses_the_results_and_gets_its_own_paths(shell, tmp_path):
    setup = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
    shell.write("setup.py", setup + 'setup(ext_modules=[CUDAExtension("ops", ["csrc/a.cu"])])')
    shell.write(
        "csrc/a.cu", bare("int i = *out; int lane = i % 64; *out = 1 << lane;", before="#warning mine")
    )
    shell.configure(["gfx942"], rest=target(torch_extension=".", flags=BARE_FLAGS))
    use_torch(shell)
    second = shutil.copytree(shell.root, tmp_path / "second")
    for cwd, cached in ((shell.root, False), (second, True)):
        run = shell.rocmenv("smoke", "--json", cwd=cwd).succeeded()
        assert run.cells["code", "gfx942"]["cached"] == cached
        assert place(run.finding("warp-mask")) == ("csrc/a.cu", 3)
        assert place(run.finding("compiler-warning")) == ("csrc/a.cu", 1)


def test_a_file_a_header_and_a_change_build_only_what_they_reach(shell):
    setup = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
    shell.write("setup.py", setup + 'setup(ext_modules=[CUDAExtension("ops", ["a.cu", "b.cu", "m.cpp"])])')
    shell.write("value.h", "#define VALUE 1")
    shell.write("a.cu", bare("*out = VALUE;", "a", before='#include "value.h"'))
    shell.write("b.cu", bare(before="#error b is broken"))
    shell.write("m.cpp", "#include <torch/extension.h>")
    shell.configure(rest=target(torch_extension=".", flags=BARE_FLAGS))
    shell.commit()
    use_torch(shell)
    run = shell.rocmenv("smoke", "--json", "a.cu", "value.h", "b.cu", "m.cpp")
    assert list(run.statuses.values()) == ["passed", "passed", "failed", "skipped"]
    shell.write("value.h", "#define VALUE 3")
    assert shell.rocmenv("smoke", "--json", "--changed").succeeded().cells["code", "gfx1100"]["kernels"] == 1


@pytest.mark.parametrize(("hip", "translated"), [(None, 1), ("7.2.0", 0)])
def test_torchs_own_headers_are_translated_unless_it_says_that_it_is_a_rocm_build(
    shell, tmp_path, hip, translated
):
    setup = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
    shell.write("setup.py", setup + 'setup(ext_modules=[CUDAExtension("ops", ["a.cu"])])')
    shell.write("a.cu", bare(before="typedef int hipError_t;\ncudaError_t status();"))
    shell.configure(rest=target(torch_extension=".", flags=BARE_FLAGS))
    use_torch(shell)
    fill(tmp_path / "site", {"sitecustomize.py": f"import torch\ntorch.version.hip = {hip!r}\n"})
    run = shell.rocmenv("smoke", "--json", env={"PYTHONPATH": tmp_path / "site"}).succeeded()
    assert run.cells["code", "gfx1100"]["kernels"] == 1
    assert len(list(shell.cache.glob("work/*.build/include/c10"))) == translated


def test_without_torch_it_is_skipped_and_without_setup_py_refused(shell):
    shell.configure(rest=target(torch_extension="."))
    assert "has no setup.py" in shell.rocmenv("smoke", "--json").finding("target-invalid")["message"]
    shell.write("setup.py", SETUP)
    (cell,) = shell.rocmenv("smoke", "--json", env={"PATH": "/usr/bin"}).cells.values()
    assert (cell["status"], cell["reason"]) == ("skipped", "torch is not installed for /usr/bin/python3")


def test_init_finds_the_variable_that_turns_the_extension_on(shell):
    setup = f"""import os
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension

is_on = not os.getenv("P_SKIP_CUDA") and os.getenv("FORCE_CUDA", "OFF") == "ON"
setup(ext_modules=[CUDAExtension("ops", ["a.cu"], extra_compile_args={BARE_FLAGS!r})] if is_on else [])
"""
    shell.write("setup.py", setup)
    shell.write("a.cu", bare())
    use_torch(shell)
    run = shell.rocmenv("init", "--arch", "gfx942", "--json").succeeded()
    assert [each["what"] for each in run.json["tried"]] == [
        "setup.py",
        "FORCE_CUDA=ON setup.py",
        "a.cu for gfx942",
    ]
    assert run.json["tried"][0]["result"] == "0 HIP compiles"
    assert 'env = { FORCE_CUDA = "ON" }' in (shell.root / "rocmenv.toml").read_text()
    assert shell.rocmenv("smoke", "--json").succeeded().cells["project", "gfx942"]["kernels"] == 1


def test_a_switch_is_spelt_as_its_default():
    defaults = {"P_KEEP_CUDA": "FALSE", "P_SKIP_HIP": "1", "P_NO_CUDA": "0", "P_DEBUG": "0", "CUDA_HOME": ""}
    steps = torch_candidates.settings(defaults | {"FORCE_CUDA": ""}, "7.2.4")
    assert list(steps) == [{"P_SKIP_HIP": "0"}, {"P_KEEP_CUDA": "TRUE"}, {"FORCE_CUDA": "1"}]


@pytest.mark.parametrize("folder", [pytest.param("dist-packages", marks=pytest.mark.slow), "site-packages"])
def test_a_flag_that_fails_is_found_in_setup_py(shell, tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "torch").symlink_to("/opt/torch/usr/lib/python3/dist-packages/torch")
    shell.env["PYTHONPATH"] = str(tmp_path / folder)
    setup = """import os
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension

flags = {"nvcc": ["-Xfatbin"],
         "old": ["-std=c++14"]}.get(os.environ["CASE"], [])
setup(ext_modules=[CUDAExtension("ops", ["a.cu"], extra_compile_args=flags)])
"""
    shell.write("setup.py", setup)
    shell.write("a.cu", "#include <c10/util/StringUtil.h>\nint fault = absent;\n")
    targets = [target(case, torch_extension=".", env={"CASE": case}) for case in ("nvcc", "old", "none")]
    shell.configure(["gfx942"], rest="".join(targets))
    use_torch(shell)
    found = {
        place(finding): finding["message"] for finding in shell.rocmenv("smoke", "--json").json["findings"]
    }
    assert found.keys() == {("setup.py", 5), ("setup.py", 6), ("a.cu", 2)}
    assert "-Xfatbin" in found["setup.py", 5]
    assert "asks for C++14" in found["setup.py", 6]


def test_init_names_the_module_that_setup_py_misses(shell):
    shell.write("setup.py", "import absent_helper\nfrom torch.utils.cpp_extension import CUDAExtension\n")
    shell.write("a.cu", bare())
    use_torch(shell)
    said = " ".join(shell.rocmenv("init", "--arch", "gfx942").succeeded().stdout.split())
    assert "No module named 'absent_helper'" in said and "then run init again" in said
    assert "[[target]]" not in (shell.root / "rocmenv.toml").read_text()


def test_the_cxx_sources_are_hip_where_setup_py_makes_hipcc_their_compiler(shell):
    setup = f"""import os
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension

os.environ["CXX"] = os.environ.get("P_COMPILER", "hipcc")
setup(ext_modules=[CUDAExtension("ops", ["a.cpp"], extra_compile_args={[*BARE_FLAGS, "-DGIVEN"]!r})])
"""
    shell.write("setup.py", setup)
    shell.write("a.cpp", bare(before="#ifndef GIVEN\n#error not given\n#endif"))
    use_torch(shell)
    for compiler, codes, kernels in (("hipcc", [], 1), ("g++", ["no-gpu-code"], 0)):
        shell.configure(
            ["gfx942"], rest=target(torch_extension=".") + f'env = {{ P_COMPILER = "{compiler}" }}\n'
        )
        run = shell.rocmenv("smoke", "--json")
        assert (run.codes, run.cells["code", "gfx942"]["kernels"] or 0) == (codes, kernels)


def test_the_flags_of_a_build_ext_of_its_own_are_listed(shell):
    setup = f"""from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

class Build(BuildExtension):
    def build_extensions(self):
        self.extensions[0].extra_compile_args.append("-DN=1")
        super().build_extensions()

ops = CUDAExtension("ops", ["a.cu"], extra_compile_args={BARE_FLAGS!r})
setup(ext_modules=[ops], cmdclass={{"build_ext": Build}})
"""
    fill(shell.root, {"setup.py": setup, "a.cu": bare("*out = N;")})
    shell.configure(["gfx942"], rest=target(torch_extension="."))
    shell.commit()
    use_torch(shell)
    shell.write("setup.py", setup.replace("N=1", "N=2"))
    assert shell.rocmenv("diff", "--json").succeeded().json["archs"][0]["verdict"] == "changed"


def test_pythons_own_headers_and_pybind11s_are_found_where_debian_and_nixpkgs_keep_them(shell):
    setup = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"
    shell.write("setup.py", setup + 'setup(ext_modules=[CUDAExtension("ops", ["a.cu"])])')
    shell.write("a.cu", f"#include <Python.h>\n#include <pybind11/detail/common.h>\n{KERNEL}")
    shell.configure(rest=target(torch_extension="."))
    use_torch(shell)
    shell.rocmenv("smoke").succeeded()
