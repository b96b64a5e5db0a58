// The types that the library shares with Python. _native.py mirrors QuiverCall.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The next three are the Arrow C data and stream interfaces, whose layouts are fixed.
struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};

// Flags for the content of a reply. If none is set, the wait timed out, and the caller checks for signals.
enum { QUIVER_BATCHES = 1, QUIVER_TEXT = 2, QUIVER_FAILED = 4, QUIVER_ENDED = 8 };

// QuiverCall is one call's state. The caller zeroes it, and always passes it to quiver_finish.
typedef struct {
  struct ArrowArrayStream batches;
  char *text; // JSON
  uintptr_t handle;
} QuiverCall;

// quiver_block allocates a batch, or returns NULL. A batch is one block that starts with its root array.
struct ArrowArray *quiver_block(size_t size);
void quiver_release_array(struct ArrowArray *array);

// quiver_stream makes out a stream of n blocks, which it then owns, and returns the schema for the caller to fill.
// The schema can be read once.
struct ArrowSchema *quiver_stream(struct ArrowArrayStream *out, struct ArrowArray **blocks, size_t n);

// quiver_clear frees the parts of the last reply that the caller did not take.
void quiver_clear(QuiverCall *call);
