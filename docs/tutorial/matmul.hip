// Multiplies two 16x16 matrices in one wave, and tests that on matrices of ones.
#include <hip/hip_runtime.h>

#include <vector>

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

// b is stored by columns.
__global__ void multiply(const _Float16* a, const _Float16* b, float* c) {
  int lane = threadIdx.x % 16, group = threadIdx.x / 16;
#if defined(__gfx942__)
  using Quarter = Vector<_Float16, 4>;
  Quarter row = ((const Quarter*)a)[lane * 4 + group], column = ((const Quarter*)b)[lane * 4 + group];
  auto sums = __builtin_amdgcn_mfma_f32_16x16x16f16(row, column, {}, 0, 0, 0);
  for (int i = 0; i < 4; i++) c[(group * 4 + i) * 16 + lane] = sums[i];
#else
  for (int row = group; row < 16; row += blockDim.x / 16) {
    float sum = 0;
    for (int k = 0; k < 16; k++) sum += a[row * 16 + k] * b[lane * 16 + k];
    c[row * 16 + lane] = sum;
  }
#endif
}

int main() {
  hipDeviceProp_t gpu;
  std::vector<_Float16> ones(256, 1);
  std::vector<float> result(256);
  _Float16* a;
  float* c;
  if (hipGetDeviceProperties(&gpu, 0) || hipMalloc(&a, 512) || hipMalloc(&c, 1024)) return 2;
  if (hipMemcpy(a, ones.data(), 512, hipMemcpyHostToDevice)) return 2;
  multiply<<<1, 32>>>(a, a, c);
  if (hipMemcpy(result.data(), c, 1024, hipMemcpyDeviceToHost)) return 2;
  return result != std::vector<float>(256, 16);
}
