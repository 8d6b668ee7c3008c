// In half precision, which hipBLASLt has kernels for on every arch that it supports.
#include "probe.h"

#include <hipblaslt/hipblaslt.h>

// Rewrites kCount values of one type in device memory as another.
template <class From, class To>
void convert(const void* from, void* to) {
  From before[kCount];
  To after[kCount];
  MUST(hipMemcpy(before, from, sizeof before, hipMemcpyDeviceToHost));
  for (int i = 0; i < kCount; ++i) after[i] = static_cast<To>(before[i]);
  MUST(hipMemcpy(to, after, sizeof after, hipMemcpyHostToDevice));
}

void compute(const float* a, const float* b, float* out) {
  const float* sources[] = {a, b, out};
  void* halves[3];
  for (int i = 0; i < 3; ++i) {
    MUST(hipMalloc(&halves[i], kCount * sizeof(_Float16)));
    convert<float, _Float16>(sources[i], halves[i]);
  }

  hipblasLtHandle_t handle;
  hipblasLtMatmulDesc_t product;
  hipblasLtMatrixLayout_t square;
  hipblasLtMatmulPreference_t preference;
  hipblasLtMatmulHeuristicResult_t choice;
  int choices = 0;
  MUST(hipblasLtCreate(&handle));
  MUST(hipblasLtMatmulDescCreate(&product, HIPBLAS_COMPUTE_32F, HIP_R_32F));
  MUST(hipblasLtMatrixLayoutCreate(&square, HIP_R_16F, kSide, kSide, kSide));
  MUST(hipblasLtMatmulPreferenceCreate(&preference));
  MUST(hipblasLtMatmulAlgoGetHeuristic(handle, product, square, square, square, square, preference, 1, &choice,
                                       &choices));
  MUST(choices == 0);

  const float one = 1, zero = 0;
  MUST(hipblasLtMatmul(handle, product, &one, halves[0], square, halves[1], square, &zero, halves[2], square,
                       halves[2], square, &choice.algo, nullptr, 0, nullptr));
  MUST(hipDeviceSynchronize());
  convert<_Float16, float>(halves[2], out);
}
