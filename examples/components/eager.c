/* A pml component: sends every message at once, and matches it when all of it has arrived, by
 * searching a list. It has no flow control, so a fast sender can fill its receiver's memory, and it
 * cancels no send.
 *
 *   cc -shared -fPIC eager.c -o weft_pml_eager.so $(pkg-config --cflags --libs weft-sdk)
 *   mpiexec -n 4 --mca component_path . --mca pml eager ./app
 */
#include <weft/component.h>
#include <weft/endpoint.h>
#include <weft/pml.h>
#include <weft/report.h>

#include <stdlib.h>
#include <sys/queue.h>

enum { FRAGMENT, MATCHED }; /* Handler ids. Those up to 12 are the pml's. */

/* Leads each fragment. A sender posts all of a message's in a row, and they arrive in order. */
struct envelope {
  uint64_t context, size, offset;
  weft_transfer *synchronous_send; /* The sender's, which it gets back at the match; or NULL. */
  int32_t source, tag;
};

struct weft_message {
  TAILQ_ENTRY(weft_message) link;
  struct envelope envelope;
  weft_peer from;
  char bytes[];
};

struct receive {
  TAILQ_ENTRY(receive) link;
  weft_transfer *transfer;
};

/* One list of each kind serves all contexts, oldest first. */
static TAILQ_HEAD(, weft_message) arriving = TAILQ_HEAD_INITIALIZER(arriving);
static TAILQ_HEAD(, weft_message) unexpected = TAILQ_HEAD_INITIALIZER(unexpected);
static TAILQ_HEAD(, receive) posted = TAILQ_HEAD_INITIALIZER(posted);

static void *allocate(size_t size) {
  void *memory = malloc(size);
  if (!memory) weft_fatal("eager: out of memory");
  return memory;
}

static bool matches(const weft_transfer *receive, const struct envelope *envelope) {
  return receive->context->id == envelope->context &&
         (receive->rank == WEFT_ANY_SOURCE || receive->rank == envelope->source) &&
         (receive->tag == WEFT_ANY_TAG || receive->tag == envelope->tag);
}

/* For a transfer that `start` has left pending, and whose result is now set. */
static void complete(weft_transfer *transfer) {
  if (transfer->completion.run) weft_defer(&transfer->completion);
}

/* ---- Receiving ---- */

static void describe(weft_transfer *transfer, const weft_message *message) {
  transfer->matched_rank = message->envelope.source;
  transfer->matched_tag = message->envelope.tag;
  transfer->matched_size = message->envelope.size;
}

static bool receive_claimed(weft_transfer *receive, weft_message *message) {
  const size_t size = message->envelope.size, room = weft_buffer_size(&receive->buffer);
  describe(receive, message);
  weft_unpack(&receive->buffer, 0, message->bytes, size < room ? size : room);
  receive->result = size > room ? WEFT_TRUNCATED : WEFT_OK;
  if (message->envelope.synchronous_send)
    weft_endpoint_post(weft_endpoint_to(message->from), MATCHED, &message->envelope,
                       sizeof message->envelope, NULL, 0, 0, NULL);
  free(message);
  return true;
}

static bool probe(weft_transfer *probe, weft_message **claim) {
  weft_message *message = TAILQ_FIRST(&unexpected);
  while (message && !matches(probe, &message->envelope)) message = TAILQ_NEXT(message, link);
  if (!message) return false;
  describe(probe, message);
  probe->result = WEFT_OK;
  if (claim) {
    TAILQ_REMOVE(&unexpected, message, link);
    *claim = message;
  }
  return true;
}

static void withdraw(struct receive *receive) {
  TAILQ_REMOVE(&posted, receive, link);
  complete(receive->transfer);
  free(receive);
}

static weft_turn on_fragment(weft_peer from, const void *fragment, size_t size) {
  struct envelope envelope;
  memcpy(&envelope, fragment, sizeof envelope);
  size -= sizeof envelope;
  weft_message *message = TAILQ_FIRST(&arriving);
  while (message && message->from != from) message = TAILQ_NEXT(message, link);
  if (!message) {
    message = allocate(sizeof *message + envelope.size);
    *message = (weft_message){.envelope = envelope, .from = from};
    TAILQ_INSERT_TAIL(&arriving, message, link);
  }
  memcpy(message->bytes + envelope.offset, (const char *)fragment + sizeof envelope, size);
  if (envelope.offset + size < envelope.size) return WEFT_TURN_GOES_ON;

  TAILQ_REMOVE(&arriving, message, link);
  struct receive *receive = TAILQ_FIRST(&posted);
  while (receive && !matches(receive->transfer, &envelope)) receive = TAILQ_NEXT(receive, link);
  if (receive) {
    receive_claimed(receive->transfer, message);
    withdraw(receive);
  } else {
    TAILQ_INSERT_TAIL(&unexpected, message, link);
  }
  return WEFT_TURN_GOES_ON;
}

static void cancel(weft_transfer *transfer) {
  struct receive *receive = TAILQ_FIRST(&posted);
  while (receive && receive->transfer != transfer) receive = TAILQ_NEXT(receive, link);
  if (!receive) return;
  transfer->result = WEFT_CANCELLED;
  withdraw(receive);
}

/* ---- Sending ---- */

/* The endpoint copies what the transport has no room for, so the buffer is free on return. */
static void post(weft_transfer *send) {
  weft_endpoint *to = weft_endpoint_to(send->context->peers[send->rank]);
  struct envelope envelope = {.context = send->context->id,
                              .size = weft_buffer_size(&send->buffer),
                              .synchronous_send = send->kind == WEFT_SEND ? NULL : send,
                              .source = send->context->rank,
                              .tag = send->tag};
  char piece[8192];
  size_t room = to->route.limits.max_message - sizeof envelope;
  if (room > sizeof piece) room = sizeof piece;
  do {
    const size_t left = envelope.size - envelope.offset, size = left < room ? left : room;
    weft_pack(&send->buffer, envelope.offset, piece, size);
    weft_endpoint_post(to, FRAGMENT, &envelope, sizeof envelope, piece, size, 0, NULL);
    envelope.offset += size;
  } while (envelope.offset < envelope.size);
}

static weft_turn on_matched(weft_peer from, const void *answer, size_t size) {
  (void)from, (void)size;
  struct envelope envelope;
  memcpy(&envelope, answer, sizeof envelope);
  envelope.synchronous_send->result = WEFT_OK;
  complete(envelope.synchronous_send);
  return WEFT_TURN_GOES_ON;
}

static bool start(weft_transfer *transfer) {
  transfer->result = transfer->kind == WEFT_SEND ? WEFT_OK : WEFT_PENDING;
  if (transfer->kind != WEFT_RECEIVE) {
    post(transfer);
    return transfer->kind == WEFT_SEND;
  }
  weft_message *message = NULL;
  if (probe(transfer, &message)) return receive_claimed(transfer, message);
  struct receive *receive = allocate(sizeof *receive);
  receive->transfer = transfer;
  TAILQ_INSERT_TAIL(&posted, receive, link);
  return false;
}

static bool try_send(weft_context *context, int32_t rank, int32_t tag, const void *data,
                     size_t size, unsigned flags) {
  (void)flags;
  return start(&(weft_transfer){.buffer = {(void *)data, (int64_t)size, weft_byte_layout()},
                                .context = context,
                                .rank = rank,
                                .tag = tag,
                                .kind = WEFT_SEND});
}

/* ---- The rest of the interface ---- */

static weft_context *open_context(uint64_t id, const weft_peer *peers, int32_t size, int32_t rank) {
  weft_context *context = allocate(sizeof *context);
  *context = (weft_context){.id = id, .peers = peers, .size = size, .rank = rank};
  return context;
}

static void close_context(weft_context *context) { free(context); }

/* No sender is ever held back, so a stalled wait needs no help. */
static int64_t stalled(weft_waiter *waiter, uint64_t wait_number) {
  (void)waiter, (void)wait_number;
  return 0;
}

/* Hang reports then tell what each rank waits for, but not which messages wait for it. */
static void survey(weft_surveyor *surveyor) { (void)surveyor; }

static weft_result open_pml(void) {
  weft_endpoint_handle(FRAGMENT, on_fragment, WEFT_HANDLE_ANYWHERE);
  weft_endpoint_handle(MATCHED, on_matched, WEFT_HANDLE_ANYWHERE);
  return WEFT_OK;
}

static const weft_pml pml = {.struct_size = sizeof pml,
                             .open_context = open_context,
                             .close_context = close_context,
                             .try_send = try_send,
                             .start = start,
                             .probe = probe,
                             .receive_claimed = receive_claimed,
                             .cancel = cancel,
                             .stalled = stalled,
                             .survey = survey};

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "pml",
                                           .name = "eager",
                                           .version = "1.0",
                                           .summary = "An example: every message leaves at once",
                                           .priority = 1, /* It serves only if it is named. */
                                           .interface = &pml,
                                           .open = open_pml};
  return &component;
}
