// The null GPU's memory is the host's. What a program copies there, it can copy back.
#include "null.h"

#include <search.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, PAGE = 4096, LARGE = 256 << 10, POPULATE_WRITE = 23 };
// No card has more than the first. Past the second, large writes are dropped, which bounds what is resident.
#define MOST_ALLOCATED ((size_t)1 << 40)
#define MOST_WRITTEN ((size_t)2 << 30)

typedef struct {
  char* start;
  size_t size, written;
  hipMemoryType type;
  bool is_dropped, is_borrowed;
} Block;

static void* blocks;
static size_t allocated, written;

static int by_address(const void* one, const void* other) {
  const Block *a = one, *b = other;
  return a->start + a->size <= b->start ? -1 : b->start + b->size <= a->start;
}

static Block* block_at(const void* address) {
  Block** found = tfind(&(Block){(char*)address, 1}, &blocks, by_address);
  return found ? *found : NULL;
}

static Block copy_of_block_at(const void* address) {
  lock();
  Block *found = block_at(address), copy = found ? *found : (Block){};
  unlock();
  return copy;
}

static void add(Block block) {
  Block* kept = memcpy(malloc(sizeof block), &block, sizeof block);
  lock();
  if (*(Block**)tsearch(kept, &blocks, by_address) == kept) allocated += block.size;
  else free(kept);
  unlock();
}

void* allocate(size_t size, hipMemoryType type) {
  note_start();
  void* start = NULL;
  if (!size || size > MOST_ALLOCATED || allocated + size > MOST_ALLOCATED) return NULL;
  if (size >= LARGE) {
    start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return unanswered("an allocation that this machine cannot map"), NULL;
  } else if (posix_memalign(&start, ALIGNMENT, size) == 0) {
    memset(start, 0, size);
  }
  if (start) add((Block){start, size, .type = type});
  return start;
}

static hipError_t give(void** start, size_t size, hipMemoryType type) {
  if (!start) return failed(hipErrorInvalidValue);
  return (*start = allocate(size, type)) || !size ? hipSuccess : failed(hipErrorOutOfMemory);
}

CALL(hipFree, void* start) {
  lock();
  Block* block = block_at(start);
  if (block && block->start != start) block = NULL;
  if (block) tdelete(block, &blocks, by_address), allocated -= block->size, written -= block->written;
  unlock();
  if (!block) return start ? failed(hipErrorInvalidValue) : hipSuccess;
  if (!block->is_borrowed) block->size >= LARGE ? (void)munmap(start, block->size) : free(start);
  free(block);
  return hipSuccess;
}

CALL(hipMalloc, void** start, size_t size) { return give(start, size, hipMemoryTypeDevice); }
CALL(hipMallocAsync, void** start, size_t size) { return give(start, size, hipMemoryTypeDevice); }
CALL(hipMallocFromPoolAsync, void** start, size_t size) { return give(start, size, hipMemoryTypeDevice); }
CALL(hipExtMallocWithFlags, void** start, size_t size) { return give(start, size, hipMemoryTypeDevice); }
CALL(hipMemAddressReserve, void** start, size_t size) { return give(start, size, hipMemoryTypeDevice); }
CALL(hipMallocManaged, void** start, size_t size) { return give(start, size, hipMemoryTypeManaged); }
CALL(hipHostMalloc, void** start, size_t size) { return give(start, size, hipMemoryTypeHost); }
CALL(hipHostAlloc, void** start, size_t size) { return give(start, size, hipMemoryTypeHost); }
CALL(hipMallocHost, void** start, size_t size) { return give(start, size, hipMemoryTypeHost); }
CALL(hipMemAllocHost, void** start, size_t size) { return give(start, size, hipMemoryTypeHost); }
CALL(hipMallocPitch, void** start, size_t* pitch, size_t width, size_t rows) {
  *pitch = (width + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return give(start, *pitch * rows, hipMemoryTypeDevice);
}
CALL(hipMalloc3D, hipPitchedPtr* made, hipExtent extent) {
  made->xsize = extent.width, made->ysize = extent.height;
  return our_hipMallocPitch(&made->ptr, &made->pitch, extent.width, extent.height * extent.depth);
}
CALL(hipHostRegister, void* start, size_t size) {
  return add((Block){start, size, .type = hipMemoryTypeHost, .is_borrowed = true}), hipSuccess;
}
CALL(hipHostUnregister, void* start) { return our_hipFree(start); }
CALL(hipHostFree, void* start) { return our_hipFree(start); }
CALL(hipFreeHost, void* start) { return our_hipFree(start); }
CALL(hipMemAddressFree, void* start) { return our_hipFree(start); }
// A graph uses its memory at each launch, so what is freed in a capture stays.
CALL(hipFreeAsync, void* start, hipStream_t stream) {
  hipStreamCaptureStatus status;
  (void)hipStreamIsCapturing(stream, &status);
  return status == hipStreamCaptureStatusActive ? hipSuccess : our_hipFree(start);
}

CALL(hipHostGetDevicePointer, void** on_device, void* on_host) { return ANSWER(on_device, on_host); }
CALL(hipMemGetInfo, size_t* unused, size_t* total) {
  if (total) *total = MEMORY_BYTES;
  if (unused) *unused = allocated < MEMORY_BYTES ? MEMORY_BYTES - allocated : 0;
  return hipSuccess;
}
CALL(hipMemGetAddressRange, void** start, size_t* size, void* address) {
  Block block = copy_of_block_at(address);
  if (start) *start = block.start;
  if (size) *size = block.size;
  return block.start ? hipSuccess : failed(hipErrorInvalidValue);
}
CALL(hipPointerGetAttributes, hipPointerAttribute_t* all, void* address) {
  Block block = copy_of_block_at(address);
  *all = (hipPointerAttribute_t){
      .type = block.type,
      .devicePointer = block.start ? address : NULL,
      .hostPointer = block.start && block.type != hipMemoryTypeDevice ? address : NULL,
      .isManaged = block.type == hipMemoryTypeManaged,
  };
  return hipSuccess;
}

// Whether the bytes are to be written. One that reads what was dropped gets no true answer.
static bool is_kept(const char* to, const char* from, size_t size) {
  lock();
  Block *source = from ? block_at(from) : NULL, *block = block_at(to);
  bool is_lost = source && source->is_dropped, is_on_device = block && block->type == hipMemoryTypeDevice;
  if (is_on_device) {
    size_t more = size < block->size - block->written ? size : block->size - block->written;
    is_lost |= size >= LARGE && more && written + more > MOST_WRITTEN;
    if (is_lost) block->is_dropped = true;
    else block->written += more, written += more;
  }
  unlock();
  if (is_lost && !is_on_device) unanswered("a copy of memory past the 2 GiB that it keeps");
  return !is_lost;
}

// Whole pages of zeros take no memory.
static bool clear_by_pages(char* to, size_t size) {
  Block block = copy_of_block_at(to);
  if (size < LARGE || !block.start || block.is_borrowed || to + size > block.start + block.size) return false;
  size_t head = -(uintptr_t)to % PAGE, pages = (size - head) / PAGE * PAGE;
  memset(to, 0, head), memset(to + head + pages, 0, size - head - pages);
  return madvise(to + head, pages, MADV_DONTNEED) == 0;
}

void change_memory(const Work* work) {
  typeof(work->memory) m = work->memory;
  bool is_a_fill = work->type == hipGraphNodeTypeMemset;
  if (!m.width || (is_a_fill && !m.value && m.rows == 1 && clear_by_pages(m.to, m.width))) return;
  if (!is_kept(m.to, m.from, m.width * m.rows)) return;
  // One call costs far less than a fault for each new page. An older kernel refuses it, which does no harm.
  size_t head = (uintptr_t)m.to % PAGE;
  if (m.rows == 1 && m.width >= LARGE && copy_of_block_at(m.to).type == hipMemoryTypeDevice)
    madvise(m.to - head, m.width + head, POPULATE_WRITE);
  for (size_t row = 0; row < m.rows; ++row) {
    char* to = m.to + row * m.to_pitch;
    if (!is_a_fill) memmove(to, m.from + row * m.from_pitch, m.width);
    else if (m.value_bytes == 1) memset(to, m.value, m.width);
    else for (size_t at = 0; at < m.width; at += m.value_bytes) memcpy(to + at, &m.value, m.value_bytes);
  }
}

Work copy_of(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows) {
  return (Work){hipGraphNodeTypeMemcpy, .memory = {to, (char*)from, to_pitch, from_pitch, width, rows}};
}
Work fill_of(void* to, size_t pitch, uint32_t value, uint32_t value_bytes, size_t width, size_t rows) {
  return (Work){hipGraphNodeTypeMemset,
                .memory = {to, NULL, pitch, 0, width * value_bytes, rows, value, value_bytes}};
}

static hipError_t change(Work work, hipStream_t stream) {
  bool lacks_a_place = !work.memory.to || (work.type == hipGraphNodeTypeMemcpy && !work.memory.from);
  return lacks_a_place && work.memory.width ? failed(hipErrorInvalidValue) : submit(work, stream);
}
static hipError_t copy(void* to, const void* from, size_t size, hipStream_t stream) {
  return change(copy_of(to, 0, from, 0, size, 1), stream);
}

#define COPIES(name)                                                                                    \
  CALL(name, void* to, void* from, size_t size) { return copy(to, from, size, NULL); }                  \
  CALL(name##Async, void* to, void* from, size_t size, hipStream_t on) { return copy(to, from, size, on); }
COPIES(hipMemcpyHtoD)
COPIES(hipMemcpyDtoH)
COPIES(hipMemcpyDtoD)
CALL(hipMemcpy, void* to, void* from, size_t size) { return copy(to, from, size, NULL); }
CALL(hipMemcpyAsync, void* to, void* from, size_t size, int, hipStream_t on) { return copy(to, from, size, on); }
CALL(hipMemcpyWithStream, void* to, void* from, size_t size, int, hipStream_t on) {
  return copy(to, from, size, on);
}
CALL(hipMemcpyPeer, void* to, int, void* from, int, size_t size) { return copy(to, from, size, NULL); }
CALL(hipMemcpyPeerAsync, void* to, int, void* from, int, size_t size, hipStream_t on) {
  return copy(to, from, size, on);
}
CALL(hipMemcpy2DAsync, void* to, size_t to_pitch, void* from, size_t from_pitch, size_t width, size_t rows, int,
     hipStream_t on) {
  return change(copy_of(to, to_pitch, from, from_pitch, width, rows), on);
}
CALL(hipMemcpy2D, void* to, size_t to_pitch, void* from, size_t from_pitch, size_t width, size_t rows) {
  return change(copy_of(to, to_pitch, from, from_pitch, width, rows), NULL);
}

static char* start_of_plane(hipPitchedPtr all, hipPos first, size_t plane) {
  return (char*)all.ptr + ((first.z + plane) * all.ysize + first.y) * all.pitch + first.x;
}
CALL(hipMemcpy3DAsync, const hipMemcpy3DParms* p, hipStream_t on) {
  if (p->srcArray || p->dstArray) return unanswered("hipMemcpy3D with an array");
  for (size_t plane = 0; plane < p->extent.depth; ++plane) {
    char *to = start_of_plane(p->dstPtr, p->dstPos, plane), *from = start_of_plane(p->srcPtr, p->srcPos, plane);
    (void)change(copy_of(to, p->dstPtr.pitch, from, p->srcPtr.pitch, p->extent.width, p->extent.height), on);
  }
  return hipSuccess;
}
CALL(hipMemcpy3D, const hipMemcpy3DParms* p) { return our_hipMemcpy3DAsync(p, NULL); }

#define FILLS(name, bytes)                                                       \
  CALL(name##Async, void* to, uint32_t value, size_t count, hipStream_t on) {    \
    return change(fill_of(to, 0, value, bytes, count, 1), on);                   \
  }                                                                              \
  CALL(name, void* to, uint32_t value, size_t count) { return our_##name##Async(to, value, count, NULL); }
FILLS(hipMemset, 1)
FILLS(hipMemsetD8, 1)
FILLS(hipMemsetD16, 2)
FILLS(hipMemsetD32, 4)
CALL(hipMemset2DAsync, void* to, size_t pitch, int value, size_t width, size_t rows, hipStream_t on) {
  return change(fill_of(to, pitch, value, 1, width, rows), on);
}
CALL(hipMemset2D, void* to, size_t pitch, int value, size_t width, size_t rows) {
  return change(fill_of(to, pitch, value, 1, width, rows), NULL);
}

// Only a kernel would look into these.
static int opaque;
CALL(hipMemCreate, void** made) { return ANSWER(made, &opaque); }
CALL(hipMemPoolCreate, void** made) { return ANSWER(made, &opaque); }
CALL(hipDeviceGetDefaultMemPool, void** pool) { return ANSWER(pool, &opaque); }
CALL(hipDeviceGetMemPool, void** pool) { return ANSWER(pool, &opaque); }
CALL(hipCreateTextureObject, void** made) { return ANSWER(made, &opaque); }
CALL(hipMemGetAllocationGranularity, size_t* bytes) { return ANSWER(bytes, PAGE); }
CALL_OF(hipChannelFormatDesc, hipCreateChannelDesc, int x, int y, int z, int w, enum hipChannelFormatKind kind) {
  return (hipChannelFormatDesc){x, y, z, w, kind};
}

SUCCEEDS(hipDestroyTextureObject)
SUCCEEDS(hipDeviceSetMemPool)
SUCCEEDS(hipMemAdvise)
SUCCEEDS(hipMemMap)
SUCCEEDS(hipMemPoolDestroy)
SUCCEEDS(hipMemPoolSetAccess)
SUCCEEDS(hipMemPoolSetAttribute)
SUCCEEDS(hipMemPoolTrimTo)
SUCCEEDS(hipMemPrefetchAsync)
SUCCEEDS(hipMemRelease)
SUCCEEDS(hipMemSetAccess)
SUCCEEDS(hipMemUnmap)
SUCCEEDS(hipStreamAttachMemAsync)
