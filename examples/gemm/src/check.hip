// The numerical gate that `rocmenv smoke --run` runs: gemm against a product on the CPU.
#include <cmath>
#include <cstdio>

#include "gemm.hpp"

constexpr int n = 64;

struct Matrices {
  _Float16 a[n * n], b[n * n];
  float c[n * n];
};

static bool failed(hipError_t status) {
  if (status != hipSuccess) std::printf("%s\n", hipGetErrorName(status));
  return status != hipSuccess;
}

int main() {
  static Matrices host;
  for (int i = 0; i < n * n; ++i) host.a[i] = i % 7 - 3, host.b[i] = i % 5 - 2, host.c[i] = NAN;

  Matrices* device = nullptr;
  if (failed(hipInit(0)) || failed(hipMalloc(&device, sizeof host)) ||
      failed(hipMemcpy(device, &host, sizeof host, hipMemcpyHostToDevice)) ||
      failed(gemm(device->a, device->b, device->c, n)) ||
      failed(hipMemcpy(&host, device, sizeof host, hipMemcpyDeviceToHost)))
    return 1;

  int wrong = 0;
  for (int i = 0; i < n * n; ++i) {
    float expected = 0;
    for (int k = 0; k < n; ++k) expected += float(host.a[i / n * n + k]) * float(host.b[k * n + i % n]);
    wrong += host.c[i] != expected;  // Small whole numbers, so the sum is exact.
  }
  std::printf("%d of %d wrong\n", wrong, n * n);
  return wrong != 0;
}
