// This rank's part of the trace: its calls and its ends of messages, until its room is used up.
#pragma once

#include "snapshot.hpp"

#include <pthread.h>

#include <map>

namespace weft::profile {

// One side's view of a message.
struct Envelope {
  // For partitioned transfers, which have no arrows.
  static constexpr std::uint64_t no_context = UINT64_MAX;

  std::uint64_t context = 0;
  weft_peer peer = anyone;
  std::int32_t tag = 0;

  auto operator<=>(const Envelope &) const = default;
};

class Tracer {
public:
  explicit Tracer(std::size_t most_records) : room_(most_records) {}

  void add_call(SiteId site, std::int64_t start_ns, std::int64_t end_ns);

  // These two belong to the call that was added last. While the profile is paused they only count,
  // so that the two sides of later messages still agree on their numbers.
  void add_send(const Envelope &envelope, bool is_recorded);
  void add_receive(const Envelope &envelope, std::int64_t order, bool is_recorded);

  TraceRecord record_of_call(SiteId site, pthread_t thread, std::int64_t start_ns,
                             std::int64_t end_ns);
  bool is_full() const { return room_ == 0; }

  // Hands over the records that are new.
  void move_to(Snapshot &snapshot);

private:
  struct Counts {
    std::uint64_t sent = 0, received = 0;
  };

  void add_message(TraceRecord::Kind kind, const Envelope &envelope, std::int64_t order,
                   bool is_recorded);

  std::size_t room_;
  std::uint64_t calls_dropped_ = 0;
  std::vector<TraceRecord> records_;
  TraceRecord latest_call_{};
  std::map<pthread_t, std::uint32_t> threads_;
  std::map<Envelope, Counts> counts_;
};

} // namespace weft::profile
