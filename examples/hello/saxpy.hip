#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main() {
  int devices = 0;
  hipError_t status = hipGetDeviceCount(&devices);
  if (status != hipSuccess) {
    std::printf("%s\n", hipGetErrorName(status));
    return 0;
  }
  float* data = nullptr;
  if (hipMallocManaged(&data, 2 * sizeof(float)) != hipSuccess) return 1;
  data[0] = 3, data[1] = 4;
  saxpy<<<1, 64>>>(2, data, data + 1, 1);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  std::printf("2 * 3 + 4 = %g\n", data[1]);
  return data[1] == 10 ? 0 : 1;
}
