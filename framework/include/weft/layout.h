/* Where a buffer's bytes lie in memory. */
#ifndef WEFT_LAYOUT_H
#define WEFT_LAYOUT_H

#include <weft/base.h>

/* The public head of one element's layout. Only Weft makes these. */
typedef struct weft_layout {
  int64_t size;        /* Bytes of data. */
  int64_t extent;      /* From one element to the next. */
  int64_t true_lower;  /* From the base address to the lowest byte of data. */
  int64_t true_extent; /* From the lowest byte to just past the highest. */
  /* Any count of elements is one run, in order, from base + true_lower, which the CPU may touch. */
  bool dense;
  /* The bytes are in a device's memory, so only weft_pack, weft_unpack and weft_buffer_copy may
   * move them. */
  bool on_device;
} weft_layout;

/* One byte. */
WEFT_API const weft_layout *weft_byte_layout(void);

/* Its data, read in order, are its packed bytes. */
typedef struct weft_buffer {
  void *base;
  int64_t count;
  const weft_layout *layout;
} weft_buffer;

static inline size_t weft_buffer_size(const weft_buffer *buffer) {
  return (size_t)(buffer->count * buffer->layout->size);
}

/* The start of a dense buffer's run. */
static inline char *weft_buffer_run(const weft_buffer *buffer) {
  return (char *)((uintptr_t)buffer->base + (uintptr_t)buffer->layout->true_lower);
}

/* Copy `size` of a buffer's packed bytes out or in, starting at any `offset` among them. */
WEFT_API void weft_pack(const weft_buffer *from, size_t offset, void *to, size_t size);
WEFT_API void weft_unpack(const weft_buffer *to, size_t offset, const void *from, size_t size);

/* Copies as many packed bytes from one buffer to the other as both hold. */
WEFT_API void weft_buffer_copy(const weft_buffer *to, const weft_buffer *from);

/* The memory for a temporary with a buffer's count, which is not zero, and its layout. */
typedef struct weft_allocation {
  size_t size;
  int64_t base_offset; /* From the start of that memory to the temporary's base address. */
} weft_allocation;
WEFT_API weft_allocation weft_buffer_allocation(const weft_buffer *buffer);

/* `count` runs of `size` bytes each, `stride` bytes apart. */
typedef void (*weft_run_visitor)(void *context, uintptr_t address, size_t size, ptrdiff_t stride,
                                 size_t count);

/* Visits, in order, where `size` of the packed bytes lie, from any `offset` on. It touches no
 * memory, so the base may be an offset or an address in another process. */
WEFT_API void weft_visit_runs(const weft_buffer *buffer, size_t offset, size_t size,
                              weft_run_visitor visit, void *context);

/* An operation, bound to the type of its elements. */
typedef struct weft_reduction {
  /* result[i] = left[i] op right[i]. Each is the base address of `count` elements of `layout`;
   * `result` may be either of the others. Only from a call of the program, or from a task. */
  void (*apply)(const struct weft_reduction *self, const void *left, const void *right,
                void *result, int64_t count);
  const weft_layout *layout;
  bool commutative;
} weft_reduction;

#endif
