/* Endpoints: the layer between the transports and their clients, which are the pml, osc and io
 * components. An endpoint is one peer. It owns the route to that peer, the backlog of what the
 * transport could not take yet, and the counts of its traffic. There are three ways to use one:
 *
 *   send   a message now, or learn that there is no room and queue a weft_sender
 *   post   a message now or later, at the price of a copy
 *   bulk   read or write a buffer that the peer has exposed
 *
 * Any thread that holds the lock may call these, also from a handler or a callback. Callbacks may
 * run on the service thread. */
#ifndef WEFT_ENDPOINT_H
#define WEFT_ENDPOINT_H

#include <weft/btl.h>
#include <weft/host.h>
#include <weft/layout.h>
#include <weft/params.h>

#include <string.h>

/* Clients only read its members. */
typedef struct weft_endpoint {
  weft_route route;
  uint64_t messages_sent, messages_received;
  size_t backlog_length; /* Posted messages and senders that wait for room. */
  weft_peer peer;
  unsigned copies; /* What the transport can do, as WEFT_COPY_ flags. */
  /* The peer has ended. Sends find no room, posted messages are dropped, and bulk transfers neither
   * touch their buffers nor call `done`. */
  bool has_failed;
} weft_endpoint;

/* Chooses the transport on first use, and makes no connection. If none reaches the peer, the job
 * ends, saying what was tried. Valid until the job ends, or weft_on_forget() tells of the peer. */
WEFT_API weft_endpoint *weft_endpoint_to(weft_peer peer);

/* The rule for collectives, windows and shared file pointers: two processes share memory only if
 * their messages go through shared memory too. So a user who chooses a network within a host gets
 * it for everything. Both processes get the same answer, and asking makes no connection. */
WEFT_API bool weft_may_share_memory(weft_peer peer);

/* Whether a process has no transport through shared memory, so that it may share memory with no
 * other. All processes get the same answer, so a team can act on it without a vote. */
WEFT_API bool weft_peer_rules_out_shared_memory(weft_peer peer);

/* ---- Messages ---- */

/* The handler may also run on the service thread. One without this flag turns asynchronous progress
 * off. */
#define WEFT_HANDLE_ANYWHERE 1u

/* Says who receives the messages that peers' endpoints send with this id. If the id has another
 * handler already, the job ends. */
WEFT_API void weft_endpoint_handle(weft_handler_id id, weft_handler handler, unsigned flags);

/* Returns space for one message, or NULL if there is no room. The caller fills the space and
 * commits it before any other call. */
static inline void *weft_endpoint_reserve(weft_endpoint *to, size_t size) {
  return to->route.btl->reserve(to->route.link, size);
}
static inline void weft_endpoint_commit(weft_endpoint *to, weft_handler_id handler, size_t size,
                                        unsigned flags) {
  to->route.btl->commit(to->route.link, handler, size, flags);
  ++to->messages_sent;
}

/* A hint that a short message will probably be sent in a moment. */
static inline void weft_endpoint_expect_send(weft_endpoint *to) {
  if (to->route.btl->expect_send) to->route.btl->expect_send(to->route.link);
}

/* A shorter payload is best copied into reserved space. A longer one is left to the transport. */
#define WEFT_GATHER_FROM 512

/* Sends header and payload as one message, or returns false if there is no room. */
static inline bool weft_endpoint_send(weft_endpoint *to, weft_handler_id handler,
                                      const void *header, size_t header_size, const void *payload,
                                      size_t size, unsigned flags) {
  const weft_btl *btl = to->route.btl;
  if (size >= WEFT_GATHER_FROM && btl->send && header_size <= WEFT_MAX_HEADER) {
    const bool sent = btl->send(to->route.link, handler, header, header_size, payload, size, flags);
    to->messages_sent += sent;
    return sent;
  }
  char *space = (char *)weft_endpoint_reserve(to, header_size + size);
  if (!space) return false;
  memcpy(space, header, header_size);
  weft_memmove(space + header_size, payload, size);
  weft_endpoint_commit(to, handler, header_size + size, flags);
  return true;
}

/* The same, with `size` of a buffer's packed bytes as the payload, from `offset` on. */
static inline bool weft_endpoint_send_part(weft_endpoint *to, weft_handler_id handler,
                                           const void *header, size_t header_size,
                                           const weft_buffer *buffer, size_t offset, size_t size,
                                           unsigned flags) {
  if (size == 0) return weft_endpoint_send(to, handler, header, header_size, header, 0, flags);
  if (buffer->layout->dense)
    return weft_endpoint_send(to, handler, header, header_size, weft_buffer_run(buffer) + offset,
                              size, flags);
  char *space = (char *)weft_endpoint_reserve(to, header_size + size);
  if (!space) return false;
  memcpy(space, header, header_size);
  weft_pack(buffer, offset, space + header_size, size);
  weft_endpoint_commit(to, handler, header_size + size, flags);
  return true;
}

/* Makes the peer poll soon, even if its program is outside Weft with nothing outstanding. That
 * takes many microseconds on both sides, and may fail silently: repeat it while an answer is late.
 */
WEFT_API void weft_endpoint_interrupt(weft_endpoint *to);

/* ---- Pipelines ---- */

/* A shorter payload is best sent in one message with its header. */
#define WEFT_PIPELINE_FROM 12288

/* Plans a pipeline for at most the first `size` packed bytes of a buffer. Unless the plan's size is
 * zero, there is room for one header. Send it with WEFT_SEND_FRAGMENTS_FOLLOW, and then call
 * weft_endpoint_send_fragments() at once. */
static inline weft_pipeline weft_endpoint_plan_pipeline(weft_endpoint *to,
                                                        const weft_buffer *buffer, size_t size) {
  const weft_pipeline none = {0, 0, 0};
  const weft_btl *btl = to->route.btl;
  if (!btl->plan_pipeline || buffer->layout->on_device) return none;
  return btl->plan_pipeline(to->route.link, buffer->layout->dense ? weft_buffer_run(buffer) : NULL,
                            size);
}

/* The fragments have no header. The peer gets them in order, with no other message between. */
WEFT_API void weft_endpoint_send_fragments(weft_endpoint *to, weft_handler_id handler,
                                           const weft_buffer *buffer, weft_pipeline plan);

/* Lets transports receive a handler's messages in place. `destination` answers
 * weft_btl_destination(), and the handler then gets that same address. */
WEFT_API void weft_endpoint_place(weft_handler_id id,
                                  void *(*destination)(weft_peer from, size_t size));

/* ---- The backlog ---- */

/* Sends a message now, or copies it and sends it as soon as there is room, in order with others
 * that were posted. The caller's own flow control must bound the copies. Unless `held` is NULL, it
 * counts their bytes for as long as they wait. */
WEFT_API void weft_endpoint_post(weft_endpoint *to, weft_handler_id handler, const void *header,
                                 size_t header_size, const void *payload, size_t size,
                                 unsigned flags, weft_level *held);

/* Something that has more to send. Embed it in a struct of your own, with Weft's members zero. */
typedef struct weft_sender {
  /* There may be room. The sender has left the backlog, and joins it again if it finds none. */
  void (*resume)(struct weft_sender *sender);
  void *client;                        /* The client's. */
  struct weft_sender *previous, *next; /* Weft's. */
} weft_sender;

/* After a send has found no room. A sender that is in the backlog already keeps its place. Posted
 * messages go first, and then the senders take turns. */
WEFT_API void weft_endpoint_enqueue(weft_endpoint *to, weft_sender *sender);
/* Takes a sender out of the backlog, if it is there. */
WEFT_API void weft_endpoint_dequeue(weft_endpoint *to, weft_sender *sender);

/* ---- Bulk transfers ---- */

/* Describes an exposed buffer to its peer, in a message of the client's own. */
typedef struct weft_region {
  uint64_t id;
  uint64_t address; /* These four are for the transport's copies. */
  weft_key key;
  uint32_t transport;     /* A hash of its name. A peer whose route differs uses fragments. */
  uint32_t direct_access; /* The WEFT_ACCESS_ flags that the key serves; without one, zero. */
} weft_region;

/* The buffer is too short to be worth a key. */
#define WEFT_EXPOSE_NO_KEY 1u
/* Any read begins at the buffer's start, and this process keeps polling until it conceals the
 * buffer. So the transport may leave part of the work to this side. Only for reading. */
#define WEFT_EXPOSE_ATTENDED 2u

typedef struct weft_exposure {
  weft_buffer buffer; /* Of any layout. */
  unsigned access;    /* WEFT_ACCESS_ flags. */
  unsigned flags;     /* WEFT_EXPOSE_ flags. */
  /* May be NULL. The last fragment of a read has left. Of a read that the transport copies, only
   * the reader knows when it ends. */
  void (*on_sent)(void *client, uint64_t id, void *item);
  void *client, *item; /* The client's. */
} weft_exposure;

/* Lets the peer access a buffer until it is concealed. It cannot fail: what the transport will not
 * copy goes as fragments. */
WEFT_API weft_region weft_expose(weft_endpoint *to, const weft_exposure *exposure);
/* NULL if nothing is exposed under that id. Valid until the next call for this endpoint. */
WEFT_API const weft_exposure *weft_exposure_of(weft_endpoint *to, uint64_t id);
WEFT_API void weft_conceal(weft_endpoint *to, uint64_t id);
/* Visits all that is exposed to the peer. `visit` must neither expose nor conceal. */
WEFT_API void weft_visit_exposures(weft_endpoint *to,
                                   void (*visit)(void *context, const weft_exposure *exposure),
                                   void *context);

/* Moves the first `size` packed bytes of a local buffer to or from a peer's region. The caller
 * keeps within the region, as with memcpy: a transport's copy may not check that. */
typedef struct weft_bulk {
  weft_buffer local; /* Of any layout. */
  size_t size;
  weft_region remote;
  uint64_t remote_offset; /* Into the region's packed bytes. */
  /* A read's bytes are in place. A write's have left, and are in place before the peer handles any
   * later message. */
  void (*done)(struct weft_bulk *bulk);
  bool by_fragments; /* Valid once the transfer is complete. */

  weft_copy copy; /* These are Weft's. */
  weft_endpoint *endpoint;
  unsigned access;
  uint32_t skipped;
} weft_bulk;

/* Each returns true if the transfer is complete already. Otherwise it calls `done` later, and until
 * then `bulk` must stay where it is. */
WEFT_API bool weft_bulk_read(weft_endpoint *from, weft_bulk *bulk);
WEFT_API bool weft_bulk_write(weft_endpoint *to, weft_bulk *bulk);
/* A read that leaves out the first `skipped` of its bytes, which come some other way. */
WEFT_API bool weft_bulk_read_rest(weft_endpoint *from, weft_bulk *bulk, uint32_t skipped);

#endif
