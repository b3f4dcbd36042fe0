#include "tools/weft_coll_check/checks.hpp"

#include "tools/weft_coll_check/calls.hpp"
#include "tools/weft_coll_check/spy.hpp"
#include "tools/weft_coll_check/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <list>

namespace weft::coll_check {
namespace {

// Algorithms change with the size: none, one element, an odd few, above the eager limits.
constexpr std::array all_counts{0, 1, 7, 600, 9001, 40003};
constexpr std::array few_counts{3, 9001};
constexpr std::array forms{Form::blocking, Form::nonblocking, Form::persistent};

std::vector<Kind> kinds_from(Kind first, Kind last) {
  std::vector<Kind> kinds;
  for (int kind = int(first); kind <= int(last); ++kind) kinds.push_back(Kind(kind));
  return kinds;
}

std::vector<Kind> common_kinds() { return kinds_from(Kind::barrier, Kind::exscan); }

const Team &world() {
  static const Team team(MPI_COMM_WORLD);
  return team;
}

int world_size() { return static_cast<int>(world().others.size()); }

// Makes each kind of call with each count and in each form. The members take turns as the root.
void sweep(const Team &team, const std::vector<Kind> &kinds, std::span<const int> counts,
           Shape shape = {}) {
  std::vector<int> roots = team.own_side;
  if (team.has_sides) roots.insert(roots.end(), team.others.begin(), team.others.end());
  std::ranges::sort(roots);
  for (const Kind kind : kinds)
    for (std::size_t size = 0; size < counts.size(); ++size)
      for (const Form form : forms) {
        shape.kind = kind;
        shape.count = counts[size];
        shape.form = form;
        shape.root = roots[(size + std::size_t(form)) % roots.size()];
        Call call(team, shape);
        for (int starts = form == Form::persistent ? 2 : 1; starts > 0; --starts) {
          call.start();
          call.finish();
        }
      }
}

void signal(int rank) { MPI_Send(nullptr, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD); }
void await_signal(int rank) {
  MPI_Recv(nullptr, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void check_results() { sweep(world(), common_kinds(), all_counts); }

// Each rank in turn stays out for a while, and listens for another that has left already.
void check_barrier() {
  constexpr double absence_s = 0.02;
  for (const Form form : forms)
    for (const int late : {0, world_size() / 2, world_size() - 1}) {
      Call barrier(world(), {.kind = Kind::barrier, .form = form});
      // Making a persistent call may wait for all ranks, so the second start is the one to watch.
      barrier.start();
      barrier.finish();
      int has_left = 0;
      for (const double end = MPI_Wtime() + absence_s; world().rank == late && MPI_Wtime() < end;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_left, MPI_STATUS_IGNORE);
      if (has_left != 0) fail("another rank has left it before this one has entered");
      barrier.start();
      barrier.finish();
      if (world().rank != late) signal(late);
      for (int rank = 0; rank < world_size() && world().rank == late; ++rank)
        if (rank != late) await_signal(rank);
    }
}

void check_in_place() {
  sweep(world(), kinds_from(Kind::gather, Kind::exscan), all_counts, {.in_place = true});
}

// Only the members of a reduction must have the same layout.
void check_gaps() {
  sweep(world(), kinds_from(Kind::bcast, Kind::exscan), few_counts, {.has_gaps = true});
  sweep(world(), kinds_from(Kind::gather, Kind::exscan), few_counts,
        {.in_place = true, .has_gaps = true});
  sweep(world(), kinds_from(Kind::bcast, Kind::alltoallv), few_counts,
        {.has_gaps = world().rank % 2 != 0});
}

void check_order() {
  for (const bool in_place : {false, true})
    sweep(world(), kinds_from(Kind::reduce, Kind::exscan), all_counts,
          {.in_place = in_place, .commutes = false});
}

// Sums of such unequal numbers are rounded differently in each order.
void check_bits() {
  for (const int count : all_counts) {
    begin_step(fmt::format("an allreduce of {} doubles", count));
    std::vector<double> sums(count), first_sums(count);
    for (int index = 0; index < count; ++index)
      sums[index] = std::sin(index + 7.0 * world().rank) * std::pow(10, (index + world().rank) % 9);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (world().rank == 0) {
      for (int rank = 1; rank < world_size(); ++rank)
        MPI_Send(sums.data(), count, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD);
      continue;
    }
    MPI_Recv(first_sums.data(), count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (sums != first_sums) fail("its result has other bits than that of rank 0");
  }
}

// Each rank starts only when the one before it has started.
void check_no_wait() {
  for (const Kind kind : common_kinds())
    for (const int count : few_counts) {
      Call call(world(), {kind, count, world_size() - 1, Form::nonblocking});
      if (world().rank > 0) await_signal(world().rank - 1);
      call.start();
      if (world().rank + 1 < world_size()) signal(world().rank + 1);
      call.finish();
    }
}

// Calls of every kind are pending at once, twice each, and blocking ones pass between them.
void check_overlap() {
  for (const int count : few_counts) {
    std::list<Call> pending;
    for (const Kind kind : common_kinds()) {
      for (const int root : {0, world_size() - 1})
        pending.emplace_back(world(), Shape{kind, count, root, Form::nonblocking}).start();
      Call blocking(world(), {kind, count});
      blocking.start();
      blocking.finish();
    }
    if (world().rank % 2 != 0) pending.reverse();
    for (Call &call : pending) call.finish();
  }
}

void check_persistent() {
  constexpr int rounds = 4;
  std::list<Call> calls;
  for (const Kind kind : common_kinds())
    for (const int count : few_counts)
      calls.emplace_back(world(), Shape{kind, count, world_size() / 2, Form::persistent});
  // The first round makes them, which all ranks must do in one order.
  for (int round = 0; round < rounds; ++round) {
    for (Call &call : calls) call.start();
    for (Call &call : calls) call.finish();
    if (world().rank % 2 != 0) calls.reverse();
  }
}

void sweep_and_free(MPI_Comm comm, const std::vector<Kind> &kinds) {
  sweep(Team(comm), kinds, few_counts);
  MPI_Comm_free(&comm);
}

template <class Maker> MPI_Comm make_communicator(const Maker &make) {
  begin_step("making a communicator");
  MPI_Comm made = MPI_COMM_NULL;
  spy::set_counting(false);
  make(made);
  spy::set_counting(true);
  return made;
}

MPI_Comm split(int colour, int key) {
  return make_communicator(
      [=](MPI_Comm &part) { MPI_Comm_split(MPI_COMM_WORLD, colour, key, &part); });
}

void check_teams() {
  const int rank = world().rank;
  sweep_and_free(split(0, -rank), common_kinds());
  sweep_and_free(split(rank % 2, rank), common_kinds());
  sweep_and_free(split(rank == 0 ? 0 : 1, rank % 2), common_kinds());
}

void check_parts() {
  MPI_Comm lender = split(0, -world().rank), borrower = split(0, 0);
  spy::borrow_next_context();
  make_communicator([=](MPI_Comm & /*none*/) { MPI_Barrier(lender); });
  sweep(Team(borrower), common_kinds(), few_counts);
  spy::return_context();
  MPI_Comm_free(&borrower);
  MPI_Comm_free(&lender);
}

void check_sides() {
  if (world_size() < 2) return;
  const int first_size = (world_size() + 1) / 3;
  const bool is_first = world().rank < first_size;
  MPI_Comm side = split(is_first ? 0 : 1, 0);
  MPI_Comm both = make_communicator([=](MPI_Comm &made) {
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, is_first ? first_size : 0, 1, &made);
  });
  MPI_Comm_free(&side);
  sweep_and_free(both, kinds_from(Kind::barrier, Kind::reduce_scatter));
}

void check_neighbours() {
  sweep_and_free(make_communicator([](MPI_Comm &graph) { graph = make_graph(MPI_COMM_WORLD); }),
                 {Kind::neighbours});
}

// The root has room for less than the last rank sends.
void check_truncation() {
  if (world_size() < 2) return;
  MPI_Comm comm = split(0, 0);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (const int count : few_counts) {
    begin_step(fmt::format("a gatherv of {} elements, with too little room for one block", count));
    const std::vector<int> own(count, 1);
    std::vector<int> counts(world_size(), count), displacements, all(counts.size() * count);
    for (int rank = 0; rank < world_size(); ++rank) displacements.push_back(rank * count);
    --counts.back();
    int code = MPI_Gatherv(own.data(), count, MPI_INT, all.data(), counts.data(),
                           displacements.data(), MPI_INT, 0, comm);
    MPI_Error_class(code, &code);
    if (all.back() != 0) fail("it has written beyond the block");
    if (world().rank == 0 && code != MPI_ERR_TRUNCATE) fail("its result is not WEFT_TRUNCATED");
  }
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
  sweep_and_free(comm, {Kind::gatherv});
}

constexpr auto checks = std::to_array<Check>({
    {"results", "every kind, size, root and form is right, and writes nothing else", check_results},
    {"barrier", "no rank leaves a barrier before all have entered", check_barrier},
    {"in-place", "calls in place are right", check_in_place},
    {"gaps", "layouts may have gaps, and may differ between ranks", check_gaps},
    {"order", "an operation that does not commute is applied in order of rank", check_order},
    {"bits", "an allreduce gives every rank the same bits", check_bits},
    {"no-wait", "start returns while other ranks have yet to start", check_no_wait},
    {"overlap", "many calls can be pending on one team", check_overlap},
    {"persistent", "ranks may start persistent calls in different orders", check_persistent},
    {"teams", "a team may be any of the ranks, in any order", check_teams},
    {"parts", "a team may have other ranks than its context has", check_parts},
    {"sides", "a team may have two sides", check_sides},
    {"neighbours", "messages between two neighbours pair off in order", check_neighbours},
    {"truncation", "a block that is too long is cut, reported, and harms no later call",
     check_truncation},
});

} // namespace

std::span<const Check> all_checks() { return checks; }

} // namespace weft::coll_check
