/* Kind "pml": tagged messages. It matches, orders and paces them over the transports. */
#ifndef WEFT_PML_H
#define WEFT_PML_H

#include <weft/layout.h>
#include <weft/progress.h>

#define WEFT_ANY_SOURCE (-1)
#define WEFT_ANY_TAG (-2)

/* A space of messages that match no others. Messages may arrive before it is opened. */
typedef struct weft_context weft_context;

/* A message that a probe has taken out of matching. */
typedef struct weft_message weft_message;

typedef enum weft_transfer_kind {
  WEFT_SEND,
  WEFT_SEND_SYNCHRONOUS, /* Completes only once it has been matched. */
  WEFT_RECEIVE,
  WEFT_PROBE
} weft_transfer_kind;

/* One send, receive or probe. The caller owns it, and keeps it in place, with its buffer, layout
 * and context, while `result` is WEFT_PENDING. */
typedef struct weft_transfer {
  /* Deferred at the end of a transfer that `start` left pending, unless `run` is NULL. */
  weft_task completion;
  weft_buffer buffer;
  weft_context *context;
  int32_t rank; /* The other side, or WEFT_ANY_SOURCE. */
  int32_t tag;  /* Not negative, or WEFT_ANY_TAG. */
  weft_transfer_kind kind;

  /* Set by the pml: WEFT_PENDING, and then WEFT_OK, WEFT_TRUNCATED, WEFT_CANCELLED, or a result of
   * <weft/failures.h>. */
  weft_result result;
  int32_t matched_rank, matched_tag;
  uint64_t matched_size; /* As sent, even if truncated. */

  uint64_t pml_state[10];
} weft_transfer;

/* One sender's traffic on one context, as its receiver sees it. */
typedef struct weft_inflow {
  const weft_context *context;
  weft_peer peer;
  uint64_t posted;     /* Receives that name this sender; with peer -1, those that name none. */
  uint64_t unexpected; /* Messages that no receive has matched. */
  uint64_t unexpected_bytes;
  int32_t first_unexpected_tag;
} weft_inflow;

/* This process's traffic to one peer on one context. */
typedef struct weft_outflow {
  const weft_context *context;
  weft_peer peer;
  uint64_t queued; /* Sends that have not left. */
  bool throttled;  /* They wait for the receiver's credit. */
} weft_outflow;

/* Totals for one peer since start-up. */
typedef struct weft_traffic {
  weft_peer peer;
  uint64_t messages_sent, bytes_sent;
  /* Records that a pml sends or receives through a transport directly; zero if it uses endpoints.
   * Unequal ends mean "in flight". */
  uint64_t records_sent, records_received;
  uint64_t times_throttled;       /* Sends to the peer ran out of credit. */
  uint64_t peak_unexpected_bytes; /* From all peers, when one of this peer's arrived. */
} weft_traffic;

/* Receives a survey. Each function may be NULL. Streams with nothing to show are left out. */
typedef struct weft_surveyor {
  size_t struct_size;
  void (*inflow)(struct weft_surveyor *self, const weft_inflow *inflow);
  void (*outflow)(struct weft_surveyor *self, const weft_outflow *outflow);
  void (*traffic)(struct weft_surveyor *self, const weft_traffic *traffic);
} weft_surveyor;

/* The id of the context that Weft uses during start-up. */
#define WEFT_START_UP_CONTEXT UINT64_MAX

/* The public head of every context. */
struct weft_context {
  uint64_t id;            /* The same in all members, and never reused. */
  const weft_peer *peers; /* Whom ranks denote; the opener keeps it until close. */
  int32_t size;           /* Of `peers`. */
  int32_t rank;           /* What receivers see as the source. */
  const char *name;       /* For reports; the opener may set it, and keeps it until close. */
};

typedef struct weft_pml {
  size_t struct_size;

  weft_context *(*open_context)(uint64_t id, const weft_peer *peers, int32_t size, int32_t rank);
  /* No transfer on it may be pending. */
  void (*close_context)(weft_context *context);

  /* Sends a run of bytes if that can complete at once; otherwise does nothing and returns false.
   * `flags` are those of a transport's send. */
  bool (*try_send)(weft_context *context, int32_t rank, int32_t tag, const void *data, size_t size,
                   unsigned flags);

  /* Starts a send or receive. Returns true if it is already over; `completion` is then not run. */
  bool (*start)(weft_transfer *transfer);

  /* Fills in the `matched_` members if a message waits. The answer stands until that message is
   * received. With `claim`, also takes it out of matching. */
  bool (*probe)(weft_transfer *probe, weft_message **claim);
  /* As `start`, for a claimed message. */
  bool (*receive_claimed)(weft_transfer *receive, weft_message *message);

  /* Hastens the end of a pending transfer: it is cancelled unless it has been matched. */
  void (*cancel)(weft_transfer *transfer);

  /* Weft calls this when a wait has found nothing to do for a moment, and after a fruitless test.
   * `wait_number` is the same for as long as one wait lasts, and 0 for a test. Returns the time by
   * which to call again, or 0. */
  int64_t (*stalled)(weft_waiter *waiter, uint64_t wait_number);

  void (*survey)(weft_surveyor *surveyor);

  /* May be NULL. As `start`, for a send whose caller waits in Weft until it is over. */
  bool (*start_attended)(weft_transfer *send);

  /* May be NULL. As `stalled`, when the service thread has found nothing to do for a program that
   * computes, and so waits for nobody. */
  int64_t (*unattended)(void);

  /* May both be NULL. As `try_send`, and as `start` for a send, but the receiver finds `source` in
   * its `matched_rank`. That is negative, and only for receives that name their sender. */
  bool (*try_send_as)(weft_context *context, int32_t rank, int32_t tag, const void *data,
                      size_t size, int32_t source);
  bool (*start_as)(weft_transfer *send, int32_t source);

  /* May be NULL. Whether a pending transfer is known to have met its other side, so that only its
   * bytes are missing. */
  bool (*is_under_way)(const weft_transfer *transfer);

  /* May both be NULL, if the pml cannot tolerate failures; see <weft/failures.h>. The first ends
   * every transfer with a dead peer, whose endpoint has failed already. Messages that have arrived
   * whole can still be received, and Weft starts no other transfer with that peer.
   *
   * The second ends the transfers of a context, which may not be open, with `result`, and Weft
   * starts no more on it. Those that have been matched run to their end instead, since the other
   * side may be using the buffer. */
  void (*fail_peer)(weft_peer peer);
  void (*poison)(uint64_t context_id, weft_result result);

  /* May be NULL, which counts as yes. Whether a receive from any source is posted. Fairness then
   * needs every round of polling to include all transports; see weft_poller::is_slow. */
  bool (*has_wildcards)(void);
} weft_pml;

/* The pml of this job. */
WEFT_API const weft_pml *weft_the_pml(void);

#endif
