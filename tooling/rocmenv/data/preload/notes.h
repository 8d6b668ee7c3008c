// What the preloaded libraries tell rocmenv. running/notes.py reads it.
//
// They are loaded into every program of a run, the host's own too. So they are plain C, and call nothing
// that a recent glibc gives a new version, such as sscanf or strtol.
#pragma once
#define _GNU_SOURCE
#include <hip/hip_runtime_api.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define TEXT(name) #name
// Defines one of the runtime's functions. The C name is another, as the prototypes differ between releases.
#define CALL_OF(type, name, ...)                           \
  EXPORT type our_##name(__VA_ARGS__) __asm__(TEXT(name)); \
  type our_##name(__VA_ARGS__)
#define CALL(name, ...) CALL_OF(hipError_t, name, __VA_ARGS__)

// Between the fields of a note.
#define F "\x1f"
#define KEY(...) key_of((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8)

// Equal for equal values, within one process and its forks.
uint64_t key_of(const uint64_t* values, size_t count);
// Counts `key`. The first time, it returns the slot for which to write a note, and otherwise 0.
uint32_t first(uint64_t key);
void note(uint32_t slot, const char* format, ...) __attribute__((format(printf, 2, 3)));
// More than half of the room is taken.
bool notes_are_crowded(void);

// The folder of the notes, where there is one.
const char* notes_folder(void);
// From here on, it is a crash if this process does not exit.
void note_start(void);

// The fields "file, offset" for `address`, if there is one, and for each caller if they are asked for.
typedef struct { char text[4096]; } Places;
Places places_of(const void* address, bool with_callers);

// Copies GPU code into the folder, once for each content. Returns the copy's number, or 0.
uint64_t keep_code(const void* code, size_t size);
// Maps a whole file for reading, or returns NULL.
void* map_file(const char* path, size_t* size);
