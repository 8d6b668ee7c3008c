// rocBLAS, which hipBLAS calls, and hipBLASLt. Their kernels are not the project's, so no product is computed.
// running/preload.py gives each function that computes a stub that succeeds.
#include "null.h"

typedef struct {
  hipStream_t stream;
  int pointer_mode, atomics_mode, math_mode;
} Handle;

// With room to spare, for a library that takes it for rocBLAS's own.
static int make(Handle** handle) { return *handle = calloc(1, 64 << 10), 0; }

CALL_OF(int, rocblas_create_handle, Handle** handle) { return make(handle); }
CALL_OF(int, rocblas_destroy_handle, Handle* handle) { return free(handle), 0; }

#define SETTING(name, type)                                                                 \
  CALL_OF(int, rocblas_set_##name, Handle* handle, type value) { return handle->name = value, 0; } \
  CALL_OF(int, rocblas_get_##name, Handle* handle, type* value) { return *value = handle->name, 0; }
SETTING(stream, hipStream_t)
SETTING(pointer_mode, int)
SETTING(atomics_mode, int)
SETTING(math_mode, int)

CALL_OF(int, rocblas_get_device_memory_size, Handle*, size_t* bytes) { return *bytes = 0, 0; }
CALL_OF(int, rocblas_stop_device_memory_size_query, Handle*, size_t* bytes) { return *bytes = 0, 0; }

CALL_OF(int, hipblasLtCreate, Handle** handle) { return make(handle); }
CALL_OF(int, hipblasLtDestroy, Handle* handle) { return free(handle), 0; }
CALL_OF(int, hipblasLtMatmul, void) { return 0; }
CALL_OF(int, hipblasLtMatrixTransform, void) { return 0; }

// How a hipblasLtMatmulHeuristicResult_t begins. The one algorithm needs no workspace.
typedef struct {
  char algorithm[24];
  size_t workspace_bytes;
  int status;
} Heuristic;
CALL_OF(int, hipblasLtMatmulAlgoGetHeuristic, Handle*, void*, void*, void*, void*, void*, void*, int,
        Heuristic* found, int* count) {
  return *found = (Heuristic){}, *count = 1, 0;
}
