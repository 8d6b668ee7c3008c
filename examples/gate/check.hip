// A numerical gate: block_sum against the same sums on the CPU. Its exit status is the verdict.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "sum.hpp"

constexpr int kBlocks = 8;

static void must(hipError_t status) {
  if (status == hipSuccess) return;
  std::printf("%s\n", hipGetErrorName(status));
  std::exit(1);
}

int main() {
  std::vector<float> in(kBlocks * kBlock), out(kBlocks);
  for (size_t i = 0; i < in.size(); ++i) in[i] = i % 13 + 1;

  float *device_in, *device_out;
  must(hipMalloc(&device_in, in.size() * sizeof(float)));
  must(hipMalloc(&device_out, out.size() * sizeof(float)));
  must(hipMemcpy(device_in, in.data(), in.size() * sizeof(float), hipMemcpyHostToDevice));
  // Poison: all ones is a NaN, so an output that the kernel does not write cannot pass.
  must(hipMemset(device_out, 0xff, out.size() * sizeof(float)));

  block_sum<<<kBlocks, kBlock>>>(device_in, device_out);
  must(hipGetLastError());
  must(hipMemcpy(out.data(), device_out, out.size() * sizeof(float), hipMemcpyDeviceToHost));

  int wrong = 0;
  for (int block = 0; block < kBlocks; ++block) {
    float expected = 0;
    for (int i = 0; i < kBlock; ++i) expected += in[block * kBlock + i];
    // Small whole numbers, so the sum is exact in any order.
    if (out[block] == expected) continue;
    std::printf("block %d is %g, not %g\n", block, out[block], expected);
    ++wrong;
  }
  std::printf("%d of %d sums are wrong\n", wrong, kBlocks);
  return wrong != 0;
}
