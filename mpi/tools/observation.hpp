// One call of the program, as tool components see it. The generated code names each argument that
// means something to them, before the call has checked any; an invalid one is left out.
#pragma once

#include "framework/base/report/call_site.hpp"
#include "mpi/arguments.hpp"
#include "mpi/datatypes/datatype.hpp"

#include <weft/tool.h>

#include <array>
#include <memory>

#pragma GCC visibility push(default)
namespace weft::mpi {

struct Operation;
class Win;

// Room for a call's list of items. A short one needs no allocation, and none is initialised.
template <class Item> class CallList {
public:
  Item *make_room(std::size_t count) {
    if (count <= few_.size()) return few_.data();
    many_ = std::make_unique_for_overwrite<Item[]>(count);
    return many_.get();
  }

private:
  std::array<Item, 16> few_;
  std::unique_ptr<Item[]> many_;
};

class Observation {
public:
  // Whether a call that finds `runs_unobserved` false is yet to be observed. Throws if MPI is not
  // running.
  static bool is_due();
  // Tells the tools of the collective that this thread's call is about to start.
  static void describe(Operation &operation, unsigned flags);

  Observation(const char *name, const void *return_address);
  ~Observation();
  Observation(const Observation &) = delete;
  Observation &operator=(const Observation &) = delete;

  void on_comm(const void *comm);
  void on_window(const void *window);
  void sends(const void *base, Count count, const void *type);
  void receives(const void *base, Count count, const void *type);
  void to(int rank, int tag);
  void from(int rank, int tag);
  void in_partitions(int rank, Count partitions, Count count, const void *type);
  void on_target(int rank);
  void accesses(Count displacement, Count count, const void *type);
  void locks(int lock_type) { call_.is_exclusive = lock_type == MPI_LOCK_EXCLUSIVE; }
  void asserts(int modes) {
    call_.ends_no_epoch = (modes & MPI_MODE_NOPRECEDE) != 0;
    call_.begins_no_epoch = (modes & MPI_MODE_NOSUCCEED) != 0;
  }
  void takes_requests(HandleArray requests, int count);
  void takes_message(const void *message);
  void frees(Kind kind, const void *handle);

  // The addresses of the call's outputs.
  const int *flag = nullptr, *index = nullptr, *outcount = nullptr, *indices = nullptr;
  template <class Handle> void makes(Kind kind, Handle *handle) {
    (kind == Kind::request ? new_request_ : made_) = {kind, handle};
  }
  // Returns the statuses to pass on, since tools want them even if the program does not.
  MPI_Status *fills(MPI_Status *statuses, bool one_for_each_request);

  // Between these two, the generated code makes the call again.
  void begin();
  int end(int error);

private:
  struct Output {
    Kind kind{};
    const void *address = nullptr;
    const void *handle() const;
  };

  void list_completions();

  weft_call call_;
  Observation *&current_; // This thread's innermost.
  Observation *outer_;
  const void *caller_;
  const call_site::Note note_{caller_}; // The repeated call returns into Weft, and not the program.
  std::uint64_t busy_rounds_ = 0;       // As the call began.
  Win *window_ = nullptr;
  Ref<Object> communicator_; // Keeps the context alive, whatever another thread frees.
  Output made_, new_request_;
  MPI_Status *statuses_ = nullptr;
  bool has_requests_ = false, is_under_way_ = false;
  // The program may free these in a callback, or on another thread.
  std::array<Ref<Datatype>, 3> types_;
  CallList<MPI_Status> own_statuses_;
  CallList<weft_object_id> requests_;
  CallList<weft_completion> completions_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
