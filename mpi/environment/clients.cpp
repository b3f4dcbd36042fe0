#include "mpi/environment/clients.hpp"

#include "framework/instance.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/dynamic/lifetime.hpp"
#include "mpi/environment/lifetime.hpp"
#include "mpi/io/open_files.hpp"
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/buffered.hpp"

#include <atomic>
#include <cstdlib>

#include <unistd.h>

namespace weft::mpi {

bool running = false;
std::recursive_mutex Starting::mutex_;

namespace {

int clients = 0;
bool in_job = false;
bool stays_until_exit = false;
pid_t founding_process = 0;
std::atomic<int> job_rank{-1};

void join_job() {
  instance::acquire();
  Comm::start_all();
  job_rank = instance::job().rank;
  founding_process = getpid();
  in_job = true;
}

void leave_job() {
  in_job = false;
  flush_send_buffers([](const Comm &) { return true; });
  close_ports_and_names();
  Comm::end_all();
  instance::release();
}

// A process that fails must not wait for ranks that may be waiting for it. A client that is still
// open may yet be closed by a later exit handler.
void leave_at_exit(int status, void * /*context*/) {
  if (status != 0 || !is_founding_process()) return;
  const progress::Inside inside("exit");
  stays_until_exit = false;
  if (clients == 0 && in_job) leave_job();
}

// The program may reuse all its buffers once the client has ended.
void finish_communication_of(const Object *session) {
  const auto belongs = [session](const Comm &comm) { return comm.group().session() == session; };
  flush_send_buffers(belongs);
  Request::wait_for_orphans([&belongs](const Object *owner) {
    return owner != nullptr && owner->is(Kind::comm) && belongs(*static_cast<const Comm *>(owner));
  });
}

} // namespace

void add_client(const Object *session, bool many_threads) {
  if (!in_job) join_job();
  if (many_threads) progress::share_engine();
  if (session != nullptr && !std::exchange(stays_until_exit, true)) on_exit(leave_at_exit, nullptr);
  if (clients++ == 0) running = true;
}

void drop_client(const Object *session) {
  if (is_founding_process()) {
    const std::string loss = finish_open_files(
        [session](const Comm &comm) { return clients == 1 || comm.group().session() == session; });
    if (clients == 1) buffer_detach();
    if (clients == 1 && (session == nullptr || !stays_until_exit))
      leave_job();
    else
      finish_communication_of(session);
    // This comes last, so that the other ranks can save their data first.
    if (!loss.empty()) end_job(MPI_ERR_IO, "finalized with a file still open, and " + loss);
  }
  if (--clients == 0) running = false;
}

bool is_founding_process() { return getpid() == founding_process; }

int own_rank() { return job_rank; }

} // namespace weft::mpi
