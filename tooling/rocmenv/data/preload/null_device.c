// What the null GPU says of itself, and its errors.
#include "null.h"

#include <hip/hip_version.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

static const char* description;
static size_t description_size;
static _Thread_local hipError_t last_error;
static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;

void lock(void) { pthread_mutex_lock(&tables); }
void unlock(void) { pthread_mutex_unlock(&tables); }
__attribute__((constructor)) static void survive_forks(void) { pthread_atfork(lock, unlock, unlock); }

static void read_description(void) {
  char path[PATH_MAX + 8];
  snprintf(path, sizeof path, "%s/device", notes_folder() ?: "");
  if ((description = map_file(path, &description_size))) return;
  fputs("rocmenv's null GPU was loaded without ROCMENV_NOTES\n", stderr);
  abort();
}

const Device* device(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_description);
  note_start();
  return (const Device*)description;
}

Figures figures_of(const char* symbol) {
  // No verdict rests on the answer for a kernel that was not built.
  Figures figures = {MOST_THREADS, 0, 0, 0, device()->waves_per_unit};
  size_t length = strcspn(symbol, ".");
  char* sought = calloc(length + 2, 1);
  memcpy(sought + 1, symbol, length);
  const char* found = memmem(description + sizeof(Device), description_size - sizeof(Device), sought, length + 2);
  if (found) memcpy(&figures, found + length + 2, sizeof figures);
  free(sought);
  return figures;
}

hipError_t failed(hipError_t error) { return last_error = error; }

hipError_t unanswered(const char* call) {
  uint64_t key = 'u';
  for (const char* at = call; *at; ++at) key = KEY(key, *at);
  uint32_t slot = first(key);
  if (slot) note(slot, "unanswered" F "%s%s", call, places_of(NULL, true).text);
  return failed(hipErrorNotSupported);
}

CALL(hipPeekAtLastError, void) { return last_error; }
CALL(hipGetLastError, void) {
  hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}
CALL(hipExtGetLastError, void) { return our_hipGetLastError(); }

CALL_OF(const char*, hipGetErrorName, hipError_t error) {
#define NAMED(name) case name: return #name;
  switch (error) {
    NAMED(hipSuccess) NAMED(hipErrorInvalidValue) NAMED(hipErrorOutOfMemory) NAMED(hipErrorInvalidDevice)
    NAMED(hipErrorInvalidSymbol) NAMED(hipErrorFileNotFound) NAMED(hipErrorNotSupported)
    NAMED(hipErrorInvalidDeviceFunction) NAMED(hipErrorInvalidImage)
    default: return "hipErrorUnknown";
  }
}
CALL_OF(const char*, hipGetErrorString, hipError_t error) {
  return error ? our_hipGetErrorName(error) : "no error";
}
CALL(hipDrvGetErrorName, hipError_t error, const char** text) { return ANSWER(text, our_hipGetErrorName(error)); }
CALL(hipDrvGetErrorString, hipError_t error, const char** text) {
  return ANSWER(text, our_hipGetErrorString(error));
}

static hipDeviceProp_t properties(void) {
  const Device* arch = device();
  hipDeviceProp_t all = {
      .name = "rocmenv null GPU",
      .major = arch->major,
      .minor = arch->minor,
      .warpSize = arch->wave_size,
      .integrated = arch->is_integrated,
      .totalGlobalMem = MEMORY_BYTES,
      .totalConstMem = INT_MAX,
      .memPitch = INT_MAX,
      .sharedMemPerBlock = arch->lds_bytes,
      .sharedMemPerBlockOptin = arch->lds_bytes,
      .sharedMemPerMultiprocessor = arch->lds_bytes,
      .maxSharedMemoryPerMultiProcessor = arch->lds_bytes,
      .regsPerBlock = 65536,
      .regsPerMultiprocessor = 65536,
      .maxThreadsPerBlock = MOST_THREADS,
      .maxThreadsDim = {MOST_THREADS, MOST_THREADS, MOST_THREADS},
      .maxGridSize = {INT_MAX, 65536, 65536},
      .multiProcessorCount = COMPUTE_UNITS,
      .maxThreadsPerMultiProcessor = arch->waves_per_unit * arch->wave_size,
      .maxBlocksPerMultiProcessor = arch->waves_per_unit * arch->wave_size / MOST_THREADS,
      .clockRate = 2000000,
      .clockInstructionRate = 1000000,
      .memoryClockRate = 1000000,
      .memoryBusWidth = 256,
      .l2CacheSize = 4 << 20,
      .textureAlignment = 256,
      .texturePitchAlignment = 256,
      .asyncEngineCount = 2,
      .canMapHostMemory = 1,
      .concurrentKernels = 1,
      .concurrentManagedAccess = 1,
      .cooperativeLaunch = 1,
      .cooperativeMultiDeviceLaunch = 1,
      .hostRegisterSupported = 1,
      .managedMemory = 1,
      .memoryPoolsSupported = 1,
      .streamPrioritiesSupported = 1,
      .unifiedAddressing = 1,
      .arch = {.hasGlobalInt32Atomics = 1, .hasGlobalFloatAtomicExch = 1, .hasSharedInt32Atomics = 1,
               .hasSharedFloatAtomicExch = 1, .hasFloatAtomicAdd = 1, .hasGlobalInt64Atomics = 1,
               .hasSharedInt64Atomics = 1, .hasDoubles = 1, .hasWarpVote = 1, .hasWarpBallot = 1,
               .hasWarpShuffle = 1, .hasThreadFenceSystem = 1, .has3dGrid = 1},
  };
  memcpy(all.gcnArchName, arch->name, sizeof arch->name);
  return all;
}

#define FOR_THE_DEVICE(index, answer) ((index) == 0 ? (answer) : failed(hipErrorInvalidDevice))

CALL(hipGetDeviceProperties, hipDeviceProp_t* all, int index) {
  return FOR_THE_DEVICE(index, ANSWER(all, properties()));
}

CALL(hipDeviceGetAttribute, int* value, hipDeviceAttribute_t which, int index) {
#define IS(name, answer) case hipDeviceAttribute##name: return FOR_THE_DEVICE(index, ANSWER(value, answer));
  hipDeviceProp_t all = properties();
  switch (which) {
    IS(AsyncEngineCount, all.asyncEngineCount)
    IS(CanMapHostMemory, 1)
    IS(CanUseHostPointerForRegisteredMem, 1)
    IS(ClockInstructionRate, all.clockInstructionRate)
    IS(ClockRate, all.clockRate)
    IS(ComputeCapabilityMajor, all.major)
    IS(ComputeCapabilityMinor, all.minor)
    IS(ComputeMode, 0)
    IS(ConcurrentKernels, 1)
    IS(ConcurrentManagedAccess, 1)
    IS(CooperativeLaunch, 1)
    IS(CooperativeMultiDeviceLaunch, 1)
    IS(EccEnabled, 0)
    IS(HostRegisterSupported, 1)
    IS(Integrated, all.integrated)
    IS(IsMultiGpuBoard, 0)
    IS(KernelExecTimeout, 0)
    IS(L2CacheSize, all.l2CacheSize)
    IS(ManagedMemory, 1)
    IS(MaxBlockDimX, MOST_THREADS)
    IS(MaxBlockDimY, MOST_THREADS)
    IS(MaxBlockDimZ, MOST_THREADS)
    IS(MaxBlocksPerMultiProcessor, all.maxBlocksPerMultiProcessor)
    IS(MaxGridDimX, all.maxGridSize[0])
    IS(MaxGridDimY, all.maxGridSize[1])
    IS(MaxGridDimZ, all.maxGridSize[2])
    IS(MaxPitch, all.memPitch)
    IS(MaxRegistersPerBlock, all.regsPerBlock)
    IS(MaxRegistersPerMultiprocessor, all.regsPerMultiprocessor)
    IS(MaxSharedMemoryPerBlock, all.sharedMemPerBlock)
    IS(MaxSharedMemoryPerMultiprocessor, all.sharedMemPerBlock)
    IS(MaxThreadsPerBlock, MOST_THREADS)
    IS(MaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor)
    IS(MemoryBusWidth, all.memoryBusWidth)
    IS(MemoryClockRate, all.memoryClockRate)
    IS(MemoryPoolsSupported, 1)
    IS(MultiprocessorCount, COMPUTE_UNITS)
    IS(PageableMemoryAccess, 0)
    IS(PciBusId, 0)
    IS(PciDeviceId, 0)
    IS(PhysicalMultiProcessorCount, COMPUTE_UNITS)
    IS(SharedMemPerBlockOptin, all.sharedMemPerBlock)
    IS(SharedMemPerMultiprocessor, all.sharedMemPerBlock)
    IS(StreamPrioritiesSupported, 1)
    IS(TextureAlignment, all.textureAlignment)
    IS(TexturePitchAlignment, all.texturePitchAlignment)
    IS(TotalConstantMemory, all.totalConstMem)
    IS(UnifiedAddressing, 1)
    IS(VirtualMemoryManagementSupported, 1)
    IS(WallClockRate, 100000)
    IS(WarpSize, all.warpSize)
    default: break;
  }
  char call[64];
  snprintf(call, sizeof call, "hipDeviceGetAttribute for the attribute %d", which);
  return unanswered(call);
}

CALL(hipGetDeviceCount, int* count) { return device(), ANSWER(count, 1); }
CALL(hipGetDevice, int* index) { return ANSWER(index, 0); }
CALL(hipSetDevice, int index) { return FOR_THE_DEVICE(index, hipSuccess); }
CALL(hipChooseDevice, int* index) { return ANSWER(index, 0); }
CALL(hipDeviceGet, int* handle, int index) { return FOR_THE_DEVICE(index, ANSWER(handle, 0)); }
CALL(hipDeviceGetName, char* name, int size) { return snprintf(name, size, "%s", properties().name), hipSuccess; }
CALL(hipDeviceGetPCIBusId, char* name, int size) { return snprintf(name, size, "0000:00:00.0"), hipSuccess; }
CALL(hipDeviceGetUuid, hipUUID* id) { return ANSWER(id, properties().uuid); }
CALL(hipDeviceTotalMem, size_t* bytes) { return ANSWER(bytes, MEMORY_BYTES); }
CALL(hipDeviceComputeCapability, int* major, int* minor) {
  return *major = device()->major, ANSWER(minor, device()->minor);
}
CALL(hipDeviceCanAccessPeer, int* can) { return ANSWER(can, 0); }
CALL(hipGetDeviceFlags, unsigned* flags) { return ANSWER(flags, 0); }
CALL(hipDriverGetVersion, int* version) { return ANSWER(version, HIP_VERSION); }
CALL(hipRuntimeGetVersion, int* version) { return ANSWER(version, HIP_VERSION); }

static int context;
CALL(hipCtxCreate, void** made) { return ANSWER(made, &context); }
CALL(hipCtxGetCurrent, void** current) { return ANSWER(current, &context); }
CALL(hipCtxGetDevice, int* index) { return ANSWER(index, 0); }
CALL(hipDevicePrimaryCtxRetain, void** primary) { return ANSWER(primary, &context); }

SUCCEEDS(hipInit)
SUCCEEDS(hipCtxDestroy)
SUCCEEDS(hipCtxSetCurrent)
SUCCEEDS(hipCtxSynchronize)
SUCCEEDS(hipDevicePrimaryCtxRelease)
SUCCEEDS(hipDeviceReset)
SUCCEEDS(hipDeviceSetCacheConfig)
SUCCEEDS(hipDeviceSetLimit)
SUCCEEDS(hipDeviceSetSharedMemConfig)
SUCCEEDS(hipDeviceSynchronize)
SUCCEEDS(hipProfilerStart)
SUCCEEDS(hipProfilerStop)
SUCCEEDS(hipSetDeviceFlags)
