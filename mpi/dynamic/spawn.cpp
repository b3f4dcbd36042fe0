// Spawning. The root opens a port and has the new job started, which connects to it in MPI_Init.
#include "framework/job/contact/call.hpp"
#include "framework/job/contact/conversation.hpp"
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/handshake.hpp"
#include "mpi/dynamic/api.hpp"
#include "mpi/dynamic/lifetime.hpp"
#include "mpi/dynamic/ports.hpp"
#include "mpi/dynamic/programs.hpp"

#include <weft/params.hpp>
#include <weft/progress.hpp>

#include <algorithm>
#include <unistd.h>

namespace weft::mpi {
namespace {

using namespace std::chrono_literals;
using launch::spawn::Program;

const Param<Duration> spawn_timeout{
    "mpi_spawn_timeout", 5min,
    "How long spawned processes may take to get through MPI_Init. Zero for ever."};

// The arguments that only the root need supply.
struct SpawnArguments {
  int count;
  const char *const *commands;
  char **const *argvs;
  const int *maxprocs;
  std::function<const Info *(int)> info;

  // How many processes are asked for.
  int checked_total() const {
    constexpr Count most = 1 << 24;
    if (count < 1) fail(MPI_ERR_ARG, "count is {}, but there must be a command", count);
    Count total = 0;
    for (int index = 0; index < count; ++index)
      total +=
          not_negative(not_null(maxprocs, "array_of_maxprocs")[index], "maxprocs", MPI_ERR_ARG);
    if (total < 1 || total > most)
      fail(MPI_ERR_ARG, "maxprocs asks for {} processes, but a job has from 1 to {}", total, most);
    return static_cast<int>(total);
  }

  Program program(int index) const {
    return program_for(not_null(not_null(commands, "array_of_commands")[index], "command"),
                       argvs != nullptr ? argvs[index] : nullptr, maxprocs[index], info(index),
                       index);
  }
};

// Returns a socket to the new job's first rank.
Descriptor launch(const std::vector<Program> &programs) try {
  if (std::ranges::count(programs, 0, &Program::ranks) == std::ssize(programs))
    throw std::runtime_error("soft leaves no process to start");
  contact::Port port;
  if (launch::spawn::may_be_remote(programs)) open_to_network(port, nullptr);
  launch::spawn::start(programs, port.name());
  std::optional<contact::Port::Caller> caller = port.accept(deadline_after(*spawn_timeout));
  if (!caller) throw std::runtime_error("it has not called MPI_Init in time (mpi_spawn_timeout)");
  // The new job's first message is empty. Text there is an error from the launcher.
  if (!caller->first_message.empty()) throw std::runtime_error(caller->first_message);
  return std::move(caller->socket);
} catch (const std::runtime_error &error) {
  fail(MPI_ERR_SPAWN, "cannot spawn {}{}: {}", programs.front().arguments.front(),
       programs.size() > 1 ? " and the other commands" : "", error.what());
}

// A death in either job makes the spawn fail, which the parents learn from their call and can
// repeat. So the new processes just die: raising an error would end their job and fail the whole
// run.
[[noreturn]] void give_up_joining() { _exit(1); }

Ref<Comm> spawn(const SpawnArguments &arguments, int root, Comm &comm, CodeArray errcodes) {
  require_intra(comm, "comm");
  require_root(root, comm.size());
  const auto mark_unstarted = [&](int count) {
    if (errcodes.array != MPI_ERRCODES_IGNORE)
      std::fill_n(errcodes.array, count, errcodes.outward(MPI_ERR_SPAWN));
    return count;
  };
  // The root marks its codes first, since a death may keep it from telling the others the total.
  const int total = mark_unstarted(std::stoi(from_root(comm, root, MPI_ERR_ARG, [&] {
    return std::to_string(mark_unstarted(arguments.checked_total()));
  })));

  Descriptor socket;
  // A '+' for each process that has started, and a '-' for each that has not.
  const std::string fates = from_root(comm, root, MPI_ERR_SPAWN, [&] {
    std::vector<Program> programs;
    std::string marks;
    for (int index = 0; index < arguments.count; ++index) {
      const int ranks = programs.emplace_back(arguments.program(index)).ranks;
      marks.append(ranks, '+').append(arguments.maxprocs[index] - ranks, '-');
    }
    socket = launch(programs);
    return marks;
  });
  Ref<Comm> children = connect_groups_over(socket.get(), comm, root, MPI_ERR_SPAWN);
  for (int index = 0; errcodes.array != MPI_ERRCODES_IGNORE && index < total; ++index)
    if (fates[index] == '+') errcodes.array[index] = MPI_SUCCESS;
  return children;
}

} // namespace

Ref<Comm> comm_spawn(const char *command, char **argv, int maxprocs, Later<Info> info, int root,
                     Comm &comm, CodeArray errcodes) {
  const auto only_info = [info](int) { return info_or_null(info); };
  return spawn({1, &command, &argv, &maxprocs, only_info}, root, comm, errcodes);
}

Ref<Comm> comm_spawn_multiple(int count, char **commands, char ***argvs, const int *maxprocs,
                              Handles<Info> infos, int root, Comm &comm, CodeArray errcodes) {
  const auto info = [&infos](int index) -> const Info * {
    return infos.unchecked(index) == MPI_INFO_NULL ? nullptr : &infos[index];
  };
  return spawn({count, commands, argvs, maxprocs, info}, root, comm, errcodes);
}

void connect_to_parent() {
  const std::string port = launch::spawn::take_parent_port();
  if (port.empty()) return;
  Descriptor socket;
  try {
    from_root(Comm::world(), 0, MPI_ERR_SPAWN, [&] {
      socket = contact::call_port(port, deadline_after(*spawn_timeout));
      contact::Conversation(socket.get()).send("");
      return std::string();
    });
    Comm::set_parent(connect_groups_over(socket.get(), Comm::world(), 0, MPI_ERR_SPAWN));
  } catch (const Poisoned &) {
    give_up_joining();
  } catch (const Error &error) {
    if (weft_tolerates_failures()) give_up_joining();
    fail(error.code(), "cannot join the job that has spawned this one: {}", error.what());
  }
}

} // namespace weft::mpi
