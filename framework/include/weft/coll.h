/* Kind "coll": operations that all members of a team make together.
 *
 * Components form a stack, by priority. A call is offered to each in turn until one takes it. All
 * members must choose alike, so a choice may rest only on what all of them know: the team, the
 * kind, the flags, the root, whether the reduction commutes, and sizes in bytes. Where blocks are
 * given by `each`, their sizes are common knowledge only in an allgatherv and a reduce-scatter.
 *
 * The service thread may run the tasks of a pending call, and so make teams and start inner calls,
 * but never those of a reduction that the program has defined. <weft/coll.hpp> wraps these
 * functions for C++. */
#ifndef WEFT_COLL_H
#define WEFT_COLL_H

#include <weft/pml.h>

/* A team is the group of processes behind a communicator, or a subset of it. This is its public
 * part; only Weft makes these. */
typedef struct weft_team {
  weft_context *context;        /* For the team's messages, under the tag of the call. */
  const int32_t *context_ranks; /* What the context calls each rank; NULL if the same. */
  int32_t rank;
  int32_t size; /* How many ranks can be addressed. */
  /* NULL, unless the team has two sides, as an intercommunicator has. Then `size` and the ranks of
   * messages, blocks and roots refer to the other side, and this is the process's own. */
  struct weft_team *own_side;
} weft_team;

static inline int32_t weft_team_context_rank(const weft_team *team, int32_t rank) {
  return team->context_ranks ? team->context_ranks[rank] : rank;
}

static inline weft_peer weft_team_peer(const weft_team *team, int32_t rank) {
  return team->context->peers[weft_team_context_rank(team, rank)];
}

/* A team of some ranks of `whole`, the caller among them. Sends nothing. It shares the context of
 * `whole`, so its calls use the tag of a call on `whole`, and it must be freed first. */
WEFT_API weft_team *weft_team_select(const weft_team *whole, const int32_t *ranks, int32_t size);
WEFT_API void weft_team_free(weft_team *team);

/* Where a component may store the address of the shared cache line that the team's next blocking
 * call will write first. Weft then prefetches that line while it prepares the call. The stored
 * address is only a hint, so it may dangle. */
WEFT_API const void **weft_team_prefetch_hint(weft_team *team);

/* A send or a receive of a collective algorithm. */
typedef struct weft_team_message {
  weft_buffer buffer; /* With no layout, the message is empty. */
  weft_context *context;
  int32_t rank, tag;
  weft_transfer_kind kind;
  weft_result *outcome; /* Unless NULL, set if the transfer's result is not WEFT_OK. */
  bool must_fill;       /* A receive of less than the buffer holds counts as truncated too. */
} weft_team_message;

/* Room for one pending message of a batch. Its members are Weft's. */
typedef struct weft_batch_slot {
  weft_transfer transfer;
  struct weft_batch *batch;
  weft_result *outcome;
  bool must_fill;
} weft_batch_slot;

/* Messages that are awaited together. It stays in place, with its slots, while any is pending. */
typedef struct weft_batch {
  weft_batch_slot *slots; /* One for each message that is added. */
  int32_t used, pending;  /* Start both at zero. With none pending, `used` may be reset. */
  void (*done)(struct weft_batch *batch); /* Called from a task whenever `pending` falls to zero. */
} weft_batch;

/* Begins the message. One that completes at once takes no slot, and does not count as pending. */
WEFT_API void weft_batch_add(weft_batch *batch, const weft_team_message *message);
/* Visits the pending transfers. */
WEFT_API void weft_batch_needs(const weft_batch *batch, weft_need_visitor visit, void *context);

/* "Blocks" are one buffer for each rank. Kinds that end in V give them by `each`. */
typedef enum weft_coll_kind {
  WEFT_COLL_BARRIER,
  WEFT_COLL_BCAST,  /* `send` and `receive` are the same buffer. */
  WEFT_COLL_GATHER, /* The root receives blocks. */
  WEFT_COLL_GATHERV,
  WEFT_COLL_SCATTER, /* The root sends blocks. */
  WEFT_COLL_SCATTERV,
  WEFT_COLL_ALLGATHER, /* All receive blocks. */
  WEFT_COLL_ALLGATHERV,
  WEFT_COLL_ALLTOALL, /* All send and receive blocks. */
  WEFT_COLL_ALLTOALLV,
  WEFT_COLL_REDUCE,
  WEFT_COLL_ALLREDUCE, /* Every rank's result has the same bits. */
  /* `send.buffer` is the whole vector, and `send.each` its consecutive parts, one for each rank of
   * the process's own side. All know their sizes. */
  WEFT_COLL_REDUCE_SCATTER,
  WEFT_COLL_SCAN,
  WEFT_COLL_EXSCAN,
  WEFT_COLL_NEIGHBOURS /* `each` has one buffer for every entry in `neighbours`. */
} weft_coll_kind;

typedef struct weft_blocks {
  weft_buffer buffer;      /* The only buffer, or the first of blocks that follow each other. */
  const weft_buffer *each; /* Or else, unless NULL, every block. */
} weft_blocks;

/* A rank may occur more than once: messages between two ranks pair off in the order listed. */
typedef struct weft_neighbours {
  const int32_t *sources, *destinations;
  int32_t source_count, destination_count;
} weft_neighbours;

/* On a team of two sides: the `root` of the root itself, and of the others on its side,
 * which MPI calls MPI_ROOT and MPI_PROC_NULL. */
#define WEFT_ROOT_HERE (-1)
#define WEFT_ROOT_BESIDE (-2)

/* All members start the team's ordered calls in one order. Others match only by their tags. */
#define WEFT_COLL_ORDERED 1u
/* The caller waits for this call, and starts no other on the team meanwhile. Implies ordered. */
#define WEFT_COLL_BLOCKING 2u
/* A start of a persistent collective. Until weft_coll::forget, every call with this tag is the same
 * one, and begins after the last has ended on this rank. */
#define WEFT_COLL_PERSISTENT 4u

/* One collective. The caller keeps it in place, with all it points to, until it is over. */
typedef struct weft_coll_call {
  size_t struct_size;
  weft_team *team;
  weft_coll_kind kind;
  uint32_t flags;
  int32_t tag; /* Reserved for this call's messages, and for inner calls made one at a time. */
  int32_t root;
  weft_blocks send, receive;
  /* `send` and `receive` overlap: this rank's own block is where it belongs already, or a
   * reduction's result begins where its input does, or an all-to-all's two sides are the same. */
  bool in_place;
  const weft_reduction *reduction;
  const weft_neighbours *neighbours;

  /* Where in the stack to begin: 0 for the top. A component finds it set to just below itself, so
   * it wraps the rest of the stack by starting a copy of the call. */
  int32_t depth;

  /* WEFT_OK at the start. A component that sets WEFT_TRUNCATED still finishes its part. */
  weft_result result;
  /* The caller's. The component calls it, from a task, at the end of a call it left pending. */
  void (*done)(struct weft_coll_call *call);
  void *caller_state;

  /* The component's, while the call is pending: visits the transfers and peers that it awaits. */
  void (*needs)(const struct weft_coll_call *call, weft_need_visitor visit, void *context);
  void *component_state;

  /* Saves asking weft_coll_fingerprint(), unless it is zero or lies beyond `struct_size`. */
  uint32_t fingerprint;
} weft_coll_call;

typedef struct weft_coll {
  size_t struct_size;

  /* May be NULL. Asked once, before the team's first call; must not communicate. WEFT_OK, with any
   * `state`, or weft_because(WEFT_DECLINED, why) to be offered none of the team's calls. */
  weft_result (*join)(weft_team *team, void **state);
  /* May be NULL. No call is pending. Must not communicate. */
  void (*leave)(void *state);

  /* Never waits for another process. Returns WEFT_DECLINED, having done nothing; WEFT_PENDING,
   * having set `needs`; or the result of a call that is already over. */
  weft_result (*start)(weft_coll_call *call, void *state);

  /* May be NULL. The persistent collective of this tag has been freed, so whatever was planned for
   * it can go. Must not communicate. */
  void (*forget)(void *state, int32_t tag);

  /* Its calls end when their context is poisoned, as do all that wait only for transfers; see
   * <weft/failures.h>. Otherwise a job that tolerates failures does without the component. */
  bool tolerates_failures;
} weft_coll;

/* Weft checks that all members make the same call. The messages of a weft_batch carry the call's
 * fingerprint by themselves. A component that moves data in another way sends it along, and calls
 * weft_coll_compare() where a peer's differs from its own; then it finishes its part as best it
 * can.
 */
WEFT_API uint32_t weft_coll_fingerprint(const weft_context *context, int32_t tag);
WEFT_API void weft_coll_compare(const weft_context *context, int32_t tag, weft_peer peer,
                                uint32_t peers_fingerprint);
/* The same, for a call that has ended already. */
WEFT_API void weft_coll_compare_ended(const weft_context *context, weft_peer peer,
                                      uint32_t own_fingerprint, uint32_t peers_fingerprint);

/* Offers the call to the stack, from its `depth` down. Returns WEFT_PENDING, or its result. */
WEFT_API weft_result weft_coll_start(weft_coll_call *call);

#endif
