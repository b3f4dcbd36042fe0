#pragma once

#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/options.hpp"

#include <set>

namespace weft::mpiexec {

// Complains if a rank has loaded an MPI library other than Weft, since such ranks may each take
// themselves for a whole job. Nothing tells mpiexec of that, so it reads the memory maps of its
// descendants, at growing intervals, until each rank has an MPI library.
//
// A look can come too late, and cannot see a library that is linked statically. MPICH then joins
// the job through PMI, but Open MPI would not, so there is a tripwire for it. Open MPI is told of a
// parameter file, which it opens as it starts. This process holds a lease on that file, so Linux
// sends it SIGIO and keeps the opener waiting.
class LibraryWatch {
public:
  using Complain = std::function<void(const std::string &message)>;

  // Construct it before any thread is started.
  LibraryWatch(EventLoop &loop, std::string abi, Complain complain);

  // For the ranks' environment.
  Variables variables() const;

private:
  void set_tripwire();
  void judge_openers();
  void renew_lease();
  void look_after(std::chrono::milliseconds delay);
  void look(std::chrono::milliseconds last_delay);

  EventLoop &loop_;
  std::string abi_;
  Complain complain_;
  std::set<pid_t> cleared_;
  Descriptor leased_file_;
  Descriptor lease_signals_;
};

} // namespace weft::mpiexec
