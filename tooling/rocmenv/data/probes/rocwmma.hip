// One 16 x 16 x 16 product through mma_sync, in column-major order. The accumulator is fp32:
// whether an fp16 one compiles differs by version and family.
#include "probe.h"

#include <rocwmma/rocwmma.hpp>

__global__ void product(const float* a, const float* b, float* out) {
  using namespace rocwmma;
  __shared__ float16_t x[kCount], y[kCount];
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) x[i] = float16_t(a[i]), y[i] = float16_t(b[i]);
  __syncthreads();

  fragment<matrix_a, kSide, kSide, kSide, float16_t, col_major> left;
  fragment<matrix_b, kSide, kSide, kSide, float16_t, col_major> right;
  fragment<accumulator, kSide, kSide, kSide, float> sum;
  fill_fragment(sum, 0.0f);
  load_matrix_sync(left, x, kSide);
  load_matrix_sync(right, y, kSide);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(out, sum, kSide, mem_col_major);
}

void compute(const float* a, const float* b, float* out) {
  int device = 0, wave = 0;
  MUST(hipGetDevice(&device));
  MUST(hipDeviceGetAttribute(&wave, hipDeviceAttributeWarpSize, device));
  product<<<1, wave>>>(a, b, out);
}
