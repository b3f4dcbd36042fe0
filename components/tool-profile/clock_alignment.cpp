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
std::int64_t ClockAlignment::measure_lead() {
  constexpr int round_trips = 24;
  const Interrupter interrupter;
  std::int64_t quickest_ns = INT64_MAX, lead_ns = 0;
  for (int trip = 0; trip < round_trips; ++trip) {
    answer_ns_.reset();
    const std::int64_t asked_ns = weft_now();
    Messenger::send(0, Topic::ping);
    Messenger::await(0, [this] { return answer_ns_.has_value(); });
    const std::int64_t answered_ns = weft_now();
    if (!answer_ns_ || answered_ns - asked_ns >= quickest_ns) continue;
    quickest_ns = answered_ns - asked_ns;
    lead_ns = asked_ns + quickest_ns / 2 - *answer_ns_;
  }
  return lead_ns;
}

std::int64_t ClockAlignment::agree_on_origin() {
  std::set<std::int32_t> hosts;
  std::vector<weft_peer> first_ranks, local_ranks;
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank) {
    if (hosts.insert(weft_peer_host(rank)).second) first_ranks.push_back(rank);
    if (weft_peer_host(rank) == weft_peer_host(weft_self())) local_ranks.push_back(rank);
  }
  const auto tell_origin = [this](const std::vector<weft_peer> &ranks) {
    for (const weft_peer rank : ranks)
      if (rank != weft_self()) Messenger::send_time(rank, Topic::origin, *origin_ns_);
    // The program may compute next, and must not keep the others in MPI_Init meanwhile.
    for (const weft_peer rank : ranks)
      Messenger::await(rank, [rank] { return weft_endpoint_to(rank)->backlog_length == 0; });
  };
  const bool is_first = local_ranks.front() == weft_self();

  if (weft_self() == 0) {
    for (const weft_peer first : first_ranks)
      if (first != 0) Messenger::await(first, [&] { return aligned_.contains(first); });
    origin_ns_ = weft_now();
    tell_origin(first_ranks);
  } else if (is_first) {
    first_lead_ns_ = measure_lead();
    Messenger::send(0, Topic::aligned);
  }
  if (weft_self() != 0)
    Messenger::await(is_first ? 0 : local_ranks.front(), [this] { return origin_ns_.has_value(); });
  origin_ns_ = origin_ns_ ? *origin_ns_ + first_lead_ns_.value_or(0) : weft_now();
  if (is_first) tell_origin(local_ranks);
  return *origin_ns_;
}

std::int64_t ClockAlignment::measure_drift() {
  return first_lead_ns_ ? measure_lead() - *first_lead_ns_ : 0;
}

} // namespace weft::profile
