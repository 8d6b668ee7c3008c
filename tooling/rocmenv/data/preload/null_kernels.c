// The kernels and variables that a program registers or loads, and its launches.
#include "null.h"

#include <elf.h>
#include <search.h>

#define CALLER __builtin_return_address(0)
enum { MOST_NESTED = 16 };

// A kernel or a variable. For a kernel of a module, `handle` is the record's own address.
typedef struct {
  const void* handle;
  const char* symbol;
  const void* registered_by;
  uint64_t module;
  void* storage;
  size_t size;
  Figures figures;
  uint64_t refused_site;
} Entry;

static void* entries;

static int by_handle(const void* one, const void* other) {
  const Entry *a = one, *b = other;
  return (a->handle > b->handle) - (a->handle < b->handle);
}

static Entry* add(Entry entry) {
  Entry* kept = memcpy(malloc(sizeof entry), &entry, sizeof entry);
  kept->handle = entry.handle ?: kept;
  lock();
  // After a dlclose, another library may have the address.
  *(Entry**)tsearch(kept, &entries, by_handle) = kept;
  unlock();
  return kept;
}

static Entry* find(const void* handle) {
  lock();
  Entry **found = tfind(&(Entry){handle}, &entries, by_handle), *entry = found ? *found : NULL;
  unlock();
  return entry;
}

CALL_OF(void*, __hipRegisterFatBinary, void* code) { return note_start(), code; }
CALL_OF(void, __hipRegisterFunction, void*, const void* handle, char*, const char* symbol) {
  add((Entry){handle, symbol, CALLER});
}
CALL_OF(void, __hipRegisterVar, void*, void* handle, char*, char* symbol, int, size_t size) {
  add((Entry){handle, symbol, .size = size});
}
CALL_OF(void, __hipRegisterManagedVar, void*, void** pointer, void* initial, const char* symbol, size_t size) {
  *pointer = memcpy(allocate(size, hipMemoryTypeManaged), initial, size);
  add((Entry){*pointer, symbol, .storage = *pointer, .size = size});
}
SUCCEEDS(__hipRegisterSurface)
SUCCEEDS(__hipRegisterTexture)
SUCCEEDS(__hipUnregisterFatBinary)

// A variable starts as zeros, whatever its initializer: that is in the GPU code.
CALL(hipGetSymbolAddress, void** address, const void* handle) {
  Entry* variable = find(handle);
  if (!variable || !variable->size) return failed(hipErrorInvalidSymbol);
  if (!variable->storage) {
    void *none = NULL, *made = allocate(variable->size, hipMemoryTypeDevice);
    __atomic_compare_exchange_n(&variable->storage, &none, made, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  }
  return ANSWER(address, variable->storage);
}
CALL(hipGetSymbolSize, size_t* size, const void* handle) {
  return find(handle) ? ANSWER(size, find(handle)->size) : failed(hipErrorInvalidSymbol);
}
static hipError_t part_of(const void* handle, size_t size, size_t offset, char** part) {
  hipError_t error = our_hipGetSymbolAddress((void**)part, handle);
  if (error) return error;
  *part += offset;
  return offset + size > find(handle)->size ? failed(hipErrorInvalidValue) : hipSuccess;
}
CALL(hipMemcpyToSymbolAsync, void* handle, void* from, size_t size, size_t offset, int, hipStream_t on) {
  char* to;
  return part_of(handle, size, offset, &to) ?: submit(copy_of(to, 0, from, 0, size, 1), on);
}
CALL(hipMemcpyFromSymbolAsync, void* to, void* handle, size_t size, size_t offset, int, hipStream_t on) {
  char* from;
  return part_of(handle, size, offset, &from) ?: submit(copy_of(to, 0, from, 0, size, 1), on);
}
CALL(hipMemcpyToSymbol, void* handle, void* from, size_t size, size_t offset) {
  return our_hipMemcpyToSymbolAsync(handle, from, size, offset, 0, NULL);
}
CALL(hipMemcpyFromSymbol, void* to, void* handle, size_t size, size_t offset) {
  return our_hipMemcpyFromSymbolAsync(to, handle, size, offset, 0, NULL);
}

static uint64_t number_at(const char* place, size_t bytes) {
  uint64_t number = 0;
  return memcpy(&number, place, bytes), number;
}

// The size of a code object or a bundle, which the program does not say. 0 for anything else.
static size_t size_of_code(const char* code) {
  size_t end = 0;
  if (strncmp(code, ELFMAG, SELFMAG) == 0) {
    Elf64_Ehdr head;
    memcpy(&head, code, sizeof head);
    end = head.e_shoff + head.e_shnum * sizeof(Elf64_Shdr);
    for (int i = 0; i < head.e_shnum; ++i) {
      Elf64_Shdr part;
      memcpy(&part, code + head.e_shoff + i * sizeof part, sizeof part);
      if (part.sh_type != SHT_NOBITS && part.sh_offset + part.sh_size > end) end = part.sh_offset + part.sh_size;
    }
  } else if (strncmp(code, "__CLANG_OFFLOAD_BUNDLE__", 24) == 0) {
    const char* entry = code + 32;
    for (uint64_t left = number_at(code + 24, 8); left--; entry += 24 + number_at(entry + 16, 8)) {
      size_t its_end = number_at(entry, 8) + number_at(entry + 8, 8);
      end = its_end > end ? its_end : end;
    }
  } else if (strncmp(code, "CCOB", 4) == 0 && number_at(code + 4, 2) >= 2) {
    end = number_at(code + 8, number_at(code + 4, 2) == 2 ? 4 : 8);
  }
  return end;
}

static hipError_t load(uint64_t* module, const char* code, size_t size) {
  note(first(KEY('m')), "module");
  if (!code) return failed(hipErrorFileNotFound);
  uint64_t number = size ? keep_code(code, size) : 0;
  return number ? ANSWER(module, number) : unanswered("the loading of a module that it cannot keep or read");
}
CALL(hipModuleLoadData, uint64_t* module, const char* code) { return load(module, code, size_of_code(code)); }
CALL(hipModuleLoadDataEx, uint64_t* module, const char* code) { return load(module, code, size_of_code(code)); }
CALL(hipModuleLoad, uint64_t* module, const char* path) {
  size_t size = 0;
  const char* code = map_file(path, &size);
  return load(module, code, size);
}
CALL(hipModuleGetFunction, Entry** kernel, uint64_t module, const char* symbol) {
  return ANSWER(kernel, add((Entry){.symbol = strdup(symbol), .module = module}));
}
CALL(hipGetFuncBySymbol, const void** kernel, const void* handle) { return ANSWER(kernel, handle); }
SUCCEEDS(hipModuleUnload)

Work launch_of(hipKernelNodeParams values, const void* caller) {
  note_start();
  Entry* kernel = find(values.func);
  if (!kernel) return unanswered("a launch of a function that is no registered kernel"), (Work){.is_off = true};
  dim3 block = values.blockDim;
  uint64_t id = KEY('k', (uintptr_t)kernel, (uintptr_t)kernel->symbol, kernel->module);
  uint64_t site = KEY(id, (uintptr_t)caller, block.x, block.y, block.z, values.sharedMemBytes);
  uint32_t slot;
  if ((slot = first(id)))
    note(slot, "kernel" F "%" PRIu64 F "%s" F "%" PRIu64 "%s", id, kernel->symbol, kernel->module,
         places_of(kernel->registered_by, false).text);
  if ((slot = first(site)))
    note(slot, "site" F "%" PRIu64 F "%" PRIu64 F "%u %u %u" F "%u%s", site, id, block.x, block.y, block.z,
         values.sharedMemBytes, places_of(caller, true).text);
  uint64_t refused = __atomic_exchange_n(&kernel->refused_site, 0, __ATOMIC_SEQ_CST);
  if (refused && refused != site) note(first(KEY('w', refused)), "went on" F "%" PRIu64, refused);
  return (Work){hipGraphNodeTypeKernel, .launch = {values, site}};
}

void note_launch(const Work* work) {
  dim3 grid = work->launch.values.gridDim;
  uint64_t site = work->launch.site;
  // With little room left, the grids of one site are counted together.
  if (notes_are_crowded()) note(first(KEY('g', site)), "launch" F "%" PRIu64 F, site);
  else note(first(KEY(site, grid.x, grid.y, grid.z)), "launch" F "%" PRIu64 F "%u %u %u", site, grid.x, grid.y, grid.z);
}

// It succeeds whatever its sizes, so that the program goes on to its other launches.
static hipError_t launch(const void* kernel, dim3 grid, dim3 block, size_t lds, hipStream_t on, void* caller) {
  hipKernelNodeParams values = {.func = (void*)kernel, .gridDim = grid, .blockDim = block,
                                .sharedMemBytes = lds < UINT32_MAX ? lds : UINT32_MAX};
  return submit(launch_of(values, caller), on);
}

// The arguments of a <<<>>> may make launches of their own.
typedef struct {
  dim3 grid, block;
  size_t lds;
  hipStream_t stream;
  void* caller;
} Configuration;
static _Thread_local Configuration pushed[MOST_NESTED];
static _Thread_local unsigned depth;
static _Thread_local void* popped_caller;

CALL(__hipPushCallConfiguration, dim3 grid, dim3 block, size_t lds, hipStream_t stream) {
  pushed[depth++ % MOST_NESTED] = (Configuration){grid, block, lds, stream, CALLER};
  return hipSuccess;
}
CALL(__hipPopCallConfiguration, dim3* grid, dim3* block, size_t* lds, hipStream_t* stream) {
  Configuration top = pushed[--depth % MOST_NESTED];
  *grid = top.grid, *block = top.block, *lds = top.lds, *stream = top.stream, popped_caller = top.caller;
  return hipSuccess;
}
CALL(hipLaunchKernel, void* kernel, dim3 grid, dim3 block, void**, size_t lds, hipStream_t on) {
  void* caller = popped_caller ?: CALLER;
  popped_caller = NULL;
  return launch(kernel, grid, block, lds, on, caller);
}
CALL(hipExtLaunchKernel, void* kernel, dim3 grid, dim3 block, void**, size_t lds, hipStream_t on) {
  return launch(kernel, grid, block, lds, on, CALLER);
}
CALL(hipLaunchCooperativeKernel, void* kernel, dim3 grid, dim3 block, void**, unsigned lds, hipStream_t on) {
  return launch(kernel, grid, block, lds, on, CALLER);
}
CALL(hipLaunchCooperativeKernelMultiDevice, hipLaunchParams* each, int count) {
  if (count != 1) return failed(hipErrorInvalidValue);
  return launch(each->func, each->gridDim, each->blockDim, each->sharedMem, each->stream, CALLER);
}
// How the configurations of the two begin. Releases before 7.0 have neither.
typedef struct {
  dim3 grid, block;
  size_t lds;
  hipStream_t stream;
} Extensible;
CALL(hipLaunchKernelExC, const Extensible* c, void* kernel) {
  return launch(kernel, c->grid, c->block, c->lds, c->stream, CALLER);
}
CALL(hipDrvLaunchKernelEx, const Extensible* c, void* kernel) {
  return launch(kernel, c->grid, c->block, (unsigned)c->lds, c->stream, CALLER);
}

#define SIZES unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz
CALL(hipModuleLaunchKernel, void* kernel, SIZES, unsigned lds, hipStream_t on) {
  return launch(kernel, (dim3){gx, gy, gz}, (dim3){bx, by, bz}, lds, on, CALLER);
}
CALL(hipModuleLaunchCooperativeKernel, void* kernel, SIZES, unsigned lds, hipStream_t on) {
  return launch(kernel, (dim3){gx, gy, gz}, (dim3){bx, by, bz}, lds, on, CALLER);
}
static unsigned blocks_for(unsigned threads, unsigned each) { return each ? (threads + (each - 1ull)) / each : 0; }
// Its grid is in threads.
CALL(hipExtModuleLaunchKernel, void* kernel, SIZES, size_t lds, hipStream_t on) {
  dim3 grid = {blocks_for(gx, bx), blocks_for(gy, by), blocks_for(gz, bz)};
  return launch(kernel, grid, (dim3){bx, by, bz}, lds, on, CALLER);
}

static hipError_t look_up(const void* handle, const char* call, Figures* figures) {
  Entry* kernel = find(handle);
  if (!kernel) return failed(hipErrorInvalidDeviceFunction);
  if (kernel->module) return unanswered(call);
  if (!kernel->figures.most_threads) {
    Figures found = figures_of(kernel->symbol);
    lock(), kernel->figures = found, unlock();
  }
  lock(), *figures = kernel->figures, unlock();
  return hipSuccess;
}

CALL(hipFuncGetAttributes, hipFuncAttributes* all, const void* kernel) {
  Figures f;
  return look_up(kernel, "hipFuncGetAttributes for a module", &f) ?: ANSWER(all, ((hipFuncAttributes){
      .binaryVersion = device()->major * 10 + device()->minor,
      .localSizeBytes = f.scratch_bytes,
      .maxDynamicSharedSizeBytes = device()->lds_bytes - f.lds_bytes,
      .maxThreadsPerBlock = f.most_threads,
      .numRegs = f.vgprs,
      .sharedSizeBytes = f.lds_bytes,
  }));
}

static int blocks_in_a_unit(Figures f, int threads, size_t dynamic_lds) {
  size_t lds = f.lds_bytes + dynamic_lds;
  int by_waves = f.waves_per_unit / (blocks_for(threads, device()->wave_size) ?: 1) ?: 1;
  int by_lds = lds ? device()->lds_bytes / lds : by_waves;
  return threads > MOST_THREADS ? 0 : by_lds < by_waves ? by_lds : by_waves;
}
CALL(hipOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, void* kernel, int threads, size_t lds) {
  Figures f;
  return look_up(kernel, "an occupancy query for a module", &f) ?: ANSWER(blocks, blocks_in_a_unit(f, threads, lds));
}
CALL(hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, void* kernel, int threads, size_t lds) {
  return our_hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, lds);
}
CALL(hipOccupancyMaxPotentialBlockSize, int* grid, int* threads, void* kernel, size_t lds, int most) {
  Figures f;
  hipError_t error = look_up(kernel, "an occupancy query for a module", &f);
  if (error) return error;
  *threads = most > 0 && most < (int)f.most_threads ? most : (int)f.most_threads;
  return ANSWER(grid, COMPUTE_UNITS * blocks_in_a_unit(f, *threads, lds));
}

// A program that is refused its LDS may make do with less. If it does not, the request counts as its launch.
CALL(hipFuncSetAttribute, void* kernel, hipFuncAttribute which, int value) {
  Figures f;
  if (which != hipFuncAttributeMaxDynamicSharedMemorySize || !find(kernel) || find(kernel)->module) return hipSuccess;
  if (look_up(kernel, "", &f) || value <= (int)(device()->lds_bytes - f.lds_bytes)) return hipSuccess;
  dim3 wave = {device()->wave_size < f.most_threads ? device()->wave_size : f.most_threads, 1, 1};
  hipKernelNodeParams asked = {.func = kernel, .blockDim = wave, .sharedMemBytes = value};
  uint64_t site = find(kernel)->refused_site = launch_of(asked, CALLER).launch.site;
  note(first(KEY('r', site)), "refused" F "%" PRIu64, site);
  return failed(hipErrorInvalidValue);
}
SUCCEEDS(hipFuncSetCacheConfig)
SUCCEEDS(hipFuncSetSharedMemConfig)
