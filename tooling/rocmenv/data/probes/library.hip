// Any other component: its header compiles for the arch, and its library links.
#include <hip/hip_runtime.h>

#include PROBE_HEADER

__global__ void mark(int* out) { *out = 1; }

int main() {}
