/* Kind "btl": a transport moves messages to a peer, reliably and in order, and knows nothing of
 * tags.
 *
 * A transport that is full, or not yet connected, says "not now" and later calls weft_btl_ready().
 * It delivers every message that it has accepted, even if the program never calls Weft again. It
 * accepts a message only once connected, so that the peer's first poll after arrival finds it.
 *
 * Any function may also be called on the service thread. All but `poll`, `arm` and `disarm` may be
 * called from within weft_btl_deliver(), weft_btl_ready() and a copy's `done`. */
#ifndef WEFT_BTL_H
#define WEFT_BTL_H

#include <weft/progress.h>

/* A transport's own state for one peer. */
typedef struct weft_link weft_link;

/* Says who receives a message. Up to 12 are the pml's, 13 to 15 the core's, 16 to 19 a transport's
 * own, 20 to 29 an osc's, and 30 and 31 an io's. The rest are free. */
typedef uint8_t weft_handler_id;

/* More may follow at once: the transport may hold the message until a task that it defers has run,
 * or a timer of about a millisecond, whichever comes first. */
#define WEFT_SEND_MAY_HOLD 1u
/* This is the header of a planned pipeline, whose fragments follow at once. */
#define WEFT_SEND_FRAGMENTS_FOLLOW 2u
/* With that: the fragments' bytes do not change until the peer has received them. */
#define WEFT_SEND_FRAGMENTS_STAY 4u
/* With WEFT_SEND_MAY_HOLD: another message is likely to follow before anyone waits for this one, so
 * even a lone one is worth holding. */
#define WEFT_SEND_UNHURRIED 8u

/* Lets one peer reach one region of memory. */
typedef uint64_t weft_key;
#define WEFT_ACCESS_READ 1u
#define WEFT_ACCESS_WRITE 2u

/* A copy between this process's memory and a region that the peer has exposed. */
typedef struct weft_copy {
  void *local;
  uint64_t remote; /* An address in the peer. */
  size_t size;
  weft_key key;
  /* WEFT_OK: the bytes are in place. WEFT_DECLINED: the endpoint sends them all as fragments.
   * May be called on the service thread. */
  void (*done)(struct weft_copy *copy, weft_result result);
} weft_copy;

/* What a link's `read` and `write` are. A one-sided copy ends whatever the peer does meanwhile. A
 * two-sided one needs the peer to poll. A link that chooses between the two has both flags. */
#define WEFT_COPY_ONE_SIDED_READ 1u
#define WEFT_COPY_TWO_SIDED_READ 2u
#define WEFT_COPY_ONE_SIDED_WRITE 4u
#define WEFT_COPY_TWO_SIDED_WRITE 8u
#define WEFT_COPY_ANY_READ (WEFT_COPY_ONE_SIDED_READ | WEFT_COPY_TWO_SIDED_READ)
#define WEFT_COPY_ANY_WRITE (WEFT_COPY_ONE_SIDED_WRITE | WEFT_COPY_TWO_SIDED_WRITE)

/* No client's header is longer. */
#define WEFT_MAX_HEADER 64
/* Weft lowers an eager limit that is higher. */
#define WEFT_MAX_EAGER 67108864
/* Every link carries messages of this size. */
#define WEFT_MIN_MESSAGE 1024

typedef struct weft_link_limits {
  size_t eager_limit; /* The largest payload to send before its receive is posted. */
  size_t max_message; /* At least eager_limit + WEFT_MAX_HEADER, and WEFT_MIN_MESSAGE. */
} weft_link_limits;

/* Bytes that follow a header as a series of messages, so that the peer copies one out while the
 * sender copies the next in. */
typedef struct weft_pipeline {
  size_t size;
  size_t first_size, fragment_size; /* Of the first message, and of each other but the last. */
} weft_pipeline;

typedef struct weft_btl {
  size_t struct_size;

  /* Says whether the transport can serve a peer, and makes no connection. It is called at most once
   * for each peer; the link lives until close or `forget`. WEFT_OK, or weft_because(WEFT_DECLINED,
   * why not). */
  weft_result (*reach)(weft_peer peer, weft_link **link, weft_link_limits *limits);

  /* Returns space for one message of `size` bytes, or says "not now" with NULL. The first call
   * starts connecting. The caller fills the space and commits it, with the same size, before any
   * other call to the transport.
   */
  void *(*reserve)(weft_link *link, size_t size);
  void (*commit)(weft_link *link, weft_handler_id handler, size_t size, unsigned flags);

  /* Sends header and payload as one message, or says "not now" with false. Both may be reused on
   * return. May be NULL, if reserve, copy and commit is as good. */
  bool (*send)(weft_link *link, weft_handler_id handler, const void *header, size_t header_size,
               const void *payload, size_t payload_size, unsigned flags);

  /* One round: gives each peer that has messages a turn of weft_btl_deliver() calls, which lasts
   * until told to end, or for a bounded number. Never blocks; returns whether anything happened.
   * `arm` and `disarm` are as in weft_poller, and may be NULL. */
  bool (*poll)(void);
  void (*arm)(void);
  void (*disarm)(void);

  /* Remote memory; each may be NULL or decline. A key is valid until it is concealed. A read or
   * write returns WEFT_OK if already complete, or WEFT_PENDING and calls `done` later. */
  weft_result (*expose)(weft_link *link, void *base, size_t size, unsigned access, weft_key *key);
  void (*conceal)(weft_link *link, weft_key key);
  weft_result (*read)(weft_link *link, weft_copy *copy);
  weft_result (*write)(weft_link *link, weft_copy *copy);

  /* Frees what the transport keeps for a guest that has ended; its link, if any, is not used again.
   * If this is NULL, `reach` is never asked about a guest; see <weft/peers.h>. */
  void (*forget)(weft_peer guest);
  /* May be NULL. A job on one host is about to meet processes on others: publish addresses that
   * they can reach. Comes at most once. */
  void (*face_other_hosts)(void);

  /* May be NULL. Takes the place of `expose` with WEFT_ACCESS_READ, if every read begins at `base`
   * and this process keeps polling until the reads have ended; only then does it conceal the key.
   * So the transport may leave part of a read's work to this side. If it declines, the bytes go as
   * messages. */
  weft_result (*expose_attended)(weft_link *link, void *base, size_t size, weft_key *key);

  /* Whether the accepted messages would reach their peers even if this process ended now, without
   * closing the transport. May be NULL, if that is always so. */
  bool (*is_flushed)(void);

  /* The WEFT_COPY_ flags of a link. Asked once, after `reach`. If NULL, whichever of `read` and
   * `write` the transport has count as two-sided. */
  unsigned (*copies)(weft_link *link);

  /* Its messages go through memory that both processes map; see weft_may_share_memory(). */
  bool shares_memory;

  /* May be NULL. Plans a pipeline for as many of `size` bytes as is worthwhile, which may be none.
   * `data` is where they lie, or NULL if they are not one run. The plan is a promise: if the next
   * calls send a header of up to WEFT_MAX_HEADER bytes with WEFT_SEND_FRAGMENTS_FOLLOW, and then
   * the fragments, none of them gets "not now". A fragment may be longer than `max_message`. */
  weft_pipeline (*plan_pipeline)(weft_link *link, const void *data, size_t size);

  /* Nothing arrives before `reach` has accepted a peer, so the transport is not polled until then.
   */
  bool idle_until_reached;

  /* May be NULL. Makes the peer's service thread call weft_btl_interrupted(), whatever the peer's
   * program is doing and however full the link is. It may fail silently, since Weft tries again. */
  void (*interrupt)(weft_link *link);

  /* A peer, which `reach` may never have seen, is dead. From now on, deliver nothing from it, and
   * let its copies neither touch memory nor call `done`. Its link is not used again. If this is
   * NULL, a job that tolerates failures does without the transport; see <weft/failures.h>. */
  void (*sever)(weft_peer peer);

  /* May be NULL. Connects to a peer on another host, whichever transport carries its messages, and
   * reports its end or its silence even if nothing is ever sent. WEFT_OK, or
   * weft_because(WEFT_DECLINED, why not). A job that tolerates failures needs one such transport.
   */
  weft_result (*watch)(weft_peer peer);

  /* May be NULL. A hint that the program is about to answer a message, so that the transport can
   * prefetch what a short send would touch. */
  void (*expect_send)(weft_link *link);

  bool poll_is_slow; /* As weft_poller::is_slow. */
} weft_btl;

/* ---- What a transport calls ---- */

typedef enum weft_turn { WEFT_TURN_GOES_ON, WEFT_TURN_ENDS } weft_turn;

/* Hands over one message, from poll only. The bytes need no alignment, and are free on return. */
WEFT_API weft_turn weft_btl_deliver(weft_peer from, weft_handler_id handler, const void *message,
                                    size_t size);

/* Where the receiver of the next message, of this handler and size, will put its bytes; or NULL. A
 * transport that would otherwise stage them may receive them there, and deliver them from there. */
WEFT_API void *weft_btl_destination(weft_peer from, weft_handler_id handler, size_t size);

/* A link that said "not now" may have room. From poll, a watch or a timer. */
WEFT_API void weft_btl_ready(weft_peer peer);

/* A link that has said "not now", and has never accepted a message, cannot connect. The next
 * transport that reaches the peer takes its place, with a warning; if there is none, the peer is
 * lost. The peer may still send through the link. From poll, a watch or a timer. */
WEFT_API void weft_btl_unreachable(weft_peer peer, const char *cause);

/* A peer has called `interrupt`, so this process should poll soon. From a watch. */
WEFT_API void weft_btl_interrupted(void);

/* ---- Direct access, for a transport's own messages and for tools that test one ----
 * Other clients use <weft/endpoint.h>. */

/* The transport of highest priority that reaches a peer. */
typedef struct weft_route {
  const weft_btl *btl;
  weft_link *link;
  weft_link_limits limits;
  const char *name;
} weft_route;

/* Valid as long as the peer's endpoint. If nothing reaches the peer, the job ends, saying what was
 * tried. */
WEFT_API const weft_route *weft_route_to(weft_peer peer);

typedef weft_turn (*weft_handler)(weft_peer from, const void *message, size_t size);
/* The handler runs on whichever thread polls. */
WEFT_API void weft_handle_anywhere(weft_handler_id id, weft_handler handler);
/* The handler runs on threads of the program only, which turns asynchronous progress off. */
WEFT_API void weft_handle(weft_handler_id id, weft_handler handler);

/* Subscribes to weft_btl_ready(), until the job ends. */
WEFT_API void weft_on_ready(void (*ready)(weft_peer peer));

/* Subscribes, until the job ends, to the news that no communicator or group names a guest any more
 * and none will: free what is kept for it. May be called on the service thread. */
WEFT_API void weft_on_forget(void (*forget)(weft_peer guest));

#endif
