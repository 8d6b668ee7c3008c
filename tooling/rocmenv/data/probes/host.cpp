// The HIP runtime from code that a plain C++ compiler builds.
#include "probe.h"

void compute(const float* a, const float*, float* out) {
  MUST(hipMemcpy(out, a, kCount * sizeof(float), hipMemcpyDeviceToDevice));
}
