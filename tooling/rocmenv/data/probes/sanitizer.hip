// The controls of the sanitizer: `probe CHECK faulty` has the fault that CHECK is for, and `probe CHECK sound`
// is its twin.
#include <hip/hip_runtime.h>
#include <string.h>

constexpr int kThreads = 256;

__global__ void copy(const float* in, float* out, int shift) { out[threadIdx.x] = in[threadIdx.x + shift]; }

template <bool kWaits>
__global__ void mirror(const float* in, float* out) {
  __shared__ float values[kThreads];
  values[threadIdx.x] = in[threadIdx.x];
  if (kWaits) __syncthreads();
  out[threadIdx.x] = values[kThreads - 1 - threadIdx.x];
}

int main(int argc, char** argv) {
  if (argc < 3) return 0;
  bool is_faulty = strcmp(argv[2], "faulty") == 0;
  float *in, *out;
  if (hipMalloc(&in, kThreads * sizeof *in) || hipMalloc(&out, kThreads * sizeof *out)) return 1;
  if (strcmp(argv[1], "memory") == 0) copy<<<1, kThreads>>>(in, out, is_faulty);
  else if (is_faulty) mirror<false><<<1, kThreads>>>(in, out);
  else mirror<true><<<1, kThreads>>>(in, out);
  return hipGetLastError() || hipDeviceSynchronize();
}
