// The family's matrix builtin. Each input is one value throughout, so the result is the same in
// every register layout: 16 * a[1] * b[2] in all 16 x 16 places.
#include "probe.h"

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

__global__ void tile(const float* a, const float* b, float* out) {
#if defined(__HIP_DEVICE_COMPILE__)
#if defined(MATRIX_MFMA)
  Vector<float, 4> sum = 0;
  for (int step = 0; step < 4; ++step) sum = __builtin_amdgcn_mfma_f32_16x16x4f32(a[1], b[2], sum, 0, 0, 0);
#elif defined(MATRIX_WMMA_GFX11)
  Vector<_Float16, 16> x = _Float16(a[1]), y = _Float16(b[2]);
  Vector<float, 8> sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, Vector<float, 8>(0));
#elif defined(MATRIX_WMMA_GFX12)
  Vector<_Float16, 8> x = _Float16(a[1]), y = _Float16(b[2]);
  Vector<float, 8> sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, Vector<float, 8>(0));
#elif defined(MATRIX_WMMA_GFX1250)
  Vector<float, 2> x = a[1], y = b[2];
  Vector<float, 8> sum = 0;
  for (int step = 0; step < 4; ++step)
    sum = __builtin_amdgcn_wmma_f32_16x16x4_f32(false, x, false, y, 0, sum, false, false);
#endif
  constexpr int each = sizeof sum / sizeof(float);
  for (int i = 0; i < each; ++i) out[threadIdx.x * each + i] = sum[i];
#endif
}

void compute(const float* a, const float* b, float* out) {
#if defined(MATRIX_MFMA)
  tile<<<1, 64>>>(a, b, out);
#else
  tile<<<1, 32>>>(a, b, out);
#endif
}
