#include "mpi/environment/clients.hpp"

#include "framework/job/instance.hpp"
#include "framework/job/joining.hpp"
#include "framework/job/tools.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/communicators/cross_job_tree.hpp"
#include "mpi/dynamic/lifetime.hpp"
#include "mpi/environment/lifetime.hpp"
#include "mpi/io/open_files.hpp"
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/buffered.hpp"

#include <atomic>
#include <cstdlib>
#include <optional>

#include <unistd.h>

namespace weft::mpi {

bool running = false, runs_unobserved = false;
std::recursive_mutex LifetimeLock::mutex_;

// The mutex comes before the lock. A callback may hold the lock already, and so releases it while
// it waits: the mutex's holder may be waiting for the lock.
std::unique_lock<std::recursive_mutex> LifetimeLock::take_mutex() {
  std::optional<progress::Unlocked> unlocked;
  if (progress::threads_may_overlap() && progress::current_call() != nullptr) unlocked.emplace();
  return std::unique_lock(mutex_);
}

namespace {

int clients = 0;
bool in_job = false;
bool tools_are_to_finish = false; // A client has begun since they last did.
bool stays_until_exit = false;
bool world_was_last = false; // Of the clients that have ended.
pid_t original_process = 0;
std::atomic<int> job_rank{-1};

void join_job(instance::Waiting waiting) {
  instance::acquire(waiting);
  Comm::start_all();
  job_rank = instance::job().rank;
  original_process = getpid();
  in_job = true;
}

void disconnect_from_other_jobs() {
  Comm::disconnect_from_guests([](const Comm &) { return true; });
  CrossJobTree::await_disconnects();
}

void finish_all_communication() {
  if (std::exchange(tools_are_to_finish, false)) {
    joining::finish();
    job::tools::finish();
  }
  flush_send_buffers([](const Comm &) { return true; });
  close_ports_and_names();
  disconnect_from_other_jobs();
}

void leave_job() {
  in_job = false;
  finish_all_communication();
  Comm::end_all();
  instance::release();
}

// Leaves the job as the process exits. One that fails between sessions does not, since it would
// wait for ranks that may be waiting for it. A client that is still open may yet be closed by a
// later exit handler.
void leave_at_exit(int status, void * /*context*/) {
  if (!is_original_process()) return;
  const progress::Locked locked("exit");
  stays_until_exit = false;
  if (clients != 0 || !in_job) return;
  if (status == 0 || world_was_last)
    leave_job();
  else
    joining::set_idle(false);
}

void stay_until_exit() {
  if (!std::exchange(stays_until_exit, true)) on_exit(leave_at_exit, nullptr);
}

// The program may reuse all its buffers once the client has ended.
void finish_communication_of(const Object *session) {
  const auto belongs = [session](const Comm &comm) { return comm.group().session() == session; };
  flush_send_buffers(belongs);
  Request::wait_for_orphans([&belongs](const Object *owner) {
    return owner != nullptr && owner->is(Kind::comm) && belongs(*static_cast<const Comm *>(owner));
  });
}

// All ranks leave, or none does: one that has a session open may yet want to meet the others.
void end_world_model() {
  if (clients == 1) {
    finish_all_communication();
  } else {
    finish_communication_of(nullptr);
    Comm::disconnect_from_guests(
        [](const Comm &comm) { return comm.group().session() == nullptr; });
  }
  if (instance::agree_to_leave(clients == 1)) return leave_job();
  finish_communication_of(nullptr);
  stay_until_exit();
}

void end_session(const Object &session) {
  if (clients == 1 && !stays_until_exit) return leave_job();
  finish_communication_of(&session);
}

// Marks the process as idle. Until its next client it may end in any way, even by _exit or exec.
void become_idle() {
  disconnect_from_other_jobs();
  if (clients == 0) joining::set_idle(true);
}

void set_running(bool runs) {
  running = runs;
  runs_unobserved = runs && !tools_are_to_finish;
  progress::allow_hot_calls(runs_unobserved);
}

} // namespace

void add_client(const Object *session) {
  using instance::Waiting;
  if (!in_job) join_job(session != nullptr ? Waiting::for_nobody : Waiting::for_all_ranks);
  if (session != nullptr) stay_until_exit();
  if (clients++ == 0) {
    tools_are_to_finish = job::tools::are_wanted();
    set_running(true);
  }
  joining::set_idle(false);
  if (session == nullptr) joining::await_all_ranks();
}

void drop_client(const Object *session) {
  if (is_original_process()) {
    const std::string loss = finish_open_files(
        [session](const Comm &comm) { return clients == 1 || comm.group().session() == session; });
    if (clients == 1) buffer_detach();
    if (session != nullptr)
      end_session(*session);
    else
      end_world_model();
    // This comes last, so that the other ranks can save their data first.
    if (!loss.empty()) end_job(MPI_ERR_IO, "finalized with a file still open, and " + loss);
  }
  world_was_last = session == nullptr;
  if (--clients == 0) set_running(false);
  if (clients == 0 && in_job && is_original_process()) become_idle();
}

bool is_original_process() { return getpid() == original_process; }

int own_rank() { return job_rank; }

} // namespace weft::mpi
