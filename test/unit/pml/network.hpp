// A transport between ranks in one process, which delays, refuses and declines as its seed says.
#pragma once

#include "framework/endpoint/endpoint.hpp"

#include <cstring>
#include <deque>
#include <random>
#include <utility>
#include <vector>

namespace weft::simulation {

constexpr std::int64_t microsecond = 1000;
constexpr std::int64_t millisecond = 1000 * microsecond;

// Chance and time, shared by everything in one run.
struct Schedule {
  explicit Schedule(unsigned seed) : random(seed) {}

  int below(int bound) { return static_cast<int>(random() % bound); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int count) { return below(count) == 0; }

  std::mt19937 random;
  std::int64_t now_ns = 1;
  std::int64_t longest_delay_ns = between(0, 3) * 40 * microsecond;
  std::size_t link_capacity = between(2, 40);
  bool refuses_at_random = one_in(2);
};

// One direction between two ranks.
struct Link {
  struct Record {
    std::vector<std::byte> bytes;
    weft_handler_id handler;
    std::int64_t arrival_ns;

    // Does nothing unless the record is one of the endpoints' own.
    void deliver_to(endpoint::Endpoint &receiver) const {
      if (handler == endpoint::wire::ReadRequest::handler)
        receiver.bulk.deliver<endpoint::wire::ReadRequest>(bytes);
      if (handler == endpoint::wire::Fragment::handler)
        receiver.bulk.deliver<endpoint::wire::Fragment>(bytes);
    }
  };

  Schedule *schedule;
  std::deque<Record> records;
  std::deque<std::pair<weft_copy *, unsigned>> copies; // Each with its access.
  bool refused = false;
  std::size_t promised = 0; // Messages of a planned pipeline, which cannot be refused.

  bool has_arrival() const { return !records.empty() && records[0].arrival_ns <= schedule->now_ns; }
  bool has_room() const { return records.size() < schedule->link_capacity; }

  weft_route route(std::size_t eager_limit);

  // What a poll does at the sending end: it may end a copy, and tells of room.
  void carry_on(endpoint::Endpoint &sender) {
    if (!copies.empty() && schedule->one_in(2)) {
      const auto [copy, access] = copies.front();
      copies.pop_front();
      copy->done(copy, copy_or_decline(*schedule, *copy, access));
    }
    if (has_room() && std::exchange(refused, false)) sender.backlog.drain();
  }

  static Link &of(weft_link *link) { return *reinterpret_cast<Link *>(link); }

  static void *reserve(weft_link *handle, std::size_t size) {
    Link &link = of(handle);
    if (link.promised != 0) {
      --link.promised;
    } else if (!link.has_room() || (link.schedule->refuses_at_random && link.schedule->one_in(8))) {
      link.refused = true;
      return nullptr;
    }
    return link.records.emplace_back(Record{std::vector<std::byte>(size)}).bytes.data();
  }

  static void commit(weft_link *handle, weft_handler_id handler, std::size_t, unsigned) {
    Link &link = of(handle);
    link.records.back().handler = handler;
    link.records.back().arrival_ns =
        link.schedule->now_ns +
        link.schedule->between(0, static_cast<int>(link.schedule->longest_delay_ns));
  }

  // Takes none of the bytes, some or all.
  static weft_pipeline plan_pipeline(weft_link *handle, const void *, std::size_t size) {
    Link &link = of(handle);
    Schedule &schedule = *link.schedule;
    if (!link.has_room() || schedule.one_in(4)) return {};
    if (schedule.one_in(3)) size = schedule.between(1, static_cast<int>(size));
    const std::size_t first = schedule.between(1, 1000), other = schedule.between(500, 1000);
    link.promised = 2 + (size - std::min(size, first) + other - 1) / other;
    return {size, first, other};
  }

  static weft_result copy_or_decline(Schedule &schedule, const weft_copy &copy, unsigned access) {
    if (schedule.one_in(4)) return WEFT_DECLINED;
    void *remote = reinterpret_cast<void *>(copy.remote);
    const bool reads = access == WEFT_ACCESS_READ;
    std::memcpy(reads ? copy.local : remote, reads ? remote : copy.local, copy.size);
    return WEFT_OK;
  }

  template <unsigned Access> static weft_result start_copy(weft_link *handle, weft_copy *copy) {
    Link &link = of(handle);
    if (link.schedule->one_in(2)) return copy_or_decline(*link.schedule, *copy, Access);
    link.copies.emplace_back(copy, Access);
    return WEFT_PENDING;
  }

  static weft_result expose(weft_link *handle, void *, std::size_t, unsigned, weft_key *) {
    return of(handle).schedule->one_in(4) ? WEFT_DECLINED : WEFT_OK;
  }
};

inline const weft_btl simulated_btl{.struct_size = sizeof(weft_btl),
                                    .reserve = Link::reserve,
                                    .commit = Link::commit,
                                    .expose = Link::expose,
                                    .read = Link::start_copy<WEFT_ACCESS_READ>,
                                    .write = Link::start_copy<WEFT_ACCESS_WRITE>,
                                    .plan_pipeline = Link::plan_pipeline};

inline weft_route Link::route(std::size_t eager_limit) {
  return {
      &simulated_btl, reinterpret_cast<weft_link *>(this), {eager_limit, WEFT_MIN_MESSAGE}, "sim"};
}

} // namespace weft::simulation
