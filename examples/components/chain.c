/* A collective component in C: a broadcast that each rank passes on to the next. It declines every
 * other call, which the components of lower priority then serve.
 *
 *   cc -shared -fPIC chain.c -o weft_coll_chain.so $(pkg-config --cflags --libs weft-sdk)
 *   mpiexec -n 4 --mca component_path . weft_coll_check chain
 */
#include <weft/coll.h>
#include <weft/component.h>
#include <weft/report.h>

#include <stdlib.h>

/* The state of one call. Several can be pending on a team at once. */
struct broadcast {
  weft_batch batch; /* First, so that the batch's address is this struct's. */
  weft_batch_slot slots[2];
  weft_coll_call *call;
  bool has_sent;
};

static void begin(struct broadcast *broadcast, weft_transfer_kind kind, int32_t rank) {
  weft_coll_call *call = broadcast->call;
  const weft_team_message message = {.buffer = call->receive.buffer,
                                     .context = call->team->context,
                                     .rank = weft_team_context_rank(call->team, rank),
                                     .tag = call->tag,
                                     .kind = kind,
                                     .outcome = &call->result};
  weft_batch_add(&broadcast->batch, &message);
}

/* Passes the data on once they are here, and returns whether this rank's part is over. */
static bool advance(struct broadcast *broadcast) {
  const weft_team *team = broadcast->call->team;
  const int32_t next = (team->rank + 1) % team->size;
  if (broadcast->batch.pending != 0) return false;
  if (!broadcast->has_sent && next != broadcast->call->root) begin(broadcast, WEFT_SEND, next);
  broadcast->has_sent = true;
  return broadcast->batch.pending == 0;
}

static void resume(weft_batch *batch) {
  struct broadcast *broadcast = (struct broadcast *)batch;
  weft_coll_call *call = broadcast->call;
  if (!advance(broadcast)) return;
  free(broadcast);
  call->done(call);
}

/* Hang reports and flow control ask what a pending call waits for. */
static void needs(const weft_coll_call *call, weft_need_visitor visit, void *context) {
  weft_batch_needs(call->component_state, visit, context);
}

static weft_result start(weft_coll_call *call, void *state) {
  (void)state;
  const weft_team *team = call->team;
  /* All ranks must choose alike, and all of them know these two things. */
  if (call->kind != WEFT_COLL_BCAST || team->own_side) return WEFT_DECLINED;

  struct broadcast *broadcast = calloc(1, sizeof *broadcast);
  if (!broadcast) weft_fatal("chain: out of memory");
  broadcast->batch = (weft_batch){.slots = broadcast->slots, .done = resume};
  broadcast->call = call;
  if (team->rank != call->root)
    begin(broadcast, WEFT_RECEIVE, (team->rank + team->size - 1) % team->size);
  if (advance(broadcast)) {
    free(broadcast);
    return call->result;
  }
  call->needs = needs;
  call->component_state = broadcast;
  return WEFT_PENDING;
}

static const weft_coll coll = {.struct_size = sizeof coll, .start = start};

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "coll",
                                           .name = "chain",
                                           .version = "1.0",
                                           .summary = "An example: broadcasts from rank to rank",
                                           .priority = 95, /* Above all of Weft's own. */
                                           .interface = &coll};
  return &component;
}
