#pragma once

#include "launch/pmi_wire.hpp"
#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/spawned.hpp"

#include <weft/boot.h>

#include <set>
#include <unordered_map>

namespace weft::mpiexec {

// Serves PMI-1, with the additions of launch/pmi_wire.hpp, to the ranks on this host. It never
// blocks, and it leaves all decisions about the job to its observer.
class PmiServer {
public:
  class Observer {
  public:
    // `pid` differs from the rank's own where a script has started the MPI program.
    virtual void on_join(int rank, pid_t pid) = 0;
    virtual void on_barrier_entered() = 0;
    virtual void on_tell(const std::string &line) = 0;
    // `line` may be empty.
    virtual void on_abort(int rank, int code, const std::string &line) = 0;
    // May throw Error.
    virtual void on_spawn(const Launch &launch) = 0;
    virtual void on_hang_up(int rank) = 0;
    // `offence` continues a sentence that starts with the rank.
    virtual void on_misuse(int rank, const std::string &offence) = 0;

  protected:
    ~Observer() = default;
  };

  PmiServer(EventLoop &loop, Observer &observer, int job_size);

  const std::string &job_name() const { return job_name_; }

  // Returns the rank's end of its connection.
  Descriptor connect(int rank, int program_number);

  // Handles all that the rank has sent so far.
  void serve(int rank);

  // The process that has sent `init` as this rank and not yet `finalize`, or 0. Under a wrapper
  // script it is not the process that mpiexec started.
  pid_t mpi_process(int rank) const { return clients_[rank].mpi_process; }
  bool has_finalized(int rank) const { return clients_[rank].finalized; }
  // Whether it has been through a barrier with the others, as in MPI_Init.
  bool has_passed_fence(int rank) const { return clients_[rank].has_passed_fence; }

  // Says that the rank's MPI process has exited, or executed another program. If it had announced
  // that it might, it counts as having left the job.
  void note_mpi_process_end(int rank);
  // The rank's own process has exited.
  void note_exit(int rank);
  // A rank that has exited, though others are in a barrier that waits for it.
  std::optional<int> rank_awaited_in_vain() const;

private:
  // A rank may join the job many times, and meets the others of the same round.
  struct Client {
    Descriptor socket;
    pmi::LineBuffer received;
    int program_number = 0;
    int round = 0;
    pid_t mpi_process = 0;
    bool finalized = false;
    bool in_barrier = false, has_passed_fence = false;
    bool announced = false, may_exit = false; // As in weft_boot, for the latest round.
  };
  // Ranks that have announced meet in a barrier of their own.
  struct Barrier {
    int round;
    bool of_announced;

    auto operator<=>(const Barrier &) const = default;
    bool holds(const Client &client) const;
    bool awaits(const Client &client) const;
  };

  void handle(int rank, const pmi::WireMessage &message, pid_t sender);
  void join(int rank, pid_t sender);
  void spawn(int rank, const pmi::WireMessage &message);
  void leave(int rank);
  weft_stage stage_of(int rank, int round) const;
  void enter_barrier(int rank);
  void end_full_barriers();
  void answer(int rank, std::string line);
  void disconnect(int rank);

  EventLoop &loop_;
  Observer &observer_;
  std::string job_name_;
  int universe_size_;
  std::vector<Client> clients_;
  std::unordered_map<std::string, std::string> store_;
  std::vector<std::string> seeds_; // By round.
  std::set<Barrier> open_barriers_;
  std::set<int> exited_ranks_;
};

} // namespace weft::mpiexec
