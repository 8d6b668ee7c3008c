"""GPUs that are only a preloaded library, for real programs to find through real runners."""

import shlex

# It lists PRETEND_GPUS, obeys HIP_VISIBLE_DEVICES, and runs two kernels on the CPU: the hip probe's, and
# the `copy` of the sanitizer's control.
RUNTIME = r"""
#include <hip/hip_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <map>
#include <sstream>
#include <vector>

static std::vector<std::string> list(const char* name) {
  std::vector<std::string> words;
  std::stringstream text(getenv(name) ?: "");
  for (std::string word; std::getline(text, word, ',');) words.push_back(word);
  return words;
}
static std::vector<int> visible() {
  std::vector<int> numbers;
  int count = list("PRETEND_GPUS").size();
  for (auto& word : list("HIP_VISIBLE_DEVICES")) if (stoi(word) < count) numbers.push_back(stoi(word));
  for (int i = 0; !getenv("HIP_VISIBLE_DEVICES") && i < count; ++i) numbers.push_back(i);
  return numbers;
}
static bool fault(const std::string& name) { return name == (getenv("PRETEND_FAULT") ?: ""); }

hipError_t hipGetDeviceCount(int* count) {
  if (fault("crash")) abort();
  if (fault("hang")) pause();
  *count = visible().size();
  return *count ? hipSuccess : hipErrorNoDevice;
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t* out, int device) {
  strcpy(out->gcnArchName, list("PRETEND_GPUS")[visible()[device]].c_str());
  return hipSuccess;
}
hipError_t hipSetDevice(int) { return visible().size() == 1 ? hipSuccess : hipErrorInvalidDevice; }
hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipDeviceSynchronize() { return hipSuccess; }
hipError_t hipMalloc(void** at, size_t size) { return *at = malloc(size), hipSuccess; }
hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind) {
  return memcpy(to, from, size), hipSuccess;
}
hipError_t __hipPushCallConfiguration(dim3, dim3, size_t, hipStream_t) { return hipSuccess; }
hipError_t __hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*) { return hipSuccess; }
hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }
hipError_t hipStreamIsCapturing(hipStream_t, hipStreamCaptureStatus*) { return hipSuccess; }
static std::map<const void*, std::string> names;
extern "C" void __hipRegisterFunction(void*, const void* kernel, char*, const char* name) {
  names[kernel] = name;
}
const char* hipKernelNameRefByPtr(const void* kernel, hipStream_t) { return names[kernel].c_str(); }
hipError_t hipLaunchKernel(const void* kernel, dim3, dim3, void** arguments, size_t, hipStream_t) {
  if (names[kernel].find("copy") != std::string::npos) {
    float *in = *(float**)arguments[0] + *(int*)arguments[2], *out = *(float**)arguments[1];
    for (int i = 0; i < 256; ++i) out[i] = in[i];
  }
  if (names[kernel].find("copy") != std::string::npos || names[kernel].find("mirror") != std::string::npos)
    return hipSuccess;
  if (fault("idle-" + std::to_string(visible()[0]))) return hipSuccess;
  float *a = *(float**)arguments[0], *b = *(float**)arguments[1], *out = *(float**)arguments[2];
  for (int i = 0; i < 256; ++i) out[i] = sinf(a[i]) + expf(b[i]) * sqrtf(a[i]);
  return hipSuccess;
}
"""


def build(shell, library):
    shell.write("pretend.cpp", RUNTIME)
    shell.run("g++", "-D__HIP_PLATFORM_AMD__", "-shared", "-fPIC", "pretend.cpp", "-o", library).succeeded()
    return library


def variables(library, gpus, fault=""):
    return {"LD_PRELOAD": str(library), "PRETEND_GPUS": gpus, "PRETEND_FAULT": fault}


def prefix(library, gpus, fault=""):
    """A command that gives its arguments these GPUs."""
    return shlex.join(
        ["env", *(f"{name}={value}" for name, value in variables(library, gpus, fault).items())]
    )


def script(project, name, body):
    path = project.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
