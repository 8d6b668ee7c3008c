#pragma once
#include <cuda_runtime.h>

#include <cstdint>

template <typename T>
__global__ void scale_kernel(T* values, float factor, int64_t count) {
  int64_t at = int64_t(blockIdx.x) * BLOCK_SIZE + threadIdx.x;
  if (at < count) values[at] = T(float(values[at]) * factor);
}
