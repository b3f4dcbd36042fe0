// One collective call, with a model of what it must leave in every word of its buffers.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::coll_check {

enum class Kind {
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  reduce,
  allreduce,
  reduce_scatter,
  scan,
  exscan,
  neighbours
};

enum class Form { blocking, nonblocking, persistent };

// A communicator, with its members' ranks in MPI_COMM_WORLD, from which their data are made.
struct Team {
  explicit Team(MPI_Comm communicator);

  MPI_Comm comm;
  int rank = 0;
  bool has_sides = false;
  std::vector<int> own_side;
  std::vector<int> others; // Whom ranks denote: the other side, if there is one.
};

// What a call is to be like. All members pass the same, except for `has_gaps`.
struct Shape {
  Kind kind;
  int count = 1; // Of a block. The blocks of a call with `v` are up to twice as long, or empty.
  int root = 0;  // Its rank in MPI_COMM_WORLD.
  Form form = Form::blocking;
  bool in_place = false;
  bool has_gaps = false; // A word that the call must not touch follows each element.
  bool commutes = true;
};

// Elements of 64 bits, between guards.
class Buffer {
public:
  Buffer() = default;
  Buffer(std::size_t elements, bool has_gaps);

  std::uint64_t &operator[](std::size_t element) { return words_[guard + element * stride_]; }
  void *data() { return &words_[guard]; }
  void require_equal(const Buffer &expected, const char *name) const;

private:
  static constexpr std::size_t guard = 16;
  std::size_t stride_ = 1;
  std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>(2 * guard);
};

class Call {
public:
  Call(const Team &team, const Shape &shape);
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();

  // Fills the buffers with fresh data and starts the call. A blocking one also ends here.
  void start();
  // Waits for its end, and fails the check unless the buffers are as the model says.
  void finish();

private:
  struct Blocks {
    std::vector<int> counts, displacements;
    int elements = 0;
  };

  int amount(int from, int to) const;
  Blocks blocks(const std::vector<int> &members, const std::function<int(int)> &amount_for) const;
  void fill(Buffer &buffer, int first, int count, int from, int to) const;
  void model_movement();
  void model_reduction();
  void model_neighbours();
  void make();
  template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
  void make(Blocking *blocking, Nonblocking *nonblocking, Persistent *persistent,
            Arguments... arguments);

  const Team &team_;
  Shape shape_;
  int self_;
  bool is_root_, meets_root_, in_place_;
  std::string description_;
  std::uint64_t round_ = 0;
  Blocks sent_, received_;
  Buffer send_, receive_, expected_send_, expected_receive_;
  std::pair<int, int> undefined_; // The range of elements that may hold anything afterwards.
  MPI_Request request_ = MPI_REQUEST_NULL;
};

// A communicator for Kind::neighbours, in which one neighbour occurs twice.
MPI_Comm make_graph(MPI_Comm comm);

} // namespace weft::coll_check
