#include "tools/mpiexec/remote/host_beat.hpp"

#include "framework/host/local_socket.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/remote/notes.hpp"

namespace weft::mpiexec {

HostBeat::HostBeat(EventLoop &loop, Uplink &uplink, const std::string &job,
                   const Placement &placement, int rank)
    : uplink_(uplink) {
  const int host = placement.ranks()[rank].host;
  duty_address_ = launch::address_of_supervisor(fmt::format("{}-host-{}", job, host));
  for (int each = 0; each < placement.size(); ++each)
    if (placement.ranks()[each].host == host) ranks_here_.insert(each);
  loop.every(status::JobWatch::look_interval, [this] { beat(); });
}

void HostBeat::beat() {
  if (!duty_) duty_ = host::local_socket::listen(duty_address_);
  // Output that waits to be sent says as much as a beat.
  if (duty_ && !uplink_.is_backed_up())
    uplink_.note(notes::beat(watch_ ? status::stall_of(watch_->ask_if_stuck()) : std::nullopt));
}

} // namespace weft::mpiexec
