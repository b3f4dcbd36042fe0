#include "tools/mpiexec/remote/heartbeat.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/remote/notes.hpp"

namespace weft::mpiexec {

Heartbeat::Heartbeat(EventLoop &loop, Uplink &uplink, const std::string &job,
                     const Placement &placement, int rank)
    : uplink_(uplink) {
  const int host = placement.ranks()[rank].host;
  lock_address_ = launch::address_of_supervisor(fmt::format("{}-host-{}", job, host));
  for (int each = 0; each < placement.size(); ++each)
    if (placement.ranks()[each].host == host) ranks_here_.insert(each);
  loop.every(status::JobWatch::look_interval, [this] { beat(); });
}

void Heartbeat::note_suspension(bool is_suspended) {
  is_suspended_ = is_suspended;
  if (is_suspended) uplink_.note("cmd=suspended");
}

void Heartbeat::beat() {
  if (is_suspended_) return;
  if (!lock_) lock_ = host::local_socket::listen(lock_address_);
  // No heartbeat is needed while output waits to be sent, since any frame is a sign of life.
  if (lock_ && !uplink_.is_backed_up())
    uplink_.note(
        notes::heartbeat(watch_ ? status::stall_of(watch_->ask_if_stuck()) : std::nullopt));
}

} // namespace weft::mpiexec
