#include "sum.hpp"

__global__ void block_sum(const float* in, float* out) {
  __shared__ float of_wave[kBlock / 32];
  float sum = in[blockIdx.x * kBlock + threadIdx.x];
  // Wrong on purpose: 16 is half a wave only where a wave has 32 lanes.
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down(sum, offset);
  if (threadIdx.x % warpSize == 0) of_wave[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    float total = 0;
    for (int wave = 0; wave < kBlock / warpSize; ++wave) total += of_wave[wave];
    out[blockIdx.x] = total;
  }
}
