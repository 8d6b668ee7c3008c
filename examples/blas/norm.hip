// Fills a vector with a kernel of our own, and takes its length with hipBLAS.
#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>

#include <cmath>
#include <cstdio>

__global__ void fill(float* out, float value) { out[threadIdx.x] = value; }

int main() {
  int devices = 0;
  if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
    std::puts("no GPU: nothing was computed");
    return 77;
  }
  constexpr int count = 256;
  float* values = nullptr;
  float length = 0;
  hipblasHandle_t handle;
  if (hipMalloc(&values, count * sizeof(float)) != hipSuccess) return 1;
  fill<<<1, count>>>(values, 0.5f);
  if (hipblasCreate(&handle) != HIPBLAS_STATUS_SUCCESS) return 1;
  if (hipblasSnrm2(handle, count, values, 1, &length) != HIPBLAS_STATUS_SUCCESS) return 1;
  std::printf("length %g, expected 8\n", length);
  return std::fabs(length - 8) < 1e-4f ? 0 : 1;
}
