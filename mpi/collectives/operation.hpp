// A collective that the program has asked for, and the three ways in which it can run.
#pragma once

#include "mpi/collectives/host_mirror.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/point_to_point/request.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

class Info;

// A call with lists of blocks makes several vectors, and malloc would show in the latency of a
// short one.
template <class T> using PooledVector = std::vector<T, PoolAllocator<T>>;

// The blocks of one side of a call, where they differ from rank to rank.
struct BlockList {
  PooledVector<Buffer> blocks;
  PooledVector<std::int32_t> ranks; // Of a neighbourhood collective.
  Ref<Datatype> type;               // Of all the blocks, unless each has its own in `types`.
  PooledVector<Ref<Datatype>> types;
  const void *base = nullptr; // The address that the program passed.
};

// A collective whose arguments have been checked. It keeps alive all that `call` points to.
struct Operation {
  Operation(weft_coll_kind kind, Comm &comm)
      : call{.struct_size = sizeof call, .kind = kind}, comm(comm) {}

  struct Lists {
    [[gnu::noinline]] ~Lists() = default; // Keeps it out of the calls that have none.

    BlockList send, receive;
    weft_neighbours neighbours;

    static void *operator new(std::size_t size) { return Pool::take(size); }
    static void operator delete(void *memory, std::size_t size) { Pool::give_back(memory, size); }
  };

  Lists &own_lists() {
    if (!lists) lists = std::make_unique_for_overwrite<Lists>();
    return *lists;
  }

  // How many equal blocks in a row each side has, unless its blocks are listed.
  int blocks_sent() const {
    const bool many = call.kind == WEFT_COLL_SCATTER || call.kind == WEFT_COLL_ALLTOALL;
    return many ? comm->addressed_size() : 1;
  }
  int blocks_received() const {
    const bool many = call.kind == WEFT_COLL_GATHER || call.kind == WEFT_COLL_ALLGATHER ||
                      call.kind == WEFT_COLL_ALLTOALL;
    return many ? comm->addressed_size() : 1;
  }

  Call call;
  Ref<Comm> comm;
  Ref<Datatype> send_type, receive_type;
  Reduction reduction{};
  std::unique_ptr<Lists> lists;
  std::unique_ptr<HostMirror> mirror; // If set, `call` points there in place of a device.
};

Ref<Request> run_nonblocking(Operation &&operation);
Ref<Request> make_persistent(Operation &&operation);

// The blocking, nonblocking and persistent procedures of the collective that `Describe` returns.
template <auto Describe> struct Forms;
template <class... Arguments, Operation (*Describe)(Arguments...)> struct Forms<Describe> {
  static void blocking(Arguments... arguments); // In running.hpp.
  static Ref<Request> nonblocking(Arguments... arguments) {
    return run_nonblocking(Describe(arguments...));
  }
  static Ref<Request> persistent(Arguments... arguments, Info * /*hints*/) {
    return make_persistent(Describe(arguments...));
  }
};

} // namespace weft::mpi
#pragma GCC visibility pop
