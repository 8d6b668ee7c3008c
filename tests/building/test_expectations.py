"""A target's `expect`."""

from tests.support.sources import MINI_HIP, bare_target

SOURCE = """typedef float f4 __attribute__((ext_vector_type(4)));
__global__ void gemm(float* p) {
#ifdef __gfx942__
  *(f4*)p = __builtin_amdgcn_mfma_f32_16x16x4f32(p[9], p[8], {}, 0, 0, 0);
#else
  __shared__ volatile float tile[16000];
  tile[int(*p)] = 1;
  *p = tile[3];
#endif
}
"""


def test_a_kernel_is_held_to_its_figures_on_each_arch(shell):
    shell.write("a.hip", MINI_HIP + SOURCE)
    for expect, failing in (
        ({"gemm": {"matrix": ["gfx942"], "max_spills": 0, "max_lds_bytes": 64000}}, []),
        ({"ge*": {"matrix": ["gfx9*"]}}, ["gfx90a"]),
        ({"gemm": {"max_lds_bytes": 63999}}, ["gfx90a"]),
        ({"gemm": {"min_occupancy": 8}}, ["gfx90a"]),
        ({"gemm": {"max_vgprs": 1, "archs": ["gfx942"]}}, ["gfx942"]),
        ({"gem": {"max_spills": 0}}, ["gfx90a", "gfx942"]),
    ):
        shell.configure(["gfx90a", "gfx942"], rest=bare_target(expect=expect))
        run = shell.rocmenv("smoke", "--json")
        assert [arch for (_, arch), status in run.statuses.items() if status == "failed"] == failing, expect
        is_gap = not any("matrix" in each for each in expect.values())
        assert run.codes == ["expectation-failed"] * bool(failing) + ["matrix-gap"] * is_gap
