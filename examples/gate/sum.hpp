#pragma once
#include <hip/hip_runtime.h>

constexpr int kBlock = 256;

// out[b] is the sum of block b's kBlock inputs.
__global__ void block_sum(const float* in, float* out);
