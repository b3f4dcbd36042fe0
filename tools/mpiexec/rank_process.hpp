// How a process becomes a rank: the same steps whether mpiexec or a launch engine has started it.
#pragma once

#include "tools/mpiexec/binding.hpp"
#include "tools/mpiexec/output.hpp"
#include "tools/mpiexec/placement.hpp"
#include "tools/mpiexec/rank_environment.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <array>

namespace weft::mpiexec {

// Everything is worked out beforehand, so that the new process makes only system calls and can
// share mpiexec's memory until it runs the program. That spares copying the address space.
class RankProcess {
public:
  RankProcess(const Options &options, const Placement &placement, int rank, const Cpus &cpus);

  // Leads standard output and standard error through `output`.
  void send_output_to(Output &output);
  void give_stream(int stream, Descriptor end) { streams_.at(stream) = std::move(end); }
  void add_variables(const Variables &variables);
  void give_pmi_socket(Descriptor socket);

  // Starts it as a child that does not outlive this thread, with this limit on open files.
  pid_t spawn(const rlimit &open_files);

private:
  void pack();
  void execute();
  [[noreturn]] void throw_failure() const;

  int rank_;
  bool merges_errors_, lets_parent_trace_;
  Words command_;
  std::string executable_;
  std::string directory_;
  Variables variables_;
  Words inherited_names_;
  std::vector<cpu_set_t> cpu_mask_;
  std::array<Descriptor, 3> streams_;
  Descriptor pmi_socket_;

  Words assignments_;
  std::vector<char *> argument_pointers_;
  std::vector<char *> environment_pointers_;

  // Set by `execute`, which returns only if it fails.
  enum class Step { none, bind, enter_directory, run } failed_step_ = Step::none;
  int error_number_ = 0;
};

// How many descriptors mpiexec needs for each rank that it starts itself.
int descriptors_per_rank(const Options &options);

// The line for --report-bindings.
std::string binding_report(int rank, const Cpus &cpus);

} // namespace weft::mpiexec
