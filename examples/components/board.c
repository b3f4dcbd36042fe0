/* A one-sided component: a window of MPI_Win_allocate is one segment that all its ranks map, so an
 * access is a copy. It declines other windows, and those that span hosts.
 *
 *   cc -shared -fPIC board.c -o weft_osc_board.so $(pkg-config --cflags --libs weft-sdk)
 *   mpiexec -n 4 --mca component_path . --mca osc_base_verbose 2 ./app
 */
#include "await.h"

#include <weft/component.h>
#include <weft/endpoint.h>
#include <weft/osc.h>
#include <weft/peers.h>
#include <weft/report.h>

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The segment begins with one of these for each rank. The ranks' memory follows. */
struct locks {
  atomic_int holders;  /* Of MPI_Win_lock; -1 while one has it exclusively. */
  atomic_bool is_busy; /* Somebody is applying an update. */
};

struct board {
  const weft_window *window;
  weft_segment *segment;
  struct locks *locks;
};

static void yield(void *nothing) {
  (void)nothing;
  sched_yield();
}

static bool never(weft_waiter *waiter) {
  (void)waiter;
  return false;
}

/* The rank that this one waits for may need its messages, or its core. A real component would sleep
 * in weft_wait(), and be woken by weft_wake_peer(). */
static void let_others_work(void) {
  weft_test(&(weft_waiter){.done = never});
  weft_outside(yield, NULL);
}

static size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* Returns the size of the segment. With its `base`, also notes where each rank's memory is. */
static size_t lay_out(const weft_window *window, char *base) {
  size_t end = (size_t)window->size * sizeof(struct locks);
  for (int32_t rank = 0; rank < window->size; ++rank) {
    if (rank == 0 || !window->contiguous) end = rounded_up(rounded_up(end, 64), window->alignment);
    if (base) window->bases[rank] = base + end;
    end += window->sizes[rank];
  }
  return end;
}

static weft_result open_window(const weft_window *window, weft_team *team, int32_t tag,
                               void **state) {
  /* Every member gets the same answers here, so all decline or none does. */
  if (window->kind != WEFT_WINDOW_ALLOCATED && window->kind != WEFT_WINDOW_SHARED)
    return weft_because(WEFT_DECLINED, "the program brings its own memory");
  if (window->alignment > 4096) return weft_because(WEFT_DECLINED, "a segment begins on any page");
  for (int32_t rank = 0; rank < window->size; ++rank) {
    const weft_peer peer = window->peers[rank];
    if (weft_peer_is_guest(peer) || !weft_peer_is_local(peer) ||
        weft_peer_rules_out_shared_memory(peer))
      return weft_because(WEFT_DECLINED, "its ranks cannot all share memory");
  }

  weft_segment *segment = window->rank == 0 ? weft_segment_create(lay_out(window, NULL)) : NULL;
  uint64_t news[2] = {segment != NULL, segment ? segment->id : 0};
  await_call((weft_coll_call){.team = team,
                              .kind = WEFT_COLL_BCAST,
                              .tag = tag,
                              .send = bytes_at(news, sizeof news),
                              .receive = bytes_at(news, sizeof news)});
  if (!news[0]) return weft_because(WEFT_FAILED, "rank 0 cannot create the window's segment");
  if (!segment) {
    segment = weft_segment_attach(window->peers[0], news[1], NULL);
    while (segment->result == WEFT_PENDING) let_others_work();
    if (segment->result != WEFT_OK) weft_fatal("board: cannot map a window's segment");
  }

  struct board *board = *state = malloc(sizeof *board);
  if (!board) weft_fatal("board: out of memory");
  *board = (struct board){window, segment, segment->base};
  lay_out(window, segment->base);
  weft_log("osc", 2, "board: serves a window of %d ranks", window->size);
  return WEFT_OK;
}

static void close_window(void *state) {
  weft_segment_release(((struct board *)state)->segment);
  free(state);
}

static void begin_update(void *locks) {
  while (atomic_exchange(&((struct locks *)locks)->is_busy, true)) sched_yield();
}

static void end_update(void *locks) { atomic_store(&((struct locks *)locks)->is_busy, false); }

static weft_result start(void *state, const weft_rma *rma) {
  const struct board *board = state;
  const weft_rma_mutex mutex = {begin_update, end_update, &board->locks[rma->rank]};
  weft_rma_perform(rma, board->window->bases[rma->rank], &mutex);
  return WEFT_OK;
}

/* Every access is over when `start` returns, so a flush only has to order them. */
static weft_result flush(void *state, int32_t rank, bool locally) {
  (void)state, (void)rank, (void)locally;
  atomic_thread_fence(memory_order_seq_cst);
  return WEFT_OK;
}

static void lock(void *state, int32_t rank, bool exclusive) {
  const struct board *board = state;
  if (rank == WEFT_ALL_RANKS) {
    for (int32_t each = 0; each < board->window->size; ++each) lock(state, each, false);
    return;
  }
  for (atomic_int *holders = &board->locks[rank].holders;; let_others_work()) {
    int seen = atomic_load(holders);
    if ((exclusive ? seen == 0 : seen >= 0) &&
        atomic_compare_exchange_strong(holders, &seen, exclusive ? -1 : seen + 1))
      return;
  }
}

static weft_result unlock(void *state, int32_t rank) {
  const struct board *board = state;
  for (int32_t each = 0; each < board->window->size; ++each) {
    atomic_int *holders = &board->locks[each].holders;
    if (rank == each || rank == WEFT_ALL_RANKS)
      atomic_fetch_add(holders, atomic_load(holders) < 0 ? 1 : -1);
  }
  return WEFT_OK;
}

static const weft_osc osc = {.struct_size = sizeof osc,
                             .open = open_window,
                             .close = close_window,
                             .start = start,
                             .flush = flush,
                             .lock = lock,
                             .unlock = unlock};

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "osc",
                                           .name = "board",
                                           .version = "1.0",
                                           .summary = "An example: windows in one shared segment",
                                           .priority = 90, /* Above all of Weft's own. */
                                           .interface = &osc};
  return &component;
}
