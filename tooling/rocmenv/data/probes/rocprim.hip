#include "probe.h"

#include <rocprim/block/block_scan.hpp>

__global__ void running_sum(const float* a, float* out) {
  rocprim::block_scan<float, kCount>().inclusive_scan(a[threadIdx.x], out[threadIdx.x]);
}

void compute(const float* a, const float*, float* out) { running_sum<<<1, kCount>>>(a, out); }
