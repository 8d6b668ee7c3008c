"""Kernels that are missing, stubbed or compiled out, each beside a sound twin."""

import random
import shutil

import pytest

from tests.support.project import CASES
from tests.support.sources import BARE_FLAGS, KINDS, MINI_HIP, bare_target, target, target_of_kind

ARCHS = ["gfx1100", "gfx942"]
BODIES = {
    "trap": ("__builtin_trap();", True),
    "assertion": ('assert(false && "no");', True),
    "precondition": ("assert(n % 16 == 0);", True),
    "print": ('printf("no code for %d\\n", n);', True),
    "helper": ("no_device_code(__FILE__, __LINE__);", True),
    "checked": ("assert(n % 16 == 0); out[threadIdx.x] = n;", False),
    "chatty": ('printf("%d\\n", n); out[threadIdx.x] = n;', False),
    "guarded": ("if (n < 0) __builtin_trap(); atomicAdd(out, n);", False),
}


def places(run, code):
    return {(f["file"], *f["archs"]) for f in run.json["findings"] if f["code"] == code}


def test_stubs_are_counted_apart_and_reported_once(shell):
    helper = "static __device__ __noinline__ void no_device_code(const char* file, int line) {"
    helper += ' printf("%s:%d\\n", file, line); __builtin_trap(); }\n'
    kernels = [
        f"__global__ void {name}(int* out, int n) {{ {body} }}\n" for name, (body, _) in BODIES.items()
    ]
    shell.write("a.hip", "#include <hip/hip_runtime.h>\n#include <cassert>\n" + helper + "".join(kernels))
    stubs = [name for name, (_, is_stub) in BODIES.items() if is_stub]
    shell.configure(ARCHS, rest=target(sources="a.hip"))
    run = shell.rocmenv("smoke", "--json", "--strict")
    assert {(cell["kernels"], cell["stubs"]) for cell in run.cells.values()} == {(3, 5)}
    assert (run.status, run.codes, run.finding("stub-kernel")["severity"]) == (1, ["stub-kernel"], "warning")
    assert "ok 3 +5 stubs" in shell.rocmenv("smoke").succeeded().stdout
    shell.configure(ARCHS, rest=target(sources="a.hip", allow_empty={name: ["*"] for name in stubs}))
    shell.rocmenv("smoke", "--strict").succeeded()


def test_the_fault_cases_get_their_verdicts(shell):
    shutil.copytree(CASES / "faults", shell.root, dirs_exist_ok=True)
    names = sorted(path.name for path in shell.root.glob("*.hip"))
    run = shell.rocmenv("smoke", *names, "--arch", ",".join(ARCHS), "--json")
    assert places(run, "kernel-missing") == {("absent.hip", "gfx1100"), ("tmplarg.hip", "gfx942")}
    (instead,) = (f for f in run.json["findings"] if f["file"] == "tmplarg.hip" and f["severity"] == "error")
    assert "reduce<32>" in instead["message"]
    assert "reduce<64>" in instead["message"]
    assert places(run, "kernels-compiled-out") == {("wholefile.hip", *ARCHS)}
    narrow = ("ballot-narrow.hip", "lane-shift.hip", "ballot-and-warning.hip")
    assert places(run, "warp-mask") == {(name, "gfx942") for name in narrow}
    assert ("host-wave.hip", "gfx942") in places(run, "wave-size")
    warning = run.finding("compiler-warning")
    assert (warning["severity"], warning["line"], warning["archs"]) == ("info", 2, ARCHS)
    assert {run.statuses["rtc-stdint.hip", arch] for arch in ARCHS} == {"failed"}
    assert places(run, "symbol-missing") == {("rtc-stdint.hip", *ARCHS)}


def test_sound_code_that_looks_like_those_faults_passes(shell):
    shell.write(
        "a.hip",
        """#include <hip/hip_runtime.h>
        #if defined(__GFX9__)
        constexpr int kLanes = 64;
        #else
        constexpr int kLanes = 32;
        #endif
        static __global__ void local(unsigned long long* out) {
          const unsigned long long below = (1ull << __lane_id()) - 1;
          out[threadIdx.x / kLanes] = __ballot(*out > 0) & below;
        }
        namespace { __global__ void unnamed(unsigned* out) { *out = unsigned(__ballot(*out > 0) >> 32); } }
        template <class F> __global__ void apply(F f) { f(); }
        __device__ int unused(int x) { if (x) return 1; }
        void launch(unsigned long long* wide, unsigned* out, int lanes) {
          local<<<1, 4 * lanes>>>(wide);
          unnamed<<<1, 64>>>(out);
          apply<<<1, 64>>>([=] __device__ { *out = 1; });
          apply<<<1, 64>>>([=] __device__ { *out = 2; });
        }
        """,
    )
    targets = target("plain", sources="a.hip") + target("rdc", sources="a.hip", flags=["-fgpu-rdc"])
    shell.configure(["gfx942"], rest=targets)
    run = shell.rocmenv("smoke", "--json", "--strict").succeeded()
    assert (run.codes, {cell["kernels"] for cell in run.cells.values()}) == (["compiler-warning"], {4})


@pytest.mark.parametrize(
    ("functor", "severity"),
    [("Destroy<int>{p}", "warning"), ("Idle{p}", "error"), ("wrap([p] __device__ {})", "error")],
)
def test_generic_code_that_is_empty_for_one_type_is_only_warned_of(shell, functor, severity):
    text = """struct Idle { int* p; __device__ void operator()() const {} };
    template <class T> struct Destroy { T* p; __device__ void operator()() const { p->~T(); } };
    template <class F> struct Wrapped : F {};
    template <class F> Wrapped<F> wrap(F f) { return {f}; }
    template <class F, int Threads = 64> __global__ void run(const F f) { f(); }
    """
    shell.write("a.hip", f"{MINI_HIP}{text}void launch(int* p) {{ run<<<1, 1>>>({functor}); }}")
    shell.configure(rest=bare_target())
    run = shell.rocmenv("smoke", "--json", "--strict")
    assert (run.status, run.finding("empty-kernel")["severity"]) == (1, severity)


def kernel_source(name, constant, mutation=None, arch="none"):
    here = f"#if defined(__{arch}__)"
    body = f"out[N] = out[0] * {constant};"
    if mutation in ("no body", "trap"):
        body = f"\n{here}\n{'__builtin_trap();' * (mutation == 'trap')}\n#else\n{body}\n#endif\n"
    size = "4" if mutation != "argument" else f"\n{here}\n8\n#else\n4\n#endif\n"
    text = f"template <int N> __global__ void {name}(int* out) {{ {body} }}\n"
    text += f"void run_{name}(int* out) {{ {name}<{size}><<<1, 64>>>(out); }}\n"
    return f"{here}\n#else\n{text}#endif\n" if mutation == "no definition" else text


@pytest.mark.parametrize("kind", KINDS)
def test_a_mutation_for_one_arch_fails_that_arch_alone(shell, kind):
    seeded = random.Random(kind)
    archs = seeded.sample(["gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"], 2)
    shell.configure(archs, rest=target_of_kind(shell, kind))
    codes = {
        None: [],
        "no body": ["empty-kernel"],
        "trap": ["stub-kernel"],
        "argument": ["kernel-missing"],
        "no definition": ["kernel-missing"],
    }
    for mutation, expected in codes.items():
        arch, victim = seeded.choice(archs), seeded.randrange(3)
        kernels = [
            kernel_source(f"k{n}", seeded.randrange(2, 99), mutation if n == victim else None, arch)
            for n in range(3)
        ]
        shell.write("a.hip", MINI_HIP + "".join(kernels))
        run = shell.rocmenv("smoke", "--json", "--strict")
        assert (run.status, run.codes) == (int(bool(mutation)), expected), mutation
        assert all(f["archs"] == [arch] and f"k{victim}" in f["message"] for f in run.json["findings"])
        if kind == "command":
            built = shell.rocmenv("inspect", "a.o", "--json")
            assert built.codes == (expected if arch == archs[-1] else []), mutation


@pytest.mark.parametrize("mutation", [None, "argument"])
def test_a_missing_kernel_is_found_after_a_device_link_and_in_a_stripped_library(shell, mutation):
    shell.write("a.hip", MINI_HIP + kernel_source("k", 2, mutation, "gfx942"))
    shell.configure(ARCHS, rest=bare_target(flags=["-fgpu-rdc"]))
    flags = [*BARE_FLAGS, f"--offload-arch={','.join(ARCHS)}", "-O2", "-fPIC", "-shared", "-s"]
    shell.run("clang++", *flags, "a.hip", "-o", "x.so").succeeded()
    for run in (shell.rocmenv("smoke", "--json"), shell.rocmenv("inspect", "x.so", "--json")):
        found = [(finding["code"], finding["archs"]) for finding in run.json["findings"]]
        assert found == ([("kernel-missing", ["gfx942"])] if mutation else [])


def test_a_member_of_a_library_that_lacks_the_arch_fails(shell):
    for name in "ab":
        shell.write(f"{name}.hip", MINI_HIP + kernel_source(name, 2))
    compile_ = "$HIP_CLANG_PATH/clang++ -x hip -O2 -nogpuinc -nogpulib -fPIC -c --offload-arch="
    command = f"{compile_}{{arch}} a.hip && {compile_}gfx942 b.hip && rm -f x.a && ar r x.a a.o b.o"
    command += " && $HIP_CLANG_PATH/clang++ -shared a.o b.o -o x.so"
    targets = [target(name, command=command, artifacts=[name]) for name in ("x.a", "x.so")]
    shell.configure(ARCHS, rest="".join(targets))
    run = shell.rocmenv("smoke", "--json")
    assert list(run.statuses.values()) == ["failed", "passed"] * 2
    assert set(run.codes) == {"wrong-arch"}


def test_relocatable_headers_and_an_arch_that_cannot_be_decoded_hide_nothing(shell):
    shell.write("k.hpp", MINI_HIP + "__global__ void hollow(int* out) {}")
    flags = ["-nogpuinc", "-nogpulib", "-fgpu-rdc"]
    shell.configure(rest=target(headers="k.hpp", flags=flags))
    assert shell.rocmenv("smoke", "--json").codes == ["empty-kernel"]
    shell.configure(["gfx700"], rest=bare_target(sources=["a.hip"]))
    shell.write("a.hip", '#include "k.hpp"')
    run = shell.rocmenv("smoke", "--json", "--strict")
    assert (run.status, run.codes) == (1, ["not-decoded"])
