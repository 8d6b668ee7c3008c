// One file of a fixed size, which all threads and processes of a run map. It outlives a crash.
#include "notes.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CALLERS = 8, MOST_CODE_BYTES = 1 << 30 };

static struct {
  _Atomic uint64_t used_bytes, used_slots, lost, code_bytes;
  struct { _Atomic uint64_t key, count; } slots[NOTE_SLOTS];
  char text[NOTE_BYTES];
}* notes;
static char folder[PATH_MAX];
static uint64_t seed;
static pid_t started;

// Another library's constructor may come before this one's.
__attribute__((constructor)) static void attach(void) {
  static bool is_done;
  if (is_done) return;
  is_done = true;
  const char* named = getenv("ROCMENV_NOTES");
  if (!named) return;
  char path[PATH_MAX + 8];
  snprintf(folder, sizeof folder, "%s", named);
  snprintf(path, sizeof path, "%s/notes", folder);
  int file = open(path, O_RDWR | O_CLOEXEC);
  void* mapped = mmap(NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  notes = mapped == MAP_FAILED ? NULL : mapped;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  seed = (uint64_t)getpid() << 32 ^ now.tv_nsec;
}

const char* notes_folder(void) {
  attach();
  return notes ? folder : NULL;
}

static uint64_t mixed(uint64_t key, uint64_t value) {
  key = (key ^ value) * 0x9e3779b97f4a7c15;
  return key ^ key >> 29;
}

uint64_t key_of(const uint64_t* values, size_t count) {
  attach();
  uint64_t key = mixed(1, seed);
  for (size_t i = 0; i < count; ++i) key = mixed(key, values[i]);
  return key ?: 1;
}

uint32_t first(uint64_t key) {
  if (!notes) return 0;
  for (uint64_t at = key;; ++at) {
    uint32_t slot = 1 + at % (NOTE_SLOTS - 1);
    uint64_t there = notes->slots[slot].key;
    if (!there && notes->used_slots > NOTE_SLOTS / 8 * 7) return ++notes->lost, 0;
    bool is_new = !there && __c11_atomic_compare_exchange_strong(
                                &notes->slots[slot].key, &there, key, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (!is_new && there != key) continue;
    ++notes->slots[slot].count;
    notes->used_slots += is_new;
    return is_new ? slot : 0;
  }
}

void note(uint32_t slot, const char* format, ...) {
  if (!slot) return;
  va_list values, again;
  va_start(values, format);
  va_copy(again, values);
  size_t head = snprintf(NULL, 0, "%" PRIu32 F, slot), size = head + vsnprintf(NULL, 0, format, values) + 1;
  uint64_t at = __c11_atomic_fetch_add(&notes->used_bytes, size, __ATOMIC_SEQ_CST);
  if (at + size > NOTE_BYTES) {
    ++notes->lost;
  } else {
    snprintf(notes->text + at, size, "%" PRIu32 F, slot);
    vsnprintf(notes->text + at + head, size - head, format, again);
  }
  va_end(again);
  va_end(values);
}

bool notes_are_crowded(void) {
  return notes && (notes->used_slots > NOTE_SLOTS / 2 || notes->used_bytes > NOTE_BYTES / 2);
}

static void note_status(int status, void*) {
  if (status && started == getpid()) note(first(KEY('x', started)), "failed" F "%s", program_invocation_short_name);
}

void note_start(void) {
  pid_t self = getpid();
  if (started == self) return;
  if (!started) on_exit(note_status, NULL);
  started = self;
  note(first(KEY('s', self)), "start" F "%d" F "%s", self, program_invocation_short_name);
}

__attribute__((destructor)) static void note_end(void) {
  if (started == getpid()) note(first(KEY('e', started)), "end" F "%d", started);
}

// These run no destructor, and are how a forked child ends.
EXPORT void _exit(int status) {
  note_end();
  for (;;) syscall(SYS_exit_group, status);
}
EXPORT void _Exit(int status) { _exit(status); }

typedef struct {
  uintptr_t address, base;
  const char* name;
} Owner;

static int find_owner(struct dl_phdr_info* library, size_t, void* sought) {
  Owner* owner = sought;
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* part = &library->dlpi_phdr[i];
    if (part->p_type == PT_LOAD && owner->address - library->dlpi_addr - part->p_vaddr < part->p_memsz) {
      owner->base = library->dlpi_addr;
      owner->name = *library->dlpi_name ? library->dlpi_name : "/proc/self/exe";
      return 1;
    }
  }
  return 0;
}

static Owner owner_of(const void* address) {
  Owner owner = {(uintptr_t)address, 0, NULL};
  dl_iterate_phdr(find_owner, &owner);
  return owner;
}

Places places_of(const void* address, bool with_callers) {
  void* frames[1 + MOST_CALLERS + 4] = {(void*)address};
  int count = 1 + (with_callers ? backtrace(frames + 1, MOST_CALLERS + 4) : 0);
  Places places = {""};
  size_t used = 0;
  uintptr_t ours = owner_of(&notes).base;
  const char* latest = NULL;
  char path[PATH_MAX];
  for (int i = 0; i < count; ++i) {
    Owner owner = owner_of(frames[i]);
    if (!owner.name || owner.base == ours) continue;
    // A file is named only where it is not that of the frame before.
    bool is_other = owner.name != latest;
    if (is_other && !realpath(owner.name, path)) continue;
    latest = owner.name;
    // A return address is that of the next instruction, which may be of the next line.
    size_t size = snprintf(places.text + used, sizeof places.text - used, F "%s" F "%" PRIuPTR,
                           is_other ? path : "", owner.address - owner.base - 1);
    if (used + size >= sizeof places.text) break;
    used += size;
  }
  places.text[used] = 0;
  return places;
}

uint64_t keep_code(const void* code, size_t size) {
  if (!notes_folder()) return 0;
  uint64_t number = size;
  for (size_t i = 0; i < size; ++i) number = mixed(number, ((const uint8_t*)code)[i]);
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%s/%" PRIu64 ".code", folder, number);
  if (access(path, F_OK) == 0) return number;
  if ((notes->code_bytes += size) > MOST_CODE_BYTES) return 0;
  FILE* file = fopen(path, "wbxe");
  if (!file) return errno == EEXIST ? number : 0;
  bool is_whole = fwrite(code, 1, size, file) == size;
  return fclose(file) == 0 && is_whole ? number : 0;
}

void* map_file(const char* path, size_t* size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  *size = lseek(file, 0, SEEK_END);
  void* content = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return content == MAP_FAILED ? NULL : content;
}
