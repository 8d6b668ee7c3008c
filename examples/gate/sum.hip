#include "sum.hpp"

__global__ void block_sum(const float* in, float* out) {
  __shared__ float of_wave[kBlock / 32];
  float sum = in[blockIdx.x * kBlock + threadIdx.x];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_down(sum, offset);
  if (threadIdx.x % warpSize == 0) of_wave[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    float total = 0;
    for (int wave = 0; wave < kBlock / warpSize; ++wave) total += of_wave[wave];
    out[blockIdx.x] = total;
  }
}
