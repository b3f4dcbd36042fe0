/* The traits of this host's processor, and copy loops for memory that another core has just used.
 * Any thread may call these functions, with or without the lock. */
#ifndef WEFT_HOST_H
#define WEFT_HOST_H

#include <weft/base.h>

#include <string.h>

/* Each trait is detected, unless the parameter mpi_trait_<member> overrides it. Processes need not
 * agree on them, so a trait may choose a faster method but never a data format. */
typedef struct weft_traits {
  /* The bytes of the last-level cache that a core shares with others, or 0 if unknown. */
  size_t shared_cache_size;
  /* The cores come in small clusters, each around a cache of its own. A line passes through such a
   * cache about three times as fast as through one that spans a large processor. */
  bool clustered_cache;
  /* An instruction (CLDEMOTE) moves a line from a core's private cache to the shared one. */
  bool line_demotion;
  /* The copy loops below use AVX2, and read a long source in several places at once. */
  bool vector_copy;
  /* A string copy (REP MOVSB) of WEFT_STRING_COPY bytes or more writes whole lines without fetching
   * them first. The copy loops below use it, and non-temporal stores then gain nothing. */
  bool string_copy;
  /* Copies of a few kilobytes use AVX-512, which moves a whole line at once. */
  bool wide_copy;
  /* REP MOVSB, which memcpy and the kernel use, moves a byte at a time if the destination lies 1 to
   * 31 bytes further into its page than the source. Large blocks from malloc begin at byte 16. */
  bool slow_distances;
} weft_traits;

/* Detects the traits at the first call. The result never changes, so a fast path may keep it. */
WEFT_API const weft_traits *weft_host_traits(void);

/* Whether copies gain from reading several places at once. A string copy does that by itself. */
static inline bool weft_copies_in_lanes(void) {
  return weft_host_traits()->vector_copy && !weft_host_traits()->string_copy;
}

/* Raises the soft limit on locked memory to the hard one, for a transport that registers memory.
 * Batch systems pass on the soft limit of the login node, which is often low. */
WEFT_API void weft_raise_locked_memory_limit(void);

/* ---- Copy loops ----
 * A copy from or to another core's cache spends its time waiting for lines, not moving bytes. So
 * these loops keep more lines under way than memcpy does. Only weft_memmove's buffers may overlap.
 */

/* Shorter copies gain nothing over memcpy. */
#define WEFT_LONG_COPY 512
#define WEFT_STRING_COPY 2560
/* Shorter copies have no slow distances. */
#define WEFT_SLOW_DISTANCES_FROM 2048

/* Copies one whole message into or out of shared memory. */
WEFT_API void weft_memcpy_long(void *to, const void *from, size_t size);
static inline void weft_memcpy(void *to, const void *from, size_t size) {
  if (size >= WEFT_LONG_COPY)
    weft_memcpy_long(to, from, size);
  else if (size != 0)
    memcpy(to, from, size);
}

/* A memmove that is not slowed by the trait `slow_distances`. Use it for all other copies of a
 * program's data. */
WEFT_API void weft_memmove_long(void *to, const void *from, size_t size);
static inline void weft_memmove(void *to, const void *from, size_t size) {
  if (size >= WEFT_SLOW_DISTANCES_FROM)
    weft_memmove_long(to, from, size);
  else if (size != 0)
    memmove(to, from, size);
}

/* Each copies one fragment of a long transfer, and may prefetch the page of `own` that follows. */
WEFT_API void weft_memcpy_to_shared(void *shared, const void *own, size_t size);
WEFT_API void weft_memcpy_from_shared(void *own, const void *shared, size_t size);

/* Copies with non-temporal stores, which bypass the caches, or plainly if the processor has none.
 * A reader that weft_peer_is_far() gets the bytes from memory several times faster than from the
 * writer's cache. Call weft_nontemporal_fence() before telling the reader. */
WEFT_API void weft_memcpy_nontemporal(void *to, const void *from, size_t size);

/* The same for a header of at most 64 bytes, followed by a payload of 64 or more.
 * `to` is aligned to 64 bytes, and the copy is padded to a multiple of 64, since one ordinary store
 * would first fetch its line from the reader. */
WEFT_API void weft_gather_nontemporal(void *to, const void *header, size_t header_size,
                                      const void *payload, size_t size);

/* Orders non-temporal stores before later stores, which a release store alone does not. */
static inline void weft_nontemporal_fence(void) {
#ifdef __SSE2__
  __asm__ volatile("sfence" : : : "memory");
#endif
}

/* Fetches a line that this core is about to write. */
static inline void weft_prefetch_to_write(const void *address) {
#ifdef __x86_64__
  /* Compilers emit this only for a named processor, but all processors take it. */
  __asm__("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

/* Call this in each round of a tight loop that polls a line. Otherwise the processor has many loads
 * of it under way, and must undo them all when it changes. */
static inline void weft_spin_pause(void) {
#if defined(__x86_64__)
  __asm__ volatile("pause");
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

#endif
