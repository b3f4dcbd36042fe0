#pragma once

#include "launch/pmi_wire.hpp"
#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/failure.hpp"

namespace weft::mpiexec {

// The supervisor's side of launch/rank_report.hpp.
class ReportServer {
public:
  class Observer {
  public:
    virtual void on_report(const pmi::WireMessage &report) = 0;
    // The MPI program has closed its socket without leaving the job.
    virtual void on_hang_up(pid_t mpi_process) = 0;

  protected:
    ~Observer() = default;
  };

  ReportServer(EventLoop &loop, Observer &observer, const std::string &supervisor, int rank,
               int job_size);

  // Handles the reports that are unread.
  void serve();
  Stage stage() const { return stage_; }

private:
  void accept_clients();
  void admit(int client);

  EventLoop &loop_;
  Observer &observer_;
  int rank_, job_size_;
  Descriptor listener_;
  std::map<int, Descriptor> clients_; // Those that have yet to say who they are.
  Descriptor connection_;
  pid_t mpi_process_ = 0;
  Stage stage_ = Stage::before_init;
};

} // namespace weft::mpiexec
