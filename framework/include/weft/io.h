/* Kind "io": files that a team opens together. The best component serves all files.
 *
 * A component moves bytes. Weft checks the arguments, keeps the views and the individual pointers,
 * and converts between representations. Only threads of the program call these functions, and each
 * may wait. The exception to both is a transfer that has a `done`. All members call a "collective"
 * function, in the same order, and all get the same error from it. */
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include <weft/coll.h>

/* ---- Views. Like the walks of <weft/layout.h>, their functions do not need the lock. ---- */

/* The bytes of a file that one process sees: `tile`, repeated without end from `displacement`.
 * A "position" counts these bytes in order, from 0. */
typedef struct weft_view {
  int64_t displacement;
  const weft_layout *tile;
  int64_t tile_runs; /* How many runs of bytes a tile has. */
  bool ascending;    /* No byte that the transfer reaches lies at or before an earlier one. */
} weft_view;

/* `count` runs of `size` bytes, which begin `stride` apart. */
typedef struct weft_runs {
  int64_t offset, size, count, stride;
} weft_runs;

/* For weft_visit_runs(): a buffer whose addresses are offsets in the file, and whose bytes are the
 * view's up to at least the position `end`. The tile must not be empty. */
static inline weft_buffer weft_view_buffer(const weft_view *view, int64_t end) {
  const weft_buffer buffer = {(void *)view->displacement, (end - 1) / view->tile->size + 1,
                              view->tile};
  return buffer;
}

/* Where the byte at a position lies in the file. */
WEFT_API int64_t weft_view_offset(const weft_view *view, int64_t position);

/* In an ascending view, the first position from `first` that lies at or past `offset`; or `end`. */
WEFT_API int64_t weft_view_position(const weft_view *view, int64_t offset, int64_t first,
                                    int64_t end);

/* Copy between consecutive bytes and the runs of `image`, which holds a file from `origin` on. */
WEFT_API void weft_runs_gather(void *to, const void *image, int64_t origin, const weft_runs *runs);
WEFT_API void weft_runs_scatter(const void *from, void *image, int64_t origin,
                                const weft_runs *runs);

/* ---- Files ---- */

/* A component's own state for one open file. */
typedef struct weft_file weft_file;

typedef struct weft_io_error {
  int32_t number; /* As errno; 0 for success. */
  int32_t rank;   /* The member on which the error occurred. */
} weft_io_error;

/* A number beside those of errno: the members have opened different files. */
#define WEFT_IO_NOT_SAME 4096

typedef struct weft_hint {
  const char *key, *value;
} weft_hint;

#define WEFT_IO_READ 1u
#define WEFT_IO_WRITE 2u
#define WEFT_IO_CREATE 4u
#define WEFT_IO_EXCLUSIVE 8u
#define WEFT_IO_DELETE_ON_CLOSE 16u

typedef struct weft_io_opening {
  size_t struct_size;
  weft_team *team; /* It lasts until close, and its context's id is no other file's. */
  int32_t tag;     /* For all the file's collective functions but `transfer`. */
  uint32_t mode;   /* The flags above; the same in all members. */
  const char *name;
  const weft_hint *hints;
  size_t hint_count;
} weft_io_opening;

/* The caller keeps it in place, with all it points to, until it is over. */
typedef struct weft_io_transfer {
  size_t struct_size;
  weft_file *file;
  weft_view view;
  int64_t position; /* No byte of the transfer lies past 2^62, in the view or in the file. */
  weft_buffer buffer;
  bool writes;
  bool atomic; /* Other atomic transfers see all of it or none. The same in all members. */

  bool collective;
  /* If collective. In: this member has another transfer to follow. Out: some member has. */
  bool more;
  int32_t tags[2]; /* Reserved for a collective transfer, as long as it lasts. */

  /* Set by the component. A read stops at the end of the file, and leaves the rest of its buffer
   * untouched. */
  int64_t moved;
  weft_io_error error;

  /* The caller's, or NULL to wait. It is called from a task, if the transfer was left pending. */
  void (*done)(struct weft_io_transfer *transfer);
  void *caller_state;

  /* The component's, while the transfer is pending: visits what it awaits. */
  void (*needs)(const struct weft_io_transfer *transfer, weft_need_visitor visit, void *context);
  void *component_state;
} weft_io_transfer;

typedef struct weft_io {
  size_t struct_size;

  /* Both collective. No transfer is pending at `close`, which frees the file even if it fails.
   * As the standard has it, `close` first does what `sync` does. */
  weft_io_error (*open)(const weft_io_opening *opening, weft_file **file);
  weft_io_error (*close)(weft_file *file);
  weft_io_error (*remove)(const char *name);

  /* Takes the hints that it understands; and visits all that are in effect. */
  void (*set_hints)(weft_file *file, const weft_hint *hints, size_t count);
  void (*get_hints)(weft_file *file, void (*visit)(void *context, weft_hint hint), void *context);

  /* Returns WEFT_OK if the transfer is over, whatever its `error`, and otherwise WEFT_PENDING. */
  weft_result (*transfer)(weft_io_transfer *transfer);

  /* Adds atomically to the shared file pointer, and tells what it was before. The pointer
   * starts at 0. No other member need be calling Weft. */
  weft_io_error (*add_to_shared)(weft_file *file, int64_t amount, int64_t *before);

  weft_io_error (*get_size)(weft_file *file, int64_t *size);

  /* All collective. `reserve` allocates storage, and never shrinks the file. After `sync`, all
   * that was written survives a crash, and each member reads what the others have written. */
  weft_io_error (*resize)(weft_file *file, int64_t size);
  weft_io_error (*reserve)(weft_file *file, int64_t size);
  weft_io_error (*sync)(weft_file *file);

  /* May be NULL. Makes what this member has written survive a crash, and is not collective. Weft
   * calls it for a file that is still open when the program finalizes. */
  weft_io_error (*flush)(weft_file *file);

  /* Its calls end, with EOWNERDEAD, when the file's context is poisoned; see <weft/failures.h>.
   * Otherwise a job that tolerates failures can open no file with the component. */
  bool tolerates_failures;
} weft_io;

#endif
