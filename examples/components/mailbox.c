// A complete transport for Weft: queues of fixed slots in shared memory, between ranks of one host.
//
//   cc -O2 -shared -fPIC mailbox.c -o weft_btl_mailbox.so $(pkg-config --cflags --libs weft-sdk)
//   mpiexec -n 3 --mca component_path "$PWD" --mca btl mailbox,self weft_btl_check
//
// Each rank owns a segment with one queue for every rank of its host. A sender maps the segment and
// fills slots of its queue; the owner polls all queues. Weft holds a lock around every call, so
// only the counters that two processes share are atomic.
#include <weft/btl.h>
#include <weft/component.h>
#include <weft/events.h>
#include <weft/peers.h>
#include <weft/report.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SLOT_COUNT = 32, SLOT_SIZE = 4096, LONGEST_TURN = 16 };

struct slot {
  uint32_t size;
  weft_handler_id handler;
  char bytes[SLOT_SIZE];
};

struct queue {
  _Atomic uint64_t written; // By the sender, once the slot is filled.
  _Atomic uint64_t read;    // By the owner, once the slot is free again.
  weft_peer sender;
  struct slot slots[SLOT_COUNT];
};

struct weft_link {
  weft_peer peer;
  uint64_t segment_id;
  weft_segment *segment; // The peer's; NULL until the first send.
  bool refused;          // The queue was full, so the link owes a weft_btl_ready().
};

static weft_segment *inbox;
static weft_link *links; // By the peer's place on this host.

static weft_param eager_limit = {
    .struct_size = sizeof(weft_param),
    .name = "eager_limit",
    .help = "Largest message sent before its receive is posted.",
    .type = WEFT_PARAM_BYTES,
    .number = 2048,
    .maximum = SLOT_SIZE - WEFT_MAX_HEADER,
};

static weft_counter delivered = {
    .struct_size = sizeof(weft_counter),
    .name = "delivered",
    .help = "Messages that have arrived.",
};

static weft_event found_full = {
    .struct_size = sizeof(weft_event),
    .name = "found_full",
    .help = "A send has found no room in a peer's queue.",
    .fields = "peer",
};

static struct queue *queue_to(const weft_link *link) {
  return (struct queue *)link->segment->base + weft_local_index(weft_self());
}

// Whoever sees a count also sees what its owner did with the slots that it counts.
static uint64_t look(const _Atomic uint64_t *count) {
  return atomic_load_explicit(count, memory_order_acquire);
}

static void advance(_Atomic uint64_t *count) {
  atomic_store_explicit(count, look(count) + 1, memory_order_release);
}

static bool has_room(const struct queue *queue) {
  return look(&queue->written) - look(&queue->read) < SLOT_COUNT;
}

static bool is_empty(const struct queue *queue) {
  return look(&queue->read) == look(&queue->written);
}

static weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  if (peer == weft_self()) return weft_because(WEFT_DECLINED, "it is this process");
  if (!weft_peer_is_local(peer)) return weft_because(WEFT_DECLINED, "it is on another host");
  const void *address = weft_lookup(peer, "mailbox", NULL);
  if (!address) return weft_because(WEFT_DECLINED, "it has no mailbox");

  *link = &links[weft_local_index(peer)];
  (*link)->peer = peer;
  memcpy(&(*link)->segment_id, address, sizeof inbox->id);
  *limits = (weft_link_limits){.eager_limit = eager_limit.number, .max_message = SLOT_SIZE};
  return WEFT_OK;
}

static void *reserve(weft_link *link, size_t size) {
  (void)size; // No message is larger than a slot.
  if (!link->segment) link->segment = weft_segment_attach(link->peer, link->segment_id, NULL);
  if (link->segment->result == WEFT_PENDING) return NULL; // Weft says "ready" once it is mapped.
  if (link->segment->result != WEFT_OK)
    weft_fatal("cannot map the mailbox of rank %d; is memory short?", weft_peer_rank(link->peer));

  struct queue *queue = queue_to(link);
  if (has_room(queue)) return queue->slots[look(&queue->written) % SLOT_COUNT].bytes;
  if (found_full.heard) weft_raise(&found_full, (int64_t[]){link->peer}, 1);
  link->refused = true;
  return NULL;
}

static void commit(weft_link *link, weft_handler_id handler, size_t size, unsigned flags) {
  (void)flags; // Holding a message back would gain nothing.
  struct queue *queue = queue_to(link);
  struct slot *slot = &queue->slots[look(&queue->written) % SLOT_COUNT];
  slot->size = size;
  slot->handler = handler;
  if (look(&queue->written) == 0) queue->sender = weft_self();
  advance(&queue->written);
  weft_wake_peer(link->peer);
}

static bool give_turn(struct queue *queue) {
  if (is_empty(queue)) return false;
  for (int count = 0; count < LONGEST_TURN && !is_empty(queue); ++count) {
    const struct slot *slot = &queue->slots[look(&queue->read) % SLOT_COUNT];
    const weft_turn turn = weft_btl_deliver(queue->sender, slot->handler, slot->bytes, slot->size);
    advance(&queue->read);
    ++delivered.value;
    if (turn == WEFT_TURN_ENDS) break;
  }
  weft_wake_peer(queue->sender); // It may sleep, waiting for room.
  return true;
}

static bool report_room(weft_link *link) {
  if (!link->refused || !has_room(queue_to(link))) return false;
  link->refused = false;
  weft_btl_ready(link->peer);
  return true;
}

static bool poll_mailboxes(void) {
  bool busy = false;
  for (int index = 0; index < weft_local_count(); ++index) {
    busy |= give_turn((struct queue *)inbox->base + index);
    busy |= report_room(&links[index]);
  }
  return busy;
}

static void declare(weft_scope *scope) {
  weft_declare_param(scope, &eager_limit);
  weft_declare_counter(scope, &delivered);
  weft_declare_event(scope, &found_full);
}

static weft_result open_mailbox(void) {
  inbox = weft_segment_create(weft_local_count() * sizeof(struct queue));
  if (!inbox) return WEFT_FAILED; // weft_segment_create() has said why.
  links = calloc(weft_local_count(), sizeof *links);
  if (!links) {
    weft_segment_release(inbox);
    return weft_because(WEFT_FAILED, "out of memory");
  }
  weft_publish("mailbox", &inbox->id, sizeof inbox->id);
  return WEFT_OK;
}

static void close_mailbox(void) {
  weft_log("btl", 1, "mailbox: delivered %" PRIu64 " messages", delivered.value);
  for (int index = 0; index < weft_local_count(); ++index)
    if (links[index].segment) weft_segment_release(links[index].segment);
  free(links);
  weft_segment_release(inbox);
}

static const weft_btl btl = {
    .struct_size = sizeof(weft_btl),
    .reach = reach,
    .reserve = reserve,
    .commit = commit,
    .poll = poll_mailboxes,
    .shares_memory = true, // So collectives and windows may use shared memory too.
};

static const weft_component component = {
    .struct_size = sizeof(weft_component),
    .kind = "btl",
    .name = "mailbox",
    .version = "1.0",
    .summary = "An example: fixed slots in shared memory",
    .priority = 90, // Above sm, so that dropping the file in is enough.
    .interface = &btl,
    .declare = declare,
    .open = open_mailbox,
    .close = close_mailbox,
};

const weft_component *weft_component_v1(void) { return &component; }
