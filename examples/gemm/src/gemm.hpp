#pragma once
#include <hip/hip_runtime.h>

// c = a * b for row-major n x n matrices in device memory; n is a multiple of 16.
hipError_t gemm(const _Float16* a, const _Float16* b, float* c, int n);
