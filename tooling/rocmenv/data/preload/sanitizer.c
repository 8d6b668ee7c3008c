// Goes before the real runtime on the emulator, which touches device memory at the same host address.
//
// Each block ends at a fence of pages that cannot be touched, and has another before it. The bytes between
// the fences start as NaNs of every float type, and those beside the block must stay as they are.
#include "notes.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))real(#name))
// A block has less than the runtime's alignment of 256, or a read in the padding would go unseen.
enum { PAGE = 4096, FENCE = 1 << 20, ALIGNMENT = 16, PITCH_ALIGNMENT = 256, POISON = 0xff, MOST_FREED = 256 };

typedef struct Block {
  struct Block* next;
  void* whole;
  char *low, *start, *high;
  size_t size;
  bool is_freed, is_pinned;
  Places made_at;
} Block;

static Block* blocks;
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction programs_handler;
static struct {
  const char* symbol;
  Places places;
} latest;

// Python loads an extension, and so the runtime, where no other library sees it.
static void* real(const char* name) {
  return dlsym(RTLD_NEXT, name) ?: dlsym(dlopen(RUNTIME_NAME, RTLD_LAZY), name);
}

static bool is_on(const char* check) { return strstr(getenv("ROCMENV_CHECKS") ?: "", check); }

static void note_access(const Block* block, const char* address, const char* how) {
  uint64_t id = KEY('a', (uintptr_t)block, (uintptr_t)latest.symbol);
  uint32_t slot = first(id);
  if (!slot) return;
  note(first(KEY('b', id)), "block" F "%" PRIu64 "%s", id, block->made_at.text);
  note(slot, "access" F "%" PRIu64 F "%s" F "%td" F "%zu" F "%s%s", id, block->is_freed ? "freed" : how,
       address - block->start, block->size, latest.symbol ?: "", latest.places.text);
}

static void on_fault(int number, siginfo_t* fault, void*) {
  const char* address = fault->si_addr;
  for (const Block* block = blocks; block; block = block->next)
    if (block->low - FENCE <= address && address < block->high + FENCE) note_access(block, address, "touched");
  // The access is made again, and fails as it would have.
  sigaction(number, &programs_handler, NULL);
}

static void watch_for_faults(void) {
  struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, before;
  if (sigaction(SIGSEGV, &ours, &before) == 0 && before.sa_sigaction != on_fault) programs_handler = before;
}

// Another NaN than the block's own, or a copy of that would not show.
static char margin_byte(const char* at) { return (uintptr_t)at & 1 ? 0xff : 0xf5; }

static void fill_margin(char* from, char* to) {
  for (char* at = from; at < to; ++at) *at = margin_byte(at);
}

static void check_margin(const Block* block, char* from, char* to) {
  for (char* at = from; at < to; ++at)
    if (*at != margin_byte(at)) return note_access(block, at, "wrote"), fill_margin(from, to);
}

static void check_margins(const Block* block) {
  if (block->is_freed) return;
  check_margin(block, block->low, block->start);
  check_margin(block, block->start + block->size, block->high);
}

static bool is_capturing(hipStream_t stream) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  return REAL(hipStreamIsCapturing)(stream, &status) == hipSuccess && status != hipStreamCaptureStatusNone;
}

static size_t rounded(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static hipError_t guarded(void** start, size_t size, hipMemoryType type, unsigned flags) {
  size_t inner = rounded(size + 64, PAGE), whole = inner + 2 * FENCE + PAGE;
  Block* block = calloc(1, sizeof *block);
  block->is_pinned = type == hipMemoryTypeHost;
  hipError_t error = type == hipMemoryTypeManaged ? REAL(hipMallocManaged)(&block->whole, whole, flags)
                     : block->is_pinned           ? REAL(hipHostMalloc)(&block->whole, whole, flags)
                                                  : REAL(hipMalloc)(&block->whole, whole);
  if (error) return free(block), error;
  block->low = (char*)rounded((uintptr_t)block->whole, PAGE) + FENCE;
  block->high = block->low + inner;
  block->size = size;
  block->made_at = places_of(NULL, true);
  *start = block->start = block->high - rounded(size, ALIGNMENT);
  fill_margin(block->low, block->high);
  memset(block->start, POISON, size);
  mprotect(block->low - FENCE, FENCE, PROT_NONE);
  mprotect(block->high, FENCE, PROT_NONE);
  pthread_mutex_lock(&listing);
  watch_for_faults();
  block->next = blocks, blocks = block;
  pthread_mutex_unlock(&listing);
  return hipSuccess;
}

static bool is_guarded(void** start, size_t size) { return start && size && size < SIZE_MAX / 2 && is_on("memory"); }

CALL(hipMalloc, void** start, size_t size) {
  return is_guarded(start, size) ? guarded(start, size, hipMemoryTypeDevice, 0) : REAL(hipMalloc)(start, size);
}
CALL(hipMallocManaged, void** start, size_t size, unsigned flags) {
  if (!is_guarded(start, size)) return REAL(hipMallocManaged)(start, size, flags);
  return guarded(start, size, hipMemoryTypeManaged, flags);
}
CALL(hipHostMalloc, void** start, size_t size, unsigned flags) {
  if (!is_guarded(start, size)) return REAL(hipHostMalloc)(start, size, flags);
  return guarded(start, size, hipMemoryTypeHost, flags);
}
CALL(hipMallocPitch, void** start, size_t* pitch, size_t width, size_t rows) {
  size_t padded = rounded(width, PITCH_ALIGNMENT);
  if (!pitch || !is_guarded(start, padded * rows)) return REAL(hipMallocPitch)(start, pitch, width, rows);
  return *pitch = padded, guarded(start, padded * rows, hipMemoryTypeDevice, 0);
}
CALL(hipMallocAsync, void** start, size_t size, hipStream_t on) {
  bool is_ours = is_guarded(start, size) && !is_capturing(on);
  return is_ours ? guarded(start, size, hipMemoryTypeDevice, 0) : REAL(hipMallocAsync)(start, size, on);
}

static void give_back(Block* block) {
  mprotect(block->low - FENCE, block->high - block->low + 2 * FENCE, PROT_READ | PROT_WRITE);
  (void)(block->is_pinned ? REAL(hipHostFree) : REAL(hipFree))(block->whole);
  free(block);
}

// A freed block is fenced whole, and given back only after many others.
static bool retire(void* start) {
  Block *found = NULL, *oldest = NULL;
  pthread_mutex_lock(&listing);
  for (Block* block = blocks; block; block = block->next)
    if (block->start == start && !block->is_freed) found = block;
  pthread_mutex_unlock(&listing);
  if (!found) return false;
  (void)REAL(hipDeviceSynchronize)();
  pthread_mutex_lock(&listing);
  check_margins(found);
  found->is_freed = true;
  mprotect(found->low, found->high - found->low, PROT_NONE);
  int freed = 0;
  for (Block** link = &blocks; !oldest && *link; link = &(*link)->next)
    if ((*link)->is_freed && *link != found && ++freed > MOST_FREED) oldest = *link, *link = oldest->next;
  pthread_mutex_unlock(&listing);
  if (oldest) give_back(oldest);
  return true;
}

CALL(hipFree, void* start) { return retire(start) ? hipSuccess : REAL(hipFree)(start); }
CALL(hipHostFree, void* start) { return retire(start) ? hipSuccess : REAL(hipHostFree)(start); }
CALL(hipFreeHost, void* start) { return our_hipHostFree(start); }
CALL(hipDeviceReset, void) {
  (void)REAL(hipDeviceSynchronize)();
  pthread_mutex_lock(&listing);
  Block* all = blocks;
  blocks = NULL;
  pthread_mutex_unlock(&listing);
  for (Block* next; all; all = next) next = all->next, check_margins(all), give_back(all);
  return REAL(hipDeviceReset)();
}
CALL(hipMemGetAddressRange, void** start, size_t* size, char* address) {
  hipError_t error = REAL(hipMemGetAddressRange)(start, size, address);
  pthread_mutex_lock(&listing);
  for (const Block* block = error ? NULL : blocks; block; block = block->next) {
    if (address < block->start || address >= block->start + block->size) continue;
    if (start) *start = block->start;
    if (size) *size = block->size;
  }
  pthread_mutex_unlock(&listing);
  return error;
}
CALL(hipFreeAsync, void* start, hipStream_t on) {
  return !is_capturing(on) && retire(start) ? hipSuccess : REAL(hipFreeAsync)(start, on);
}

// Each process gets a folder for the race detector's log, which the emulator would otherwise overwrite.
static char race_folder[PATH_MAX + 32];
__attribute__((constructor)) static void direct_the_race_log(void) {
  if (!notes_folder() || !is_on("races")) return;
  snprintf(race_folder, sizeof race_folder, "%s/%d.races", notes_folder(), getpid());
  mkdir(race_folder, 0700);
  setenv("RJ_SINK_DIR", race_folder, 1);
}

static uint64_t number_after(const char* text, const char* name) {
  const char* at = strstr(text, name);
  if (!at) return 0;
  at += strlen(name);
  uint64_t base = at[0] == '0' && at[1] == 'x' ? (at += 2, 16) : 10, number = 0;
  for (const char* digit; *at && (digit = memchr("0123456789abcdef", *at, base)); ++at)
    number = number * base + (*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
  return number;
}

// The detector reports load addresses. The runtime lists its code objects for debuggers, each by a URI.
static void note_loaded_code(void) {
  void* runtime = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
  struct r_debug* list = runtime && *race_folder ? dlsym(runtime, "_amdgpu_r_debug") : NULL;
  for (struct link_map* each = list ? list->r_map : NULL; each; each = each->l_next) {
    uint64_t offset = number_after(each->l_name, "#offset="), size = number_after(each->l_name, "&size=");
    uint32_t slot = first(KEY('c', each->l_addr, offset, size));
    if (!slot) continue;
    uint64_t copy = strncmp(each->l_name, "memory:", 7) == 0 ? keep_code((void*)offset, size) : 0;
    note(slot, "code" F "%d" F "%" PRIuPTR F "%" PRIu64 F "%s", getpid(), each->l_addr, copy, each->l_name);
  }
}

static void before_launch(const char* symbol, const void* caller) {
  pthread_mutex_lock(&listing);
  latest.symbol = symbol, latest.places = places_of(caller, true);
  if (blocks) watch_for_faults();
  pthread_mutex_unlock(&listing);
}

// A launch is waited for, so that what goes wrong is of that kernel.
static hipError_t after_launch(hipError_t error, hipStream_t on) {
  if (error == hipErrorInvalidConfiguration)
    note(first(KEY('r', (uintptr_t)latest.symbol)), "refused" F "%s%s", latest.symbol ?: "", latest.places.text);
  if (error || is_capturing(on)) return error;
  note_loaded_code();
  (void)REAL(hipStreamSynchronize)(on);
  pthread_mutex_lock(&listing);
  for (const Block* block = blocks; block; block = block->next) check_margins(block);
  latest.symbol = NULL, *latest.places.text = 0;
  pthread_mutex_unlock(&listing);
  return hipSuccess;
}

#define LAUNCHES(name, size_type)                                                                          \
  CALL(name, const void* kernel, dim3 grid, dim3 block, void** values, size_type lds, hipStream_t on) {    \
    before_launch(REAL(hipKernelNameRefByPtr)(kernel, on), __builtin_return_address(0));                                       \
    return after_launch(REAL(name)(kernel, grid, block, values, lds, on), on);                             \
  }
LAUNCHES(hipLaunchKernel, size_t)
LAUNCHES(hipLaunchKernel_spt, size_t)
LAUNCHES(hipLaunchCooperativeKernel, unsigned)

CALL(hipModuleLaunchKernel, hipFunction_t kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
     unsigned bz, unsigned lds, hipStream_t on, void** values, void** extra) {
  before_launch(REAL(hipKernelNameRef)(kernel), __builtin_return_address(0));
  return after_launch(REAL(hipModuleLaunchKernel)(kernel, gx, gy, gz, bx, by, bz, lds, on, values, extra), on);
}
CALL(hipGraphLaunch, hipGraphExec_t graph, hipStream_t on) {
  before_launch(NULL, __builtin_return_address(0));
  return after_launch(REAL(hipGraphLaunch)(graph, on), on);
}

// For what was launched in another way.
__attribute__((destructor)) static void check_at_the_end(void) {
  for (const Block* block = blocks; block; block = block->next) check_margins(block);
}
