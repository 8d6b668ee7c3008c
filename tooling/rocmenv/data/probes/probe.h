// What every probe program shares.
//   probe --start   loads its libraries and exits, without touching the driver
//   probe           lists the GPUs, for building/running/devices.py
//   probe INDEX     computes on that GPU and prints "values ...", for building/probes/reference.py
#pragma once
#include <hip/hip_runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call)                                           \
  if (int status = static_cast<int>(call)) {                 \
    fprintf(stderr, "%s failed with %d\n", #call, status);   \
    exit(1);                                                 \
  }

constexpr int kSide = 16, kCount = kSide * kSide;

// Defined by each probe. All three hold kCount floats on the device.
void compute(const float* a, const float* b, float* out);

inline float* upload(const float* values) {
  float* copy = nullptr;
  MUST(hipMalloc(reinterpret_cast<void**>(&copy), kCount * sizeof(float)));
  MUST(hipMemcpy(copy, values, kCount * sizeof(float), hipMemcpyHostToDevice));
  return copy;
}

inline void list_devices() {
  int devices = 0;
  hipError_t found = hipGetDeviceCount(&devices);
  if (found != hipSuccess) printf("no-device %s\n", hipGetErrorName(found));
  for (int i = 0; found == hipSuccess && i < devices; ++i) {
    hipDeviceProp_t properties;
    MUST(hipGetDeviceProperties(&properties, i));
    printf("device %d %s\n", i, properties.gcnArchName);
  }
  // Behind a runner, these are not the caller's.
  const char* names[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "LD_PRELOAD"};
  for (const char* name : names) {
    if (const char* value = getenv(name)) printf("variable %s=%s\n", name, value);
  }
  printf("end-of-devices\n");
}

int main(int argc, char** argv) {
  if (argc < 2) return list_devices(), 0;
  if (strcmp(argv[1], "--start") == 0) return 0;
  MUST(hipSetDevice(atoi(argv[1])));

  // Small multiples of 1/4, which half precision holds exactly.
  float a[kCount], b[kCount], out[kCount];
  for (int i = 0; i < kCount; ++i) a[i] = (i % 7 + 1) / 4.0f, b[i] = (i % 5 + 1) / 4.0f;
  // Poison: all ones is a NaN, so a kernel that writes nothing cannot pass.
  memset(out, 0xff, sizeof out);
  float* result = upload(out);

  compute(upload(a), upload(b), result);
  MUST(hipGetLastError());
  MUST(hipDeviceSynchronize());
  MUST(hipMemcpy(out, result, sizeof out, hipMemcpyDeviceToHost));
  printf("values");
  for (float value : out) printf(" %.9g", value);
  printf("\n");
}
