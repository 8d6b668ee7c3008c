// The null GPU takes the place of the HIP runtime. It answers as one arch, runs no kernel, and notes each
// launch. A function of the runtime that is not defined in null_*.c gets a stub that calls `unanswered`.
#pragma once
#include "notes.h"

// As running/null_gpu.py writes it in the file "device". A Figures for each kernel follows it.
typedef struct {
  char name[64];
  uint32_t major, minor, wave_size, lds_bytes, waves_per_unit, is_integrated;
} Device;
// After a zero byte, the kernel's symbol, and another zero byte.
typedef struct { uint32_t most_threads, lds_bytes, vgprs, scratch_bytes, waves_per_unit; } Figures;

// They differ between the cards of one arch.
enum { COMPUTE_UNITS = 64, MOST_THREADS = 1024 };
#define MEMORY_BYTES ((size_t)16 << 30)

const Device* device(void);
Figures figures_of(const char* symbol);

// Notes a call that has no true answer here, and returns the error for it.
hipError_t unanswered(const char* call);
// Keeps an error for hipGetLastError, and returns it.
hipError_t failed(hipError_t error);
#define ANSWER(place, value) ((place) ? (*(place) = (value), hipSuccess) : failed(hipErrorInvalidValue))
#define SUCCEEDS(name) CALL(name, void) { return hipSuccess; }

// One lock for all tables. It is never held while the program's own code runs.
void lock(void);
void unlock(void);

// Work for a stream: done at once, or kept in the graph that is being captured.
typedef struct Graph Graph;
typedef struct {
  hipGraphNodeType type;
  bool is_off;
  struct {
    hipKernelNodeParams values;
    uint64_t site;
  } launch;
  struct {
    char *to, *from;
    size_t to_pitch, from_pitch, width, rows;
    uint32_t value, value_bytes;
  } memory;
  hipHostNodeParams host;
  Graph* child;
} Work;

hipError_t submit(Work work, hipStream_t stream);
void change_memory(const Work* work);
void note_launch(const Work* work);
Work launch_of(hipKernelNodeParams values, const void* caller);
Work copy_of(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows);
Work fill_of(void* to, size_t pitch, uint32_t value, uint32_t value_bytes, size_t width, size_t rows);
void* allocate(size_t size, hipMemoryType type);
