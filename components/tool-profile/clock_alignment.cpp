#include "clock_alignment.hpp"

#include <weft/endpoint.h>
#include <weft/peers.h>

#include <set>
#include <vector>

namespace weft::profile {

ClockAlignment::ClockAlignment(Messenger &messenger) {
  messenger.listen(Topic::ping, [](weft_peer from, std::string_view) {
    Messenger::send_time(from, Topic::pong, weft_now());
  });
  messenger.listen(Topic::pong, [this](weft_peer, std::string_view time) {
    answer_ns_ = Messenger::time_in(time);
  });
  messenger.listen(Topic::aligned,
                   [this](weft_peer from, std::string_view) { aligned_.insert(from); });
  messenger.listen(Topic::origin, [this](weft_peer, std::string_view time) {
    origin_ns_ = Messenger::time_in(time);
  });
}

// How far this host's clock is ahead of rank 0's.
std::int64_t ClockAlignment::measure_offset() {
  constexpr int round_trips = 24;
  const Interrupter interrupter;
  std::int64_t quickest_ns = INT64_MAX, offset_ns = 0;
  for (int trip = 0; trip < round_trips; ++trip) {
    answer_ns_.reset();
    const std::int64_t asked_ns = weft_now();
    Messenger::send(0, Topic::ping);
    Messenger::await(0, [this] { return answer_ns_.has_value(); });
    const std::int64_t answered_ns = weft_now();
    if (!answer_ns_ || answered_ns - asked_ns >= quickest_ns) continue;
    quickest_ns = answered_ns - asked_ns;
    offset_ns = asked_ns + quickest_ns / 2 - *answer_ns_;
  }
  return offset_ns;
}

std::int64_t ClockAlignment::agree_on_origin() {
  std::set<std::int32_t> hosts;
  std::vector<weft_peer> leaders, local_ranks;
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank) {
    if (hosts.insert(weft_peer_host(rank)).second) leaders.push_back(rank);
    if (weft_peer_host(rank) == weft_peer_host(weft_self())) local_ranks.push_back(rank);
  }
  const auto tell_origin = [this](const std::vector<weft_peer> &ranks) {
    for (const weft_peer rank : ranks)
      if (rank != weft_self()) Messenger::send_time(rank, Topic::origin, *origin_ns_);
    // The program may compute next, and must not keep the others in MPI_Init meanwhile.
    for (const weft_peer rank : ranks)
      Messenger::await(rank, [rank] { return weft_endpoint_to(rank)->backlog_length == 0; });
  };
  const bool is_leader = local_ranks.front() == weft_self();

  if (weft_self() == 0) {
    for (const weft_peer leader : leaders)
      if (leader != 0) Messenger::await(leader, [&] { return aligned_.contains(leader); });
    origin_ns_ = weft_now();
    tell_origin(leaders);
  } else if (is_leader) {
    first_offset_ns_ = measure_offset();
    Messenger::send(0, Topic::aligned);
  }
  if (weft_self() != 0)
    Messenger::await(is_leader ? 0 : local_ranks.front(),
                     [this] { return origin_ns_.has_value(); });
  origin_ns_ = origin_ns_ ? *origin_ns_ + first_offset_ns_.value_or(0) : weft_now();
  if (is_leader) tell_origin(local_ranks);
  return *origin_ns_;
}

std::int64_t ClockAlignment::measure_drift() {
  return first_offset_ns_ ? measure_offset() - *first_offset_ns_ : 0;
}

} // namespace weft::profile
