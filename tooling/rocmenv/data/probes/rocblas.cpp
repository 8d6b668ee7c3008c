#include "probe.h"

#include <rocblas/rocblas.h>

void compute(const float* a, const float* b, float* out) {
  const float one = 1, zero = 0;
  rocblas_handle handle;
  MUST(rocblas_create_handle(&handle));
  MUST(rocblas_sgemm(handle, rocblas_operation_none, rocblas_operation_none, kSide, kSide, kSide, &one, a, kSide,
                     b, kSide, &zero, out, kSide));
}
