//go:build cgo

// Results are freed here and not in Go, whose runtime does not survive a fork: a child may drop its parent's tables.
#include "native.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct ArrowArray *quiver_block(size_t size) { return malloc(size); }

// Only a root has private data. Its children live in its block, so they cannot be moved out to outlive it.
void quiver_release_array(struct ArrowArray *array) {
  array->release = NULL;
  free(array->private_data);
}

typedef struct {
  struct ArrowSchema schema;
  size_t next, n;
  struct ArrowArray *blocks[];
} Stream;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  Stream *s = stream->private_data;
  *out = s->schema;
  s->schema.release = NULL;
  return out->release ? 0 : EINVAL;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  Stream *s = stream->private_data;
  *out = s->next < s->n ? *s->blocks[s->next++] : (struct ArrowArray){0};
  return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) { return "the schema was already read"; }

static void release_stream(struct ArrowArrayStream *stream) {
  Stream *s = stream->private_data;
  if (s->schema.release) s->schema.release(&s->schema);
  while (s->next < s->n) free(s->blocks[s->next++]);
  free(s);
  stream->release = NULL;
}

struct ArrowSchema *quiver_stream(struct ArrowArrayStream *out, struct ArrowArray **blocks, size_t n) {
  Stream *s = calloc(1, sizeof *s + n * sizeof *blocks);
  if (!s) abort(); // as Go does when a small allocation fails
  if (n > 0) memcpy(s->blocks, blocks, n * sizeof *blocks);
  s->n = n;
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, s};
  return &s->schema;
}

void quiver_clear(QuiverCall *call) {
  if (call->batches.release) call->batches.release(&call->batches);
  free(call->text);
  call->text = NULL;
}
