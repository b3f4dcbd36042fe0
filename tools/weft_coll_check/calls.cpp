#include "tools/weft_coll_check/calls.hpp"

#include "tools/weft_coll_check/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace weft::coll_check {
namespace {

constexpr std::array kind_names{"barrier",        "bcast",     "gather",    "gatherv",
                                "scatter",        "scatterv",  "allgather", "allgatherv",
                                "alltoall",       "alltoallv", "reduce",    "allreduce",
                                "reduce_scatter", "scan",      "exscan",    "neighbor_alltoall"};
constexpr std::array form_names{"blocking", "nonblocking", "persistent"};

// A rank of the graph sends to those that are so far ahead of it.
constexpr std::array neighbour_distances{1, 1, 2};

constexpr std::uint64_t untouched = 0xdeadbeefdeadbeef;
constexpr int everybody = -1;

bool is_any(Kind kind, std::initializer_list<Kind> kinds) {
  return std::ranges::count(kinds, kind) != 0;
}

bool is_reduction(Kind kind) { return kind >= Kind::reduce && kind <= Kind::exscan; }
bool is_uneven(Kind kind) {
  return is_any(kind, {Kind::gatherv, Kind::scatterv, Kind::allgatherv, Kind::alltoallv});
}
bool gathers(Kind kind) { return is_any(kind, {Kind::gather, Kind::gatherv, Kind::reduce}); }
bool scatters(Kind kind) { return is_any(kind, {Kind::bcast, Kind::scatter, Kind::scatterv}); }
// Whether a rank has other data for each receiver.
bool is_personal(Kind kind) {
  return is_any(kind, {Kind::scatter, Kind::scatterv, Kind::alltoall, Kind::alltoallv});
}

std::uint64_t datum(std::uint64_t round, int from, int to, int index) {
  std::uint64_t mixed = round;
  for (const int part : {from, to, index}) {
    mixed = (mixed + static_cast<std::uint64_t>(part)) * 0x9e3779b97f4a7c15;
    mixed ^= mixed >> 29U;
  }
  return mixed;
}

// The halves of a word are the factor and the constant of a linear function. Composing those is
// associative, and does not commute.
std::uint64_t compose(std::uint64_t left, std::uint64_t right) {
  const auto factor = [](std::uint64_t word) {
    return static_cast<std::uint32_t>(word >> 32U) | 1U;
  };
  const std::uint32_t constant =
      factor(right) * static_cast<std::uint32_t>(left) + static_cast<std::uint32_t>(right);
  return std::uint64_t{factor(left) * factor(right)} << 32U | constant;
}

std::uint64_t combine(bool commutes, std::uint64_t left, std::uint64_t right) {
  return commutes ? left + right : compose(left, right);
}

MPI_Datatype type_for(bool has_gaps) {
  static MPI_Datatype spaced = [] {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_UINT64_T, 0, 2 * sizeof(std::uint64_t), &type);
    MPI_Type_commit(&type);
    return type;
  }();
  return has_gaps ? spaced : MPI_UINT64_T;
}

template <bool commutes> MPI_Op own_operation() {
  static MPI_Op operation = [] {
    const auto apply = [](void *left, void *right, int *count, MPI_Datatype *type) {
      const std::size_t stride = *type == MPI_UINT64_T ? 1 : 2;
      auto *results = static_cast<std::uint64_t *>(right);
      for (std::size_t at = 0; at < *count * stride; at += stride)
        results[at] = combine(commutes, static_cast<std::uint64_t *>(left)[at], results[at]);
    };
    MPI_Op made = MPI_OP_NULL;
    MPI_Op_create(apply, commutes, &made);
    return made;
  }();
  return operation;
}

MPI_Op operation_for(const Shape &shape) {
  if (!shape.commutes) return own_operation<false>();
  return shape.has_gaps ? own_operation<true>() : MPI_SUM;
}

std::vector<int> members_of(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group *)) {
  MPI_Group group = MPI_GROUP_NULL, world = MPI_GROUP_NULL;
  get_group(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  MPI_Group_size(group, &size);
  std::vector<int> ranks(size), members(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group_translate_ranks(group, size, ranks.data(), world, members.data());
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return members;
}

} // namespace

Team::Team(MPI_Comm communicator) : comm(communicator), own_side(members_of(comm, MPI_Comm_group)) {
  int is_inter = 0;
  MPI_Comm_test_inter(comm, &is_inter);
  MPI_Comm_rank(comm, &rank);
  has_sides = is_inter != 0;
  others = has_sides ? members_of(comm, MPI_Comm_remote_group) : own_side;
}

MPI_Comm make_graph(MPI_Comm comm) {
  const Team team(comm);
  const int size = static_cast<int>(team.others.size());
  std::vector<int> sources, destinations;
  for (const int distance : neighbour_distances) {
    sources.push_back((team.rank + 2 * size - distance) % size);
    destinations.push_back((team.rank + distance) % size);
  }
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(comm, neighbour_distances.size(), sources.data(), MPI_UNWEIGHTED,
                                 neighbour_distances.size(), destinations.data(), MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &graph);
  return graph;
}

// ---- Buffers ----

Buffer::Buffer(std::size_t elements, bool has_gaps)
    : stride_(has_gaps ? 2 : 1), words_(2 * guard + elements * stride_, untouched) {}

void Buffer::require_equal(const Buffer &expected, const char *name) const {
  const auto [own, right] = std::ranges::mismatch(words_, expected.words_);
  if (own == words_.end()) return;
  const auto word = (own - words_.begin()) - static_cast<std::ptrdiff_t>(guard);
  if (*right == untouched)
    fail(fmt::format("word {} of the {} buffer was written, though it is no part of the result",
                     word, name));
  fail(fmt::format("element {} of the {} buffer is wrong: {}", word / std::ptrdiff_t(stride_), name,
                   *own == untouched ? "it was not written"
                                     : fmt::format("{:#x}, not {:#x}", *own, *right)));
}

// ---- The model ----

Call::Call(const Team &team, const Shape &shape)
    : team_(team), shape_(shape), self_(team.own_side[team.rank]), is_root_(shape.root == self_),
      meets_root_(std::ranges::count(team.others, shape.root) != 0),
      in_place_(shape.in_place && (is_root_ || !(gathers(shape.kind) || scatters(shape.kind)))) {
  round_ = datum(shape.count, int(shape.kind), int(shape.form), shape.root);
  const bool has_root = gathers(shape.kind) || scatters(shape.kind);
  description_ = fmt::format(
      "a {} {} of {} elements{}{}{}{}, on {} ranks{}", form_names.at(std::size_t(shape.form)),
      kind_names.at(std::size_t(shape.kind)), shape.count, shape.has_gaps ? " with gaps" : "",
      shape.in_place ? " in place" : "", shape.commutes ? "" : " that does not commute",
      has_root ? fmt::format(" with the root {}", shape.root) : "", team.own_side.size(),
      team.has_sides ? fmt::format(" that face {}", team.others.size()) : "");
}

Call::~Call() {
  if (request_ != MPI_REQUEST_NULL) MPI_Request_free(&request_);
}

// How many elements go from one member to another. Those of an all-to-all are the same both ways,
// as they must be in place.
int Call::amount(int from, int to) const {
  if (!is_uneven(shape_.kind)) return shape_.count;
  return (from + (is_personal(shape_.kind) ? to : 0) + 1) % 3 * shape_.count;
}

// Uneven blocks lie in reverse order, with a hole after each.
Call::Blocks Call::blocks(const std::vector<int> &members,
                          const std::function<int(int)> &amount_for) const {
  const bool is_reversed = is_uneven(shape_.kind);
  Blocks blocks{std::vector<int>(members.size()), std::vector<int>(members.size())};
  for (std::size_t step = 0; step < members.size(); ++step) {
    const std::size_t rank = is_reversed ? members.size() - 1 - step : step;
    blocks.counts[rank] = amount_for(members[rank]);
    blocks.displacements[rank] = blocks.elements;
    blocks.elements += blocks.counts[rank] + (is_reversed ? 1 : 0);
  }
  return blocks;
}

void Call::fill(Buffer &buffer, int first, int count, int from, int to) const {
  for (int index = 0; index < count; ++index)
    buffer[first + index] = datum(round_, from, to, index);
}

void Call::model_movement() {
  const Kind kind = shape_.kind;
  const auto address = [kind](int to) { return is_personal(kind) ? to : everybody; };
  std::vector<int> sources = team_.others, destinations = team_.others;
  if (!is_personal(kind)) destinations = {everybody};
  if (gathers(kind) && !is_root_) sources.clear();
  if (scatters(kind)) sources.assign(meets_root_ ? 1 : 0, shape_.root);
  if (scatters(kind) && !is_root_) destinations.clear();

  if (request_ == MPI_REQUEST_NULL) {
    sent_ = blocks(destinations, [this](int to) { return amount(self_, to); });
    received_ = blocks(sources, [this](int from) { return amount(from, self_); });
  }
  expected_send_ = Buffer(sent_.elements, shape_.has_gaps);
  expected_receive_ = Buffer(received_.elements, shape_.has_gaps);
  Buffer before = expected_receive_;
  for (std::size_t block = 0; block < destinations.size(); ++block)
    fill(expected_send_, sent_.displacements[block], sent_.counts[block], self_,
         address(destinations[block]));
  for (std::size_t block = 0; block < sources.size(); ++block) {
    const int first = received_.displacements[block], count = received_.counts[block];
    if (!(in_place_ && scatters(kind) && kind != Kind::bcast))
      fill(expected_receive_, first, count, sources[block], address(self_));
    if (in_place_ && !scatters(kind) && (sources[block] == self_ || is_personal(kind)))
      fill(before, first, count, self_, address(sources[block]));
  }
  if (kind == Kind::bcast && is_root_) before = expected_receive_ = expected_send_;
  receive_ = before;
}

void Call::model_reduction() {
  const Kind kind = shape_.kind;
  std::vector<int> operands = team_.others;
  if (kind == Kind::scan || kind == Kind::exscan)
    operands.resize(team_.rank + (kind == Kind::scan ? 1 : 0));
  if (kind == Kind::reduce && !is_root_) operands.clear();

  int first = 0, count = shape_.count, total = shape_.count;
  if (kind == Kind::reduce_scatter) {
    // The vectors of two sides must be equally long.
    if (request_ == MPI_REQUEST_NULL)
      sent_ = blocks(team_.own_side, [this](int member) {
        return shape_.count * (team_.has_sides ? int(team_.others.size()) : (member + 1) % 3);
      });
    first = sent_.displacements[team_.rank];
    count = sent_.counts[team_.rank];
    total = sent_.elements;
  }
  expected_send_ = Buffer(total, shape_.has_gaps);
  fill(expected_send_, 0, total, self_, everybody);
  expected_receive_ = in_place_ ? expected_send_ : Buffer(count, shape_.has_gaps);
  receive_ = expected_receive_;
  for (int index = 0; index < count; ++index)
    for (const int &member : operands) {
      const std::uint64_t operand = datum(round_, member, everybody, first + index);
      std::uint64_t &result = expected_receive_[index];
      result = &member == operands.data() ? operand : combine(shape_.commutes, result, operand);
    }
  // The standard leaves the rest of such a vector undefined, and all of an exscan's on rank 0.
  undefined_ = {count, in_place_ ? total : count};
  if (kind == Kind::exscan && team_.rank == 0) undefined_.first = 0;
}

void Call::model_neighbours() {
  const int size = static_cast<int>(team_.others.size()), count = shape_.count;
  expected_send_ = Buffer(neighbour_distances.size() * count, shape_.has_gaps);
  receive_ = expected_receive_ = expected_send_;
  for (int edge = 0; edge < std::ssize(neighbour_distances); ++edge) {
    const int source = team_.others[(team_.rank + 2 * size - neighbour_distances.at(edge)) % size];
    fill(expected_send_, edge * count, count, self_, edge);
    fill(expected_receive_, edge * count, count, source, edge);
  }
}

// ---- The call itself ----

template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
void Call::make(Blocking *blocking, Nonblocking *nonblocking, Persistent *persistent,
                Arguments... arguments) {
  if (shape_.form == Form::blocking) blocking(arguments..., team_.comm);
  if (shape_.form == Form::nonblocking) nonblocking(arguments..., team_.comm, &request_);
  if (shape_.form != Form::persistent) return;
  if (request_ == MPI_REQUEST_NULL) persistent(arguments..., team_.comm, MPI_INFO_NULL, &request_);
  MPI_Start(&request_);
}

void Call::make() {
  const Kind kind = shape_.kind;
  const void *send = in_place_ && !scatters(kind) ? MPI_IN_PLACE : send_.data();
  void *receive = in_place_ && scatters(kind) ? MPI_IN_PLACE : receive_.data();
  MPI_Datatype type = type_for(shape_.has_gaps);
  MPI_Op op = operation_for(shape_);
  const int count = shape_.count, own = amount(self_, everybody);
  const int *send_counts = sent_.counts.data(), *send_at = sent_.displacements.data();
  const int *counts = received_.counts.data(), *at = received_.displacements.data();
  int root = static_cast<int>(std::ranges::find(team_.others, shape_.root) - team_.others.begin());
  if (!meets_root_) root = is_root_ ? MPI_ROOT : MPI_PROC_NULL;

// NOLINTNEXTLINE(*-macro-usage): only a macro can spell the three names.
#define WEFT_FORMS(Name, name) MPI_##Name, MPI_I##name, MPI_##Name##_init
  switch (kind) {
  case Kind::barrier: return make(WEFT_FORMS(Barrier, barrier));
  case Kind::bcast: return make(WEFT_FORMS(Bcast, bcast), receive_.data(), count, type, root);
  case Kind::gather:
    return make(WEFT_FORMS(Gather, gather), send, count, type, receive, count, type, root);
  case Kind::gatherv:
    return make(WEFT_FORMS(Gatherv, gatherv), send, own, type, receive, counts, at, type, root);
  case Kind::scatter:
    return make(WEFT_FORMS(Scatter, scatter), send, count, type, receive, count, type, root);
  case Kind::scatterv:
    return make(WEFT_FORMS(Scatterv, scatterv), send, send_counts, send_at, type, receive,
                amount(shape_.root, self_), type, root);
  case Kind::allgather:
    return make(WEFT_FORMS(Allgather, allgather), send, count, type, receive, count, type);
  case Kind::allgatherv:
    return make(WEFT_FORMS(Allgatherv, allgatherv), send, own, type, receive, counts, at, type);
  case Kind::alltoall:
    return make(WEFT_FORMS(Alltoall, alltoall), send, count, type, receive, count, type);
  case Kind::alltoallv:
    return make(WEFT_FORMS(Alltoallv, alltoallv), send, send_counts, send_at, type, receive, counts,
                at, type);
  case Kind::reduce: return make(WEFT_FORMS(Reduce, reduce), send, receive, count, type, op, root);
  case Kind::allreduce:
    return make(WEFT_FORMS(Allreduce, allreduce), send, receive, count, type, op);
  case Kind::reduce_scatter:
    return make(WEFT_FORMS(Reduce_scatter, reduce_scatter), send, receive, send_counts, type, op);
  case Kind::scan: return make(WEFT_FORMS(Scan, scan), send, receive, count, type, op);
  case Kind::exscan: return make(WEFT_FORMS(Exscan, exscan), send, receive, count, type, op);
  case Kind::neighbours:
    return make(WEFT_FORMS(Neighbor_alltoall, neighbor_alltoall), send, count, type, receive, count,
                type);
  }
#undef WEFT_FORMS
}

void Call::start() {
  begin_step(description_);
  // A persistent call keeps its buffers, since copying to a vector of the same length does not move
  // it.
  ++round_;
  if (is_reduction(shape_.kind))
    model_reduction();
  else if (shape_.kind == Kind::neighbours)
    model_neighbours();
  else if (shape_.kind != Kind::barrier)
    model_movement();
  send_ = expected_send_;
  make();
}

void Call::finish() {
  begin_step(description_);
  MPI_Wait(&request_, MPI_STATUS_IGNORE);
  for (int index = undefined_.first; index < undefined_.second; ++index)
    expected_receive_[index] = receive_[index];
  send_.require_equal(expected_send_, "send");
  receive_.require_equal(expected_receive_, "receive");
}

} // namespace weft::coll_check
