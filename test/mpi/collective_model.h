// Makes any collective call in any form, and checks every word of its buffers against a model.
// Include it after harness.h.
#pragma once

#include <stdint.h>

enum { MOST_RANKS = 40, UNTOUCHED = 0x5a5a5a5a };

// clang-format off
enum kind {
  BARRIER, BCAST, GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV,
  ALLTOALLW, REDUCE, ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, EXSCAN, KIND_COUNT
};
static const char *const kind_names[] = {
  "barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
  "alltoall", "alltoallv", "alltoallw", "reduce", "allreduce", "reduce_scatter",
  "reduce_scatter_block", "scan", "exscan"};
// clang-format on

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT };

// Types that all describe a run of 32-bit words. PAIRED suits even runs only.
enum layout { PLAIN, SPACED, SHIFTED, PAIRED, LAYOUT_COUNT };
static struct {
  int words_per_element, stride, shift;
  MPI_Datatype type;
} layouts[] = {{1, 1, 0, 0}, {1, 2, 0, 0}, {1, 1, 3, 0}, {2, 2, 0, 0}};

enum flavour {
  PREDEFINED, // Plain words, and MPI_SUM.
  DERIVED,    // Types that differ between ranks and sides, or a user's sum over a derived type.
  ORDERED,    // Likewise, but the operation does not commute.
  FLAVOUR_COUNT
};
static MPI_Op operations[FLAVOUR_COUNT];

struct trial {
  enum kind kind;
  enum form form;
  enum flavour flavour;
  bool in_place;
  int words; // In a block. Where blocks may differ, they have none, this many, or twice as many.
  int salt;  // Chooses the root, the layouts and the data.
};

// A word stands for x -> high * x + low. Composing such maps is associative, and depends on order.
static inline uint32_t apply(enum flavour flavour, uint32_t left, uint32_t right) {
  if (flavour != ORDERED) return left + right;
  const uint32_t factor = left >> 16 | 1;
  return factor * (right >> 16 | 1) << 16 | ((factor * right + left) & 0xffff);
}

static inline size_t place_of(enum layout layout, size_t word) {
  return layouts[layout].shift + word * layouts[layout].stride;
}

static inline void apply_all(enum flavour flavour, const uint32_t *in, uint32_t *in_out, int count,
                             MPI_Datatype type) {
  int layout = 0;
  while (layouts[layout].type != type) CHECK_LT(++layout, LAYOUT_COUNT);
  for (int word = 0; word < count * layouts[layout].words_per_element; ++word) {
    const size_t at = place_of(layout, word);
    in_out[at] = apply(flavour, in[at], in_out[at]);
  }
}

static inline void add(void *in, void *in_out, int *count, MPI_Datatype *type) {
  apply_all(DERIVED, in, in_out, *count, *type);
}

static inline void compose(void *in, void *in_out, int *count, MPI_Datatype *type) {
  apply_all(ORDERED, in, in_out, *count, *type);
}

static inline void make_types_and_operations(void) {
  if (layouts[PLAIN].type == MPI_UINT32_T) return;
  layouts[PLAIN].type = MPI_UINT32_T;
  MPI_Type_create_resized(MPI_UINT32_T, 0, 8, &layouts[SPACED].type);
  MPI_Type_create_indexed_block(1, 1, &layouts[SHIFTED].shift, MPI_UINT32_T,
                                &layouts[SHIFTED].type);
  MPI_Type_contiguous(2, layouts[SPACED].type, &layouts[PAIRED].type);
  for (int layout = SPACED; layout < LAYOUT_COUNT; ++layout) MPI_Type_commit(&layouts[layout].type);
  operations[PREDEFINED] = MPI_SUM;
  MPI_Op_create(add, true, &operations[DERIVED]);
  MPI_Op_create(compose, false, &operations[ORDERED]);
}

// A buffer, and an image of what it must hold when the call is over.
struct area {
  enum layout layout;
  uint32_t *memory, *image;
  uint32_t *passed; // To MPI: `memory`, or its twin on a device.
  int twins_memory;
  size_t length, defined_length;
  int first_words[MOST_RANKS];
  int counts[MOST_RANKS], displacements[MOST_RANKS], offsets[MOST_RANKS];
  MPI_Datatype types[MOST_RANKS];
};

#ifdef BUFFERS_ON_DEVICE // See test/gpu/on_device.h.
static inline void make_twin_of(struct area *area) {
  area->twins_memory = next_kind_of_memory();
  area->passed = allocate_in(area->twins_memory, area->length * sizeof(uint32_t));
}
static inline void synchronise(const struct area *area, uint32_t *to, const uint32_t *from) {
  copy_with(area->twins_memory, to, from, area->length * sizeof(uint32_t));
}
static inline void free_twin_of(const struct area *area) {
  free_in(area->twins_memory, area->passed);
}
#else
static inline void make_twin_of(struct area *area) { area->passed = area->memory; }
#define synchronise(area, to, from) ((void)0)
#define free_twin_of(area) ((void)0)
#endif

struct call {
  struct trial trial;
  MPI_Comm comm;
  int rank, size, peers;
  int inter, side; // Of an intercommunicator, whose side 0 must be the one with world rank 0.
  int root, root_argument;
  bool is_root, is_member;
  int round;
  struct area send, receive;
  MPI_Request request;
};

static inline bool is_reduction(enum kind kind) { return kind >= REDUCE; }
static inline bool gathers(enum kind kind) { return kind == GATHER || kind == GATHERV; }
static inline bool scatters(enum kind kind) { return kind == SCATTER || kind == SCATTERV; }
static inline bool is_alltoall(enum kind kind) { return kind >= ALLTOALL && kind <= ALLTOALLW; }
static inline bool scatters_sums(enum kind kind) {
  return kind == REDUCE_SCATTER || kind == REDUCE_SCATTER_BLOCK;
}
static inline bool has_displacements(enum kind kind) {
  return kind == GATHERV || kind == SCATTERV || kind == ALLGATHERV || kind == ALLTOALLV ||
         kind == ALLTOALLW;
}

static inline int words_between(const struct call *call, int from, int to) {
  const struct trial *trial = &call->trial;
  if (call->inter && scatters_sums(trial->kind)) return trial->words * call->peers;
  switch (trial->kind) {
  case GATHERV:
  case ALLGATHERV: return trial->words * ((from + 1) % 3);
  case SCATTERV:
  case REDUCE_SCATTER: return trial->words * ((to + 1) % 3);
  case ALLTOALLV:
  case ALLTOALLW: return trial->words * ((from + to + 1) % 3);
  default: return trial->words;
  }
}

static inline uint32_t word_of(const struct call *call, int side, int from, int to, int index) {
  if (!scatters(call->trial.kind) && !is_alltoall(call->trial.kind)) to = 0;
  const uint32_t origin =
      (((call->trial.salt * 4U + call->round) * 2 + side) * 64 + from) * 64 + to;
  const uint32_t mixed = (origin * 0x9e3779b1U + index) * 0x85ebca6bU;
  return (mixed ^ mixed >> 15) | 0x10000;
}

// Blocks with displacements lie in reverse order, with gaps.
static inline void lay_out(const struct call *call, struct area *area, int blocks, bool sends) {
  const bool displaced = has_displacements(call->trial.kind) && blocks > 0;
  const int unit = layouts[area->layout].words_per_element;
  const bool by_root = !blocks && (scatters(call->trial.kind) || gathers(call->trial.kind));
  int end = 0;
  for (int step = 0; step < (blocks ? blocks : 1); ++step) {
    const int block = displaced ? blocks - 1 - step : step;
    const int peer = by_root ? call->root : block;
    const int words =
        sends ? words_between(call, call->rank, peer) : words_between(call, peer, call->rank);
    area->first_words[block] = end;
    area->counts[block] = words / unit;
    area->displacements[block] = end / unit;
    area->offsets[block] = end * layouts[area->layout].stride * 4;
    area->types[block] = layouts[area->layout].type;
    end += words + (displaced ? 2 : 0);
  }
  area->length = area->defined_length = place_of(area->layout, end) + 4;
  area->memory = malloc(2 * area->length * sizeof(uint32_t));
  area->image = area->memory + area->length;
  make_twin_of(area);
}

static inline int words_in(const struct area *area, int block) {
  return area->counts[block] * layouts[area->layout].words_per_element;
}

static inline void write_block(const struct call *call, const struct area *area, uint32_t *to_words,
                               int block, int side, int from, int to) {
  for (int index = 0; index < words_in(area, block); ++index)
    to_words[place_of(area->layout, area->first_words[block] + index)] =
        word_of(call, side, from, to, index);
}

static inline void model_movement(struct call *call) {
  const enum kind kind = call->trial.kind;
  struct area *send = &call->send;
  struct area *receive = &call->receive;
  const int rank = call->rank;
  const int other_side = call->side ^ call->inter;
  const bool in_place = call->trial.in_place;

  const int send_blocks = scatters(kind) || is_alltoall(kind) ? call->peers : 1;
  for (int to = 0; to < send_blocks; ++to)
    write_block(call, send, send->memory, to, call->side, rank, to);

  if (kind == BCAST || scatters(kind)) {
    const bool is_source = kind == BCAST && call->is_root;
    if (is_source) write_block(call, receive, receive->memory, 0, call->side, rank, 0);
    if (is_source || (call->is_member && !in_place))
      write_block(call, receive, receive->image, 0, is_source ? call->side : other_side, call->root,
                  rank);
  } else if (kind != BARRIER && (!gathers(kind) || call->is_root)) {
    for (int peer = 0; peer < call->peers; ++peer) {
      write_block(call, receive, receive->image, peer, other_side, peer, rank);
      if (in_place && (is_alltoall(kind) || peer == rank))
        write_block(call, receive, receive->memory, peer, call->side, rank, peer);
    }
  }
}

static inline void model_reduction(struct call *call) {
  const enum kind kind = call->trial.kind;
  const struct area *send = &call->send;
  struct area *receive = &call->receive;
  const int last = scatters_sums(kind) ? call->size - 1 : 0;
  const int own = scatters_sums(kind) ? call->rank : 0;
  uint32_t *input = call->trial.in_place ? receive->memory : send->memory;
  for (int index = 0; index < send->first_words[last] + words_in(send, last); ++index)
    input[place_of(send->layout, index)] = word_of(call, call->side, call->rank, 0, index);

  const int operands = kind == SCAN ? call->rank + 1 : kind == EXSCAN ? call->rank : call->peers;
  if (operands == 0) receive->defined_length = 0;
  if (call->trial.in_place && scatters_sums(kind))
    receive->defined_length = place_of(send->layout, words_in(send, own));
  if (kind == REDUCE && !call->is_root) return;
  const int side = call->side ^ call->inter;
  for (int index = 0; index < words_in(send, own); ++index) {
    const int word = send->first_words[own] + index;
    uint32_t sum = word_of(call, side, 0, 0, word);
    for (int from = 1; from < operands; ++from)
      sum = apply(call->trial.flavour, sum, word_of(call, side, from, 0, word));
    receive->image[place_of(receive->layout, index)] = sum;
  }
}

// Gives the buffers new data, as a persistent call needs for each start.
static inline void fill(struct call *call) {
  ++call->round;
  memset(call->send.memory, UNTOUCHED & 0xff, 2 * call->send.length * sizeof(uint32_t));
  memset(call->receive.memory, UNTOUCHED & 0xff, 2 * call->receive.length * sizeof(uint32_t));
  (is_reduction(call->trial.kind) ? model_reduction : model_movement)(call);
  memcpy(call->send.image, call->send.memory, call->send.length * sizeof(uint32_t));
  synchronise(&call->send, call->send.passed, call->send.memory);
  synchronise(&call->receive, call->receive.passed, call->receive.memory);
}

static inline void choose_root(struct call *call) {
  const bool roots_side = !call->inter || call->side == call->trial.salt % 2;
  call->root = call->trial.salt / 2 % (roots_side ? call->size : call->peers);
  call->is_root = roots_side && call->rank == call->root;
  call->is_member = !call->inter || !roots_side;
  call->root_argument = call->is_member ? call->root : call->is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static inline enum layout choose_layout(const struct trial *trial, int variety) {
  if (trial->flavour == PREDEFINED) return PLAIN;
  if (is_reduction(trial->kind)) variety = 0; // All ranks must name the same type.
  return (trial->salt + variety) % (trial->words % 2 ? PAIRED : LAYOUT_COUNT);
}

static inline bool holds_world_rank_0(MPI_Comm comm) {
  MPI_Group world;
  MPI_Group group;
  int rank = 0;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Comm_group(comm, &group);
  MPI_Group_translate_ranks(world, 1, &(int){0}, group, &rank);
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return rank != MPI_UNDEFINED;
}

static inline struct call *prepare(struct trial trial, MPI_Comm comm) {
  make_types_and_operations();
  struct call *call = calloc(1, sizeof *call);
  *call = (struct call){.trial = trial, .comm = comm, .request = MPI_REQUEST_NULL};
  MPI_Comm_rank(comm, &call->rank);
  MPI_Comm_size(comm, &call->size);
  MPI_Comm_test_inter(comm, &call->inter);
  call->peers = call->size;
  if (call->inter) MPI_Comm_remote_size(comm, &call->peers);
  call->side = call->inter && !holds_world_rank_0(comm);
  choose_root(call);

  const enum kind kind = trial.kind;
  const bool only_root_can = gathers(kind) || scatters(kind) || kind == REDUCE;
  call->trial.in_place &= !call->inter && kind > BCAST && (!only_root_can || call->is_root);
  call->send.layout = choose_layout(&trial, call->rank);
  call->receive.layout = choose_layout(&trial, call->rank * 2 + 1);
  const int parts = scatters_sums(kind) ? call->size : 0;
  lay_out(call, &call->send, scatters(kind) || is_alltoall(kind) ? call->peers : parts, true);
  if (is_reduction(kind))
    lay_out(call, &call->receive, parts, true);
  else
    lay_out(call, &call->receive, kind == BCAST || scatters(kind) ? 0 : call->peers, false);
  fill(call);
  return call;
}

#define IN_FORM(form, request, Name, Iname, ...)                                                   \
  ((form) == BLOCKING      ? MPI_##Name(__VA_ARGS__)                                               \
   : (form) == NONBLOCKING ? MPI_##Iname(__VA_ARGS__, request)                                     \
                           : MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request))

// A persistent call is left for the caller to start.
static inline int issue(struct call *call) { // NOLINT(readability-function-cognitive-complexity)
  const struct area *s = &call->send;
  const struct area *r = &call->receive;
  const bool keeps_own = call->trial.in_place && scatters(call->trial.kind);
  const void *from = call->trial.in_place && !keeps_own ? MPI_IN_PLACE : s->passed;
  void *to = keeps_own ? MPI_IN_PLACE : r->passed;
  MPI_Op op = operations[call->trial.flavour];
  const int root = call->root_argument;
#define CALL(...) IN_FORM(call->trial.form, &call->request, __VA_ARGS__, call->comm)
#define ONE(base, area) base, (area)->counts[0], (area)->types[0]
#define EACH(base, area) base, (area)->counts, (area)->displacements, (area)->types[0]
#define TYPED(base, area) base, (area)->counts, (area)->offsets, (area)->types
  switch (call->trial.kind) {
  case BCAST: return CALL(Bcast, Ibcast, ONE(to, r), root);
  case GATHER: return CALL(Gather, Igather, ONE(from, s), ONE(to, r), root);
  case GATHERV: return CALL(Gatherv, Igatherv, ONE(from, s), EACH(to, r), root);
  case SCATTER: return CALL(Scatter, Iscatter, ONE(from, s), ONE(to, r), root);
  case SCATTERV: return CALL(Scatterv, Iscatterv, EACH(from, s), ONE(to, r), root);
  case ALLGATHER: return CALL(Allgather, Iallgather, ONE(from, s), ONE(to, r));
  case ALLGATHERV: return CALL(Allgatherv, Iallgatherv, ONE(from, s), EACH(to, r));
  case ALLTOALL: return CALL(Alltoall, Ialltoall, ONE(from, s), ONE(to, r));
  case ALLTOALLV: return CALL(Alltoallv, Ialltoallv, EACH(from, s), EACH(to, r));
  case ALLTOALLW: return CALL(Alltoallw, Ialltoallw, TYPED(from, s), TYPED(to, r));
  case REDUCE: return CALL(Reduce, Ireduce, from, ONE(to, s), op, root);
  case ALLREDUCE: return CALL(Allreduce, Iallreduce, from, ONE(to, s), op);
  case REDUCE_SCATTER:
    return CALL(Reduce_scatter, Ireduce_scatter, from, to, s->counts, s->types[0], op);
  case REDUCE_SCATTER_BLOCK:
    return CALL(Reduce_scatter_block, Ireduce_scatter_block, from, ONE(to, s), op);
  case SCAN: return CALL(Scan, Iscan, from, ONE(to, s), op);
  case EXSCAN: return CALL(Exscan, Iexscan, from, ONE(to, s), op);
  default: return CALL(Barrier, Ibarrier);
  }
#undef CALL
#undef ONE
#undef EACH
#undef TYPED
}

static inline void verify_area(const struct call *call, const struct area *area, const char *name) {
  const struct trial *trial = &call->trial;
  synchronise(area, area->memory, area->passed);
  for (size_t at = 0; at < area->defined_length; ++at)
    if (area->memory[at] != area->image[at])
      FAIL("%s at rank %d of %d (form %d, flavour %d, in place %d, words %d, salt %d): "
           "word %zu of the %s buffer is %#x, not %#x",
           kind_names[trial->kind], call->rank, call->size, trial->form, trial->flavour,
           trial->in_place, trial->words, trial->salt, at, name, area->memory[at], area->image[at]);
}

static inline void verify(const struct call *call) {
  verify_area(call, &call->receive, "receive");
  verify_area(call, &call->send, "send");
}

static inline void release(struct call *call) {
  if (call->trial.form == PERSISTENT) MPI_Request_free(&call->request);
  CHECK_EQ(call->request, MPI_REQUEST_NULL);
  free_twin_of(&call->send);
  free_twin_of(&call->receive);
  free(call->send.memory);
  free(call->receive.memory);
  free(call);
}

static inline void run_trial(struct trial trial, MPI_Comm comm) {
  struct call *call = prepare(trial, comm);
  issue(call);
  for (int start = 0; start < (trial.form == PERSISTENT ? 2 : 1); ++start) {
    if (trial.form == PERSISTENT) {
      fill(call);
      MPI_Start(&call->request);
    }
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    verify(call);
  }
  release(call);
}

// Each flavour, in place and not, in one form. The salts move the root and the layouts on.
static inline void run_variants(enum kind kind, enum form form, int words, MPI_Comm comm) {
  for (int variant = 0; variant < 2 * FLAVOUR_COUNT; ++variant)
    run_trial((struct trial){kind, form, variant / 2, variant % 2, words,
                             .salt = words % 1000 + form * 7 + variant * 3},
              comm);
}
