/* Kind "osc": one-sided access to memory that each member of a team has put in a window.
 *
 * A new window is offered to each component, by priority, and the one that takes it serves all of
 * it. Weft keeps track of epochs, and builds those that involve the target out of `flush` and its
 * own messages. An access must complete whatever its target is doing.
 *
 * Only threads of the program call these functions. Each may weft_wait(), and other threads may
 * then use the same window. <weft/osc.hpp> has helpers for C++. */
#ifndef WEFT_OSC_H
#define WEFT_OSC_H

#include <weft/coll.h>

/* A predefined operation on one type of element. Only Weft makes these, and they last. */
typedef struct weft_arithmetic {
  uint32_t id; /* The same in every process. */
  uint32_t element_size;
  /* Updates `size` bytes of packed elements, of any alignment, with as many operands. NULL if the
   * elements stay as they are. May be called on the service thread. */
  void (*apply)(const struct weft_arithmetic *self, void *elements, const void *operands,
                size_t size);
} weft_arithmetic;

typedef enum weft_window_kind {
  WEFT_WINDOW_GIVEN,     /* Each member brings its memory. */
  WEFT_WINDOW_DYNAMIC,   /* Members attach memory later, and offsets are addresses. */
  WEFT_WINDOW_ALLOCATED, /* The component supplies the memory. */
  WEFT_WINDOW_SHARED     /* Likewise, and every member can load and store all of it. */
} weft_window_kind;

/* Weft keeps it in place, with all it points to, until the window or its component is closed. */
typedef struct weft_window {
  size_t struct_size;
  uint64_t id;            /* The same in all members, and no other window of theirs has it. */
  const weft_peer *peers; /* The peer of each rank. */
  int32_t size, rank;
  weft_window_kind kind;
  const uint64_t *sizes; /* Of each rank's memory. */
  size_t alignment;      /* Wanted of memory that the component supplies; a power of two. */
  bool contiguous;       /* Each rank's memory must begin where the previous rank's ends. */
  /* Where this process can load and store each rank's memory, or NULL. Weft sets its own entry if
   * the memory is given; `open` sets the rest. */
  void **bases;
  /* NULL if the id means nothing. May be called on the service thread. */
  const weft_arithmetic *(*find_arithmetic)(uint32_t id);
} weft_window;

typedef enum weft_rma_kind {
  WEFT_RMA_PUT, /* From `origin`. */
  WEFT_RMA_GET, /* Into `result`. */
  /* Fetches into `result`, unless that has no layout, and applies `origin`. Atomic for each
   * element, and in order with this process's other updates of the same rank. */
  WEFT_RMA_UPDATE
} weft_rma_kind;

typedef struct weft_rma_completion {
  weft_task task;
  weft_result result; /* WEFT_OK, or WEFT_FAILED if the memory was not attached. */
} weft_rma_completion;

/* One access. Its buffers hold at least `size` bytes; what a put or get reads holds no more. */
typedef struct weft_rma {
  size_t struct_size;
  weft_rma_kind kind;
  int32_t rank;
  size_t size;        /* Not zero. */
  weft_buffer target; /* Its base is an offset. Within bounds, unless the window is dynamic. */
  weft_buffer origin, result;
  const weft_arithmetic *arithmetic;
  const void *compare; /* Unless NULL, the one element is updated only if it has these bytes. */
  weft_rma_completion *completion; /* Unless NULL, deferred at the end of a pending access. */
} weft_rma;

/* Makes updates atomic where several processes apply them to the same memory. */
typedef struct weft_rma_mutex {
  void (*lock)(void *state);
  void (*unlock)(void *state);
  void *state;
} weft_rma_mutex;

/* Does a whole access with loads and stores, on a rank's memory that begins at `base`. An update
 * holds the mutex, unless that is NULL, for a few KiB at a time. */
WEFT_API void weft_rma_perform(const weft_rma *rma, void *base, const weft_rma_mutex *mutex);

/* The flush of accesses that were loads and stores. Only a full fence orders a store before a later
 * load, be it a put's or the program's own in a shared window. A get's loads need to be before all
 * that follows even when the flush is local, and so do the program's stores to its own part, if the
 * flush ends a lock. */
static inline void weft_rma_fence(bool locally) {
  if (locally) {
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
    return;
  }
#ifdef __x86_64__
  /* The compiler's fence is a locked write to the return address, which delays the return. */
  __asm__ volatile("lock addl $0, -64(%%rsp)" : : : "memory", "cc");
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

#define WEFT_ALL_RANKS (-1)

/* The component's locks cost messages. Where another component that allows direct copies can serve
 * the same members, Weft takes the locks of an empty window of that one's instead. This component
 * then sees no `lock` or `unlock`, only flushes. */
#define WEFT_OSC_BORROWS_LOCKS 1u
/* Memory that a member brings or attaches may be on a device; see <weft/accelerator.h>. The buffers
 * of an access may be so in any case, and are then not dense. */
#define WEFT_OSC_DEVICE_MEMORY 2u

typedef struct weft_osc {
  size_t struct_size;

  /* All members call it together, and either all or none get weft_because(WEFT_DECLINED, why).
   * Otherwise WEFT_OK, with any `state`, or weft_because(WEFT_FAILED, what memory is lacking). No
   * access starts before every member has returned. Until then it may use the team, under `tag`. */
  weft_result (*open)(const weft_window *window, weft_team *team, int32_t tag, void **state);
  /* Every member has flushed and unlocked. Must not communicate. */
  void (*close)(void *state);

  /* Returns WEFT_OK if the buffers and layouts may be reused, else WEFT_PENDING. The struct `rma`
   * may be reused either way. */
  weft_result (*start)(void *state, const weft_rma *rma);

  /* Waits until the accesses started so far, to one rank or WEFT_ALL_RANKS, have freed their
   * buffers and, unless `locally`, have taken effect and are ordered before all that follows.
   * weft_because(WEFT_FAILED, where) tells, once, of accesses to memory that was not attached. */
  weft_result (*flush)(void *state, int32_t rank, bool locally);

  /* Locks one rank that this process has not locked yet, or, if not `exclusive`, WEFT_ALL_RANKS.
   * Then the other ranks' locks need only be held by the time that an access takes effect. */
  void (*lock)(void *state, int32_t rank, bool exclusive);
  /* Flushes, and undoes a `lock` with the same `rank`. */
  weft_result (*unlock)(void *state, int32_t rank);

  /* For dynamic windows; NULL if `open` declines those. WEFT_OK, or weft_because(WEFT_FAILED, why).
   * Once memory is detached, no access touches it. */
  weft_result (*attach)(void *state, void *base, size_t size);
  weft_result (*detach)(void *state, const void *base);

  /* `open` sets the base of every rank that has memory, and Weft may do a put or get itself, with
   * loads and stores there. `flush` orders those too. */
  bool allows_direct_copies;

  uint64_t flags; /* WEFT_OSC_ flags. */

  /* May be NULL. All members call it together. It returns once all have called it, this member's
   * accesses have freed their buffers, and all accesses to this member have taken effect. No later
   * access may overtake an earlier one. It may use the team under `tag`. Or all return
   * WEFT_DECLINED at once. */
  weft_result (*fence)(void *state, weft_team *team, int32_t tag);

  /* A member has died, or the communicator has been revoked; see <weft/failures.h>. Called for
   * each. Every wait on the window must end soon, and every pending access, with WEFT_PEER_FAILED,
   * as soon as its buffers are free; a `start` that was waiting returns that too. Weft then calls
   * only `flush`, `detach` and `close`, on each survivor at its own time. `close` may wait until no
   * other process can touch the window's memory. If this is NULL, a job that tolerates failures
   * does without the component. */
  void (*fail)(void *state);

  /* May be NULL. Only for a component that allows direct copies, and whose accesses are all
   * complete when `start` returns. Weft may then flush with a memory fence, and may update an
   * element itself while it holds the rank's flag, which lasts as long as the window. A process
   * exchanges true into the flag atomically (acquire), and holds it if it was false. It gives it
   * back by storing false (release). */
  bool *(*update_flag)(void *state, int32_t rank);
} weft_osc;

#endif
