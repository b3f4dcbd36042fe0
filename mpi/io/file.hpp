#pragma once

#include "mpi/communicators/comm.hpp"
#include "mpi/io/access.hpp"
#include "mpi/io/unreported.hpp"
#include "mpi/io/view.hpp"
#include "mpi/point_to_point/request.hpp"
#include "mpi/polling.hpp"

#include <weft/io.h>

#include <functional>
#include <unordered_set>

#pragma GCC visibility push(default)
namespace weft::mpi {

// The component that serves all files. The first call loads it.
weft_io io_component();

// Says 'cannot <action> "<name>"<place>: <cause>', with the class that suits the cause.
Error io_failure(int error_number, std::string_view action, std::string_view name,
                 std::string_view place = "");

// One process's part of a file that a group has opened. It has a communicator of its own, so its
// collective calls cannot match the program's.
class File : public ErrorSource {
public:
  static constexpr Kind kind = Kind::file;

  // The file cannot be accessed until `open` has been called.
  File(Ref<Comm> comm, std::string name, int mode);

  // All three are collective. A file is closed afterwards even if `close` fails.
  void open(std::span<const weft_hint> hints);
  void sync();
  void close();
  // This process's part of `sync`, for a file that the program has left open.
  void flush();
  bool is_open() const { return opened_ != nullptr; }

  Comm &comm() const { return *comm_; }
  const std::string &name() const { return name_; }
  int mode() const { return mode_; }
  const weft_io &io() const { return io_; }
  weft_file *opened() const;

  // The Error for a failed action. `action` completes the sentence "cannot ...".
  Error failure(weft_io_error error, std::string_view action) const;
  void check(weft_io_error error, std::string_view action) const {
    if (error.number != 0) throw failure(error, action);
  }
  void require_readable() const;
  void require_writable() const;
  void require_random_access() const;

  // Collective, and waits for all members. `checks` checks this member's arguments, and returns the
  // value that `what` names. If the checks fail anywhere, or the values differ, this fails
  // everywhere.
  void agree_on(const char *what, const std::function<Count()> &checks);
  // Like `agree_on`, for work that has no value. On the other ranks, the error says "rank N <did>".
  void succeed_together(const char *did, const std::function<void()> &work);

  // For calls with which a program may poll the file.
  void make_progress_now_and_then() {
    polling_.note_work();
    polling_.count_call(*comm_);
  }

  // Returns the shared pointer as it was.
  Count advance_shared_pointer(Count etypes);
  // Both are collective. The first waits until every member has finished with the shared pointer,
  // and the second assumes that they have. Only rank 0 calls `offset`; if that fails, all ranks do.
  Count settled_shared_pointer();
  void set_shared_pointer(const std::function<Count()> &offset);

  // Returns when none of this process's transfers is pending, not even one that it has freed.
  void wait_for_transfers();

  std::shared_ptr<const View> view;
  Count pointer = 0; // The individual one.
  bool atomic = false;
  std::unordered_set<Request *> pending_transfers;
  UnreportedFailures unreported;

  // The split collective that has begun, if `request` is set.
  struct {
    Access access;
    Ref<Request> request;
  } split{};

private:
  bool vote(const char *did, const std::function<Count()> &work);
  void require_no_lost_access();

  Ref<Comm> comm_;
  Polling polling_;
  std::string name_;
  int mode_;
  weft_io io_;
  weft_file *opened_ = nullptr;
};

} // namespace weft::mpi
#pragma GCC visibility pop
