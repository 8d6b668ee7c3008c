// The host's C++ library in device code. At -O0, GCC 15's std::array calls a host-only assertion.
#include <hip/hip_runtime.h>

#include <array>
#include <cmath>

__global__ void host_stdlib(float* out, unsigned index) {
  std::array<float, 4> values{out[0], out[1], out[2], out[3]};
  out[0] = std::sqrt(values[index % values.size()]);
}
