#include "probe.h"

#include <hipblas/hipblas.h>

void compute(const float* a, const float* b, float* out) {
  const float one = 1, zero = 0;
  hipblasHandle_t handle;
  MUST(hipblasCreate(&handle));
  MUST(hipblasSgemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, kSide, kSide, kSide, &one, a, kSide, b, kSide, &zero,
                    out, kSide));
}
