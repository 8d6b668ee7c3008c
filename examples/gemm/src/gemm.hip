#include "gemm.hpp"

// By arch, and not by __has_include: a missing library must break the build, not empty the kernel.
#if defined(__gfx1200__) || defined(__gfx1201__)
#define GEMM_USES_ROCWMMA 1
#include <rocwmma/rocwmma.hpp>
#endif

constexpr int kTile = 16, kThreads = 32;

// One block computes one tile of c.
__global__ void gemm_tile(const _Float16* a, const _Float16* b, float* c, int n) {
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
#ifdef GEMM_USES_ROCWMMA
  using namespace rocwmma;
  fragment<matrix_a, kTile, kTile, kTile, _Float16, row_major> rows;
  fragment<matrix_b, kTile, kTile, kTile, _Float16, row_major> columns;
  fragment<accumulator, kTile, kTile, kTile, float> sum;
  fill_fragment(sum, 0.0f);
  for (int k = 0; k < n; k += kTile) {
    load_matrix_sync(rows, a + top * n + k, n);
    load_matrix_sync(columns, b + k * n + left, n);
    mma_sync(sum, rows, columns, sum);
  }
  store_matrix_sync(c + top * n + left, sum, n, mem_row_major);
#else
  for (int at = threadIdx.x; at < kTile * kTile; at += kThreads) {
    const int row = top + at / kTile, column = left + at % kTile;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += float(a[row * n + k]) * float(b[k * n + column]);
    c[row * n + column] = sum;
  }
#endif
}

hipError_t gemm(const _Float16* a, const _Float16* b, float* c, int n) {
  gemm_tile<<<dim3(n / kTile, n / kTile), kThreads>>>(a, b, c, n);
  return hipGetLastError();
}
