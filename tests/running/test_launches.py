"""`smoke --launches` and `diff --launches`: real programs on the null GPU."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from rocmenv.jobs.init import make_candidates
from tests.support.sources import target

ARCHS = ["gfx942", "gfx1100"]
HEAD = """#include <hip/hip_runtime_api.h>
#include <hip/hip_runtime.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
"""
# Its bound is two waves.
ROWS = """#ifdef __GFX9__
#define LANES 64
#else
#define LANES 32
#endif
__global__ void __launch_bounds__(2 * LANES) rows(float* out) { out[threadIdx.x] = 1; }
"""


def program(shell, main, kernels=ROWS, archs=ARCHS, name="test.hip", **keys):
    shell.write(name, f"{HEAD}{kernels}int main(int argc, char** argv) {{\nfloat* p = nullptr;\n{main}\n}}\n")
    shell.configure(archs, rest=target(**{"sources": "*.hip", "run": True} | keys))


def launches(shell, *arguments, **options):
    return shell.rocmenv("smoke", "--launches", "--json", *arguments, **options)


def counts(run, arch, name="code"):
    cell = run.cells[f"{name} (run)", arch]
    return cell["status"], cell["launches"], cell["kernels_launched"]


def errors(run):
    return [(f["code"], f["archs"]) for f in run.json["findings"] if f["severity"] == "error"]


def test_a_block_past_the_bounds_fails_on_that_arch_at_the_host_line(shell):
    idle = "__global__ void idle(float* out) { *out = 2; }\n"
    program(shell, "for (int i = 0; i < 3; ++i)\n  rows<<<i + 1, dim3(64, 2)>>>(p);\nreturn 1;", ROWS + idle)
    run = launches(shell)
    assert (run.status, errors(run)) == (1, [("too-many-threads", ["gfx1100"])])
    finding = run.finding("too-many-threads")
    assert finding["message"] == "rows is launched with grid 1, block 64x2, and it is bounded to 64 threads"
    assert (finding["file"], finding["excerpt"]) == ("test.hip", "rows<<<i + 1, dim3(64, 2)>>>(p);")
    assert counts(run, "gfx942") == ("passed", 3, 1)
    assert "later launches were not seen" in run.finding("test-failed")["message"]
    assert run.cells["code (run)", "gfx942"]["not_launched"] == ["idle"]
    text = shell.rocmenv("smoke", "--launches", "-v", "--arch", "gfx942").succeeded().stdout
    assert "3 launches of 1 kernel" in text
    assert "launches these on gfx942:\n  idle\n" in text


def test_a_program_that_asks_the_device_passes_on_every_arch(shell):
    main = """hipDeviceProp_t all; hipFuncAttributes its; int lanes, grid, most, blocks;
    assert(!hipGetDeviceProperties(&all, 0) && !hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
    assert(!hipFuncGetAttributes(&its, (void*)rows));
    assert(!hipOccupancyMaxPotentialBlockSize(&grid, &most, rows));
    assert(!hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rows, most, all.sharedMemPerBlock / 2));
    assert(lanes == all.warpSize && its.maxThreadsPerBlock == 2 * lanes && most == 2 * lanes && blocks == 2);
    assert(!strncmp(all.gcnArchName, argv[1], 5));
    rows<<<grid, most, all.sharedMemPerBlock>>>(p);"""
    archs = ["gfx950", "gfx90a:xnack+", "gfx1036", "gfx11-generic"]
    program(shell, main, archs=archs, run="{program} {arch}")
    run = launches(shell).succeeded()
    assert [counts(run, arch) for arch in archs] == [("passed", 1, 1)] * 4


def test_static_and_dynamic_lds_count_together(shell):
    kernel = """__global__ void tile(float* out) { __shared__ float own[8192]; extern __shared__ float more[];
    own[threadIdx.x] = *out; __syncthreads(); *out = own[(int)*out] + more[threadIdx.x]; }\n"""
    program(
        shell, "tile<<<1, 64, atoi(argv[1])>>>(p);", kernel, ["gfx950", "gfx1100"], run="{program} $BYTES"
    )
    launches(shell, env={"BYTES": 32768}).succeeded()
    assert errors(launches(shell, env={"BYTES": 32769})) == [("lds-overflow", ["gfx1100"])]


def test_a_refused_request_for_lds_is_a_fault_unless_the_program_makes_do(shell):
    main = """auto which = hipFuncAttributeMaxDynamicSharedMemorySize;
    rows<<<1, 64>>>(p);
    bool refused = hipFuncSetAttribute((void*)rows, which, 96 << 10);
    if (refused && argc > 1) return 1;
    rows<<<1, 64, refused ? 48 << 10 : 96 << 10>>>(p);"""
    program(shell, main, archs=["gfx942", "gfx950"], run="{program} $GIVES_UP")
    launches(shell).succeeded()
    assert errors(launches(shell, env={"GIVES_UP": "1"})) == [("lds-overflow", ["gfx942"])]


def test_a_test_that_could_not_be_started_is_not_checked(shell):
    program(shell, "rows<<<1, 64>>>(p);")
    shell.write("Makefile", MAKEFILE + "\t./absent\n")
    shell.configure(["gfx942"], rest=target(capture="make", run="make test"))
    assert "Error 127" in launches(shell).finding("not-checked")["excerpt"]


def test_only_the_stub_that_is_launched_is_an_error(shell):
    kernels = """template <int N> __global__ void product(float* out) {
    #ifdef __GFX9__
      *out = N;
    #else
      if (N > 1) { printf("no code\\n"); __builtin_trap(); } else *out = N;
    #endif
    }
    __global__ void check(float* out) { assert(*out == 1); }
    __global__ void show(int n) { printf("%d\\n", n); }
    """
    main = "product<1><<<1, 1>>>(p); check<<<1, 1>>>(p); show<<<1, 1>>>(1);"
    main += "if (argc > 1) product<2><<<1, 1>>>(p);"
    program(shell, main, kernels, run="{program} $MORE")
    assert launches(shell, "--strict").succeeded().codes == []
    for arguments in ((), ("--arch", "gfx1100")):
        run = launches(shell, *arguments, env={"MORE": "1"})
        assert errors(run) == [("stub-launched", ["gfx1100"])]
        assert run.json["findings"][0]["message"].startswith("product<2> is launched")
    # With no other arch to compare, a kernel that prints its arguments may be either.
    assert [finding["severity"] for finding in run.json["findings"]] == ["error", "warning", "warning"]
    program(shell, main, kernels, run="{program} 1", allow_empty={"*": ["*"]})
    assert errors(launches(shell)) == [("stub-launched", ["gfx1100"])]


MATRIX = """typedef float f4 __attribute__((ext_vector_type(4)));
__global__ void BOUND tile(f4* out) {
#if WHERE
  *out = __builtin_amdgcn_mfma_f32_16x16x4f32(1, 2, *out, 0, 0, 0);
#else
  *out += 1;
#endif
}
"""


def matrix(bound="", where="defined(__GFX9__)"):
    return MATRIX.replace("BOUND", bound).replace("WHERE", where)


def test_matrix_instructions_need_a_whole_wave(shell):
    program(shell, "tile<<<1, atoi(argv[1])>>>(nullptr);", matrix(), run="{program} $THREADS")
    launches(shell, "--strict", env={"THREADS": 64}).succeeded()
    assert errors(launches(shell, env={"THREADS": 32})) == [("partial-wave", ["gfx942"])]
    program(shell, "", matrix("__launch_bounds__(32)"))
    assert errors(shell.rocmenv("smoke", "--json")) == [("partial-wave", ["gfx942"])]
    both = matrix("__launch_bounds__(W)").replace("__global__", "template <int W> __global__")
    program(shell, "if (argc) tile<64><<<1, 64>>>(0); else tile<32><<<1, 32>>>(0);", both, ["gfx942"])
    assert shell.rocmenv("smoke", "--json").succeeded().finding("partial-wave")["severity"] == "warning"


def test_a_list_of_archs_that_misses_one_with_the_same_unit_is_a_gap(shell):
    archs = ["gfx90a", "gfx942", "gfx1030"]
    program(shell, "", matrix(), archs)
    shell.commit()
    shell.rocmenv("smoke", "--strict").succeeded()
    program(shell, "", matrix(where="defined(__gfx90a__)"), archs)
    assert shell.rocmenv("smoke", "--json").succeeded().finding("matrix-gap")["archs"] == ["gfx942"]
    assert "matrix-gap" in shell.rocmenv("diff", "--json").codes
    program(shell, "", matrix(where="defined(__gfx90a__)"), archs, expect={"tile": {"matrix": ["gfx90a"]}})
    shell.rocmenv("smoke", "--strict").succeeded()


def test_a_host_that_takes_a_wave_for_64_is_seen_with_no_test(shell):
    wide = ROWS.replace("#ifdef __GFX9__", "#if defined(__GFX9__) || !defined(__HIP_DEVICE_COMPILE__)")
    program(shell, "rows<<<1, 2 * LANES>>>(p);", wide)
    assert shell.rocmenv("smoke", "--json").finding("wave-size")["archs"] == ["gfx1100"]


WAYS = """#include <hip/hip_ext.h>
#include <sys/wait.h>
#include <thread>
__device__ int counter; __managed__ int shared = 7;
void ways(const char* self) {
  float* p; void* arguments[] = {&p}; hipStream_t stream; hipGraph_t graph; hipGraphExec_t ready;
  int five = 5, back = 0; float values[4] = {1, 2, 3, 4}, copy[4];
  assert(!hipMemcpyToSymbol((const void*)&counter, &five, 4));
  assert(!hipMemcpyFromSymbol(&back, (const void*)&counter, 4));
  assert(back == 5 && shared == 7 && !hipMalloc(&p, 1 << 20) && !hipStreamCreate(&stream));
  assert(!hipMemcpy(p, values, 16, hipMemcpyDefault));
  assert(!hipMemcpyAsync(copy, p, 16, hipMemcpyDefault, stream));
  assert(copy[3] == 4 && !hipMemset(p, 0, 1 << 20) && !hipMemcpyDtoH(copy, p, 16) && copy[3] == 0);
  hipLaunchKernelGGL(rows, 1, 65, 0, 0, p);
  (void)hipLaunchKernel((void*)rows, 1, 66, arguments, 0, nullptr);
  (void)hipLaunchCooperativeKernel((void*)rows, 1, 67, arguments, 0, stream);
  hipExtLaunchKernelGGL(rows, 1, 68, 0, stream, nullptr, nullptr, 0, p);
  assert(!hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  rows<<<1, 69, 0, stream>>>(p);
  assert(!hipStreamEndCapture(stream, &graph));
  hipGraphNode_t node; hipKernelNodeParams its = {70, nullptr, (void*)rows, 1, arguments};
  assert(!hipGraphAddKernelNode(&node, graph, nullptr, 0, &its));
  assert(!hipGraphInstantiate(&ready, graph, 0, 0, 0));
  assert(!hipGraphLaunch(ready, stream) && !hipGraphLaunch(ready, stream));
  std::thread threads[4];
  for (auto& each : threads) each = std::thread([=] { for (int i = 0; i < 1000; ++i) rows<<<1, 71>>>(p); });
  for (auto& each : threads) each.join();
  if (!fork()) { rows<<<1, 72>>>(p); _exit(0); }
  if (!fork()) execl(self, self, "child", nullptr);
  while (wait(nullptr) > 0) {}
}
"""


@pytest.mark.parametrize("flags", [[], ["-fgpu-default-stream=per-thread", "-O1", "-fgpu-rdc"]])
def test_every_way_to_launch_is_seen(shell, flags):
    program(shell, "if (argc > 1) rows<<<1, 73>>>(p); else ways(argv[0]);", ROWS + WAYS, flags=flags)
    run = launches(shell)
    assert (counts(run, "gfx942"), errors(run)) == (("passed", 4010, 1), [("too-many-threads", ["gfx1100"])])
    log = Path(run.finding("too-many-threads")["log"]).read_text()
    assert all(f"block {threads}," in log for threads in range(65, 74))


MAKEFILE = """GPU = gfx906
all: check
check: test.hip
\thipcc --offload-arch=$(GPU) $(FLAGS) $< -o $@
rows.co: rows.hip
\thipcc --offload-arch=$(GPU) --genco $< -o $@
test: check
\t./check
\t./check again > result.txt
"""


def test_a_make_project_is_built_and_run_without_a_change_to_its_folder(shell):
    program(shell, "rows<<<1, argc * 64>>>(p); return 1;")
    shell.write("Makefile", MAKEFILE)
    shell.write("result.txt", "precious")
    shell.configure(ARCHS, rest=target(capture="make", run="make test"))
    before = sorted(shell.root.iterdir())
    run = launches(shell)
    assert (counts(run, "gfx942"), errors(run)) == (("passed", 2, 1), [("too-many-threads", ["gfx1100"])])
    assert run.finding("too-many-threads")["file"] == "test.hip"
    assert (sorted(shell.root.iterdir()), (shell.root / "result.txt").read_text()) == (before, "precious")


def test_host_flags_that_follow_the_arch_get_a_build_each(shell):
    program(shell, "rows<<<1, THREADS>>>(p);")
    shell.write("Makefile", "FLAGS = -DTHREADS=$(if $(filter gfx9%,$(GPU)),128,64)\n" + MAKEFILE)
    shell.configure(ARCHS, rest=target(capture="make GPU={arch}", run="./check"))
    launches(shell).succeeded()
    shell.write("Makefile", "FLAGS = -DTHREADS=$(if $(filter gfx9%,$(GPU)),64,128)\n" + MAKEFILE)
    assert errors(launches(shell)) == [("too-many-threads", ["gfx1100"])]


def test_a_module_is_held_to_its_own_code(shell):
    main = """hipModule_t module; hipFunction_t kernel;
    assert(!hipModuleLoad(&module, "rows.co") && !hipModuleGetFunction(&kernel, module, argv[1]));
    (void)hipModuleLaunchKernel(kernel, 1, 1, 1, 128, 1, 1, 0, 0, nullptr, nullptr);"""
    program(shell, main, "")
    shell.write("rows.hip", HEAD + ROWS.replace("__global__", 'extern "C" __global__'))
    shell.write("Makefile", MAKEFILE)
    shell.configure(ARCHS, rest=target(capture="make all rows.co GPU={arch}", run="./check $KERNEL"))
    assert errors(launches(shell, env={"KERNEL": "rows"})) == [("too-many-threads", ["gfx1100"])]
    assert errors(launches(shell, env={"KERNEL": "row"})) == [("kernel-missing", ARCHS)]


CMAKE = """cmake_minimum_required(VERSION 3.21)
project(demo LANGUAGES HIP)
enable_testing()
foreach(name narrow wide)
  add_executable(${name} ${name}/main.hip)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
"""


def test_init_finds_ctest_and_kernels_of_one_name_are_told_apart(shell):
    for name, most in (("narrow", 64), ("wide", 256)):
        kernel = f"static __global__ void __launch_bounds__({most}) rows(float* out) {{ *out = 1; }}\n"
        program(shell, f"rows<<<1, {most}>>>(p); return 1;", kernel, name=f"{name}/main.hip")
    shell.write("CMakeLists.txt", CMAKE)
    shell.configure(ARCHS, rest=target(cmake="."))
    shell.rocmenv("init", "--github-workflow", "--from", "github:someone/rocmenv").succeeded()
    assert 'run = "ctest --test-dir {build}' in (shell.root / "rocmenv.toml").read_text()
    assert (shell.root / ".github/workflows/rocmenv.yml").read_text().count("--launches") == 2
    assert counts(launches(shell).succeeded(), "gfx1100") == ("passed", 2, 1)
    assert len(list(shell.cache.glob("work/*.build/wide"))) >= 1
    assert not any(b"amdgcn" in path.read_bytes() for path in shell.cache.glob("work/*.build/wide"))
    narrow = shell.root / "narrow/main.hip"
    narrow.write_text(narrow.read_text().replace("1, 64>>>", "1, 128>>>"))
    assert launches(shell).finding("too-many-threads")["file"] == "narrow/main.hip"


def test_init_writes_the_test_goal_of_a_makefile_and_keeps_a_refusal(shell):
    program(shell, "")
    shell.write("Makefile", MAKEFILE)
    (shell.root / "rocmenv.toml").unlink()
    init = ("init", "--arch", "gfx942", "--from", "github:someone/rocmenv")
    shell.rocmenv(*init).succeeded()
    config = shell.root / "rocmenv.toml"
    assert 'run = "make GPU={arch} test"' in config.read_text()
    config.write_text(config.read_text().replace('"make GPU={arch} test"', "false"))
    shell.rocmenv(*init).succeeded()
    assert "run = false" in config.read_text()


DOUBTS = {
    "none": "launched none of the kernels",
    "crash": "test crashed",
    "wait": "ran past its time limit",
    "array": "no true answer to hipMallocArray",
    "zero": "is launched with grid 1, block 64x0",
    "much": "no true answer to a copy of memory past",
}


@pytest.mark.parametrize("how", DOUBTS)
def test_what_was_not_seen_is_not_checked(shell, how):
    main = """if (!strcmp(argv[1], "none")) return 0;
    rows<<<1, 64>>>(p);
    if (!strcmp(argv[1], "crash")) abort();
    if (!strcmp(argv[1], "zero")) rows<<<1, dim3(64, 0)>>>(p);
    if (!strcmp(argv[1], "wait")) pause();
    if (!strcmp(argv[1], "array")) { hipArray_t made; (void)hipMallocArray(&made, nullptr, 1); }
    if (!strcmp(argv[1], "much")) {
      (void)hipMalloc(&p, 64ul << 30); (void)hipMemset(p, 1, 64ul << 30);
      (void)hipMemcpyDtoH(&argc, p, 4); }"""
    program(shell, main, archs=["gfx942"], run="{program} $HOW || true", timeout=20)
    launches(shell, env={"HOW": "well"}).succeeded()
    run = launches(shell, "--timeout", "3", env={"HOW": how})
    assert (run.status, run.statuses["code (run)", "gfx942"]) == (1, "skipped")
    assert DOUBTS[how] in run.finding("not-checked")["message"]


def test_a_million_different_launches_fit_the_notes_and_the_last_is_still_judged(shell):
    program(
        shell,
        "for (int i = 1; i <= 1000000; ++i) rows<<<i, 64>>>(p);\nrows<<<1, 129>>>(p);",
        archs=["gfx942"],
    )
    run = launches(shell)
    assert (counts(run, "gfx942"), run.codes) == (("failed", 1000001, 1), ["too-many-threads"])


def test_a_kernel_that_no_target_built_is_not_checked_unless_it_is_excluded(shell):
    program(shell, "void other(); other(); rows<<<1, 64>>>(p);", archs=["gfx942"])
    shell.write(
        "vendor/other.hip", HEAD + "__global__ void k(int* p) { *p = 1; }\nvoid other() { k<<<1, 1>>>(0); }"
    )
    code = target(sources="test.hip", run="hipcc test.hip vendor/other.hip -o a && ./a")
    shell.configure(["gfx942"], rest=code)
    assert "launches k, whose code" in launches(shell).finding("not-checked")["message"]
    assert counts(launches(shell, "test.hip").succeeded(), "gfx942") == ("passed", 1, 1)
    shell.configure(["gfx942"], rest=f'exclude = ["vendor"]\n{code}')
    launches(shell).succeeded()


def test_with_no_run_nothing_passes(shell):
    program(shell, "", run=False)
    assert (launches(shell).status, launches(shell).codes) == (1, ["not-checked"])


def test_blas_calls_succeed_and_the_launches_after_them_are_seen(enter):
    shell = enter("hipblas")
    main = """hipblasHandle_t handle; hipStream_t made, back; float one = 1;
    assert(!hipMalloc(&p, 1024) && !hipStreamCreate(&made) && !hipblasCreate(&handle));
    assert(!hipblasSetStream(handle, made) && !hipblasGetStream(handle, &back) && back == made);
    assert(!hipblasSgemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, 4, 4, 4, &one, p, 4, p, 4, &one, p, 4));
    assert(!hipblasDestroy(handle));
    rows<<<1, 128>>>(p);"""
    program(shell, main, "#include <hipblas/hipblas.h>\n" + ROWS)
    shell.configure(ARCHS, ["hipblas"], target(sources="*.hip", run=True))
    assert errors(launches(shell)) == [("too-many-threads", ["gfx1100"])]


def test_diff_shows_the_launches_that_a_change_altered(shell):
    def diff(main, *arguments):
        program(shell, main)
        run = shell.rocmenv("diff", "--json", *arguments)
        return run, {each["arch"]: each["verdict"] for each in run.json["archs"]}

    program(shell, "rows<<<8, 32>>>(p);")
    shell.commit()
    assert set(diff("\n\nrows<<<4 + 4, 32>>>(p);", "--launches")[1].values()) == {"identical"}
    assert set(diff("rows<<<4, 64>>>(p);")[1].values()) == {"identical"}
    run, verdicts = diff("rows<<<4, 64>>>(p);", "--launches")
    assert (run.status, set(verdicts.values())) == (0, {"changed"})
    change = run.json["launch_changes"][0]
    assert [(each[0]["grid"], each[0]["block"]) for each in (change["before"], change["after"])] == [
        ([8, 1, 1], [32, 1, 1]),
        ([4, 1, 1], [64, 1, 1]),
    ]
    assert "grid 8, block 32 -> grid 4, block 64" in shell.rocmenv("diff", "--launches").stdout
    run, verdicts = diff("rows<<<2, 128>>>(p);", "--launches")
    assert (run.status, verdicts) == (1, {"gfx1100": "regressed", "gfx942": "changed"})
    shell.commit()
    run, verdicts = diff("\nrows<<<2, 128>>>(p);", "--launches")
    assert (run.status, json.dumps(run.json).count("has this error too")) == (0, 1)
    assert diff("rows<<<2, 128>>>(p);\nrows<<<2, 129>>>(p);", "--launches")[1]["gfx1100"] == "regressed"
    assert set(diff("rows<<<2, 128>>>(p); abort();", "--launches")[1].values()) == {"unchecked"}


@pytest.mark.parametrize(
    ("rule", "run"),
    [
        ("test: a.hip\n\thipcc $< -o $@\n", None),
        ("test: a.hip ; hipcc a.hip -o test\n", None),
        ("test: a.hip\n\thipcc $< -o $@\n\t./test\n", "make test"),
        ("test: a.hip\n\thipcc $< -o test && ./test\n", "make test"),
    ],
)
def test_a_goal_that_only_makes_a_program_is_no_run(tmp_path, rule, run):
    (tmp_path / "Makefile").write_text(rule)
    assert make_candidates.tests_of("make", SimpleNamespace(root=tmp_path)) == run
