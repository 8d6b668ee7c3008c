// The HIP runtime, and maths from the device libraries.
#include "probe.h"

__global__ void maths(const float* a, const float* b, float* out) {
  int i = threadIdx.x;
  out[i] = sinf(a[i]) + expf(b[i]) * sqrtf(a[i]);
}

void compute(const float* a, const float* b, float* out) { maths<<<1, kCount>>>(a, b, out); }
