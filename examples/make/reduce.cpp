// Sums 256 numbers, first within each wave, whatever the wave's size.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void sum_indices(int* total) {
  int sum = threadIdx.x;
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

int main() {
  int devices = 0;
  if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
    std::puts("no GPU: nothing was computed");
    return 77;
  }
  int* on_gpu = nullptr;
  int total = 0;
  if (hipMalloc(&on_gpu, sizeof total) != hipSuccess) return 1;
  if (hipMemset(on_gpu, 0, sizeof total) != hipSuccess) return 1;
  sum_indices<<<1, 256>>>(on_gpu);
  if (hipMemcpy(&total, on_gpu, sizeof total, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  std::printf("sum %d, expected 32640\n", total);
  return total == 32640 ? 0 : 1;
}
