// The SDK's functions that translate between positions in a file view and offsets in the file.
#include "framework/memory/strided_copy.hpp"

#include <weft/io.h>

int64_t weft_view_offset(const weft_view *view, int64_t position) {
  const weft_buffer buffer = weft_view_buffer(view, position + 1);
  int64_t offset = 0;
  const auto note = [](void *found, uintptr_t address, size_t, ptrdiff_t, size_t) {
    *static_cast<int64_t *>(found) = static_cast<int64_t>(address);
  };
  weft_visit_runs(&buffer, position, 1, note, &offset);
  return offset;
}

int64_t weft_view_position(const weft_view *view, int64_t offset, int64_t first, int64_t end) {
  if (first == end || weft_view_offset(view, end - 1) < offset) return end;
  while (first < end) {
    const int64_t middle = first + (end - first) / 2;
    if (weft_view_offset(view, middle) < offset)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}

void weft_runs_gather(void *to, const void *image, int64_t origin, const weft_runs *runs) {
  weft::layout::gather(static_cast<char *>(to),
                       static_cast<const char *>(image) + (runs->offset - origin), runs->size,
                       runs->stride, runs->count);
}

void weft_runs_scatter(const void *from, void *image, int64_t origin, const weft_runs *runs) {
  weft::layout::scatter(static_cast<const char *>(from),
                        static_cast<char *>(image) + (runs->offset - origin), runs->size,
                        runs->stride, runs->count);
}
