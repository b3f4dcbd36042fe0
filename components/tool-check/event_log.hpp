// Carries a rank's events to rank 0, in batches. A rank that is far ahead of rank 0 waits for it.
#pragma once

#include "events.hpp"

#include <weft/endpoint.h>
#include <weft/peers.h>
#include <weft/progress.hpp>

#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace weft::check {

class EventLog {
public:
  // On rank 0, `take` gets the events of all ranks, perhaps on the service thread.
  explicit EventLog(std::function<void(weft_peer, const Event &)> take);

  template <class Kind> void add(const Kind &event) {
    if (weft_self() == 0) return take_(0, event);
    make_room(1 + sizeof event);
    batch_.push_back(static_cast<std::byte>(Event(std::in_place_type<Kind>).index()));
    const auto *bytes = reinterpret_cast<const std::byte *>(&event);
    batch_.insert(batch_.end(), bytes, bytes + sizeof event);
  }

  CallId id_of(const weft_call &call);
  const void *caller_of(CallId call) const;
  TextId id_of(std::string_view text);
  // Does nothing if the check is switched off, or if these calls have been reported for it.
  void report(Check check, std::string_view problem, CallId first, CallId second);

  // These two may wait, so only the program's thread calls them, and with nothing half done.
  void keep_pace();
  void finish();

private:
  void make_room(std::size_t size);
  void flush();
  void flush_at_once();
  void await_acknowledgements(std::size_t most_missing);
  void receive(weft_peer from, std::span<const std::byte> message);

  std::function<void(weft_peer, const Event &)> take_;
  std::vector<std::byte> batch_;
  std::size_t batch_limit_ = WEFT_MIN_MESSAGE, unacknowledged_ = 0;
  std::map<std::pair<const void *, const char *>, CallId> calls_;
  std::map<std::string, TextId, std::less<>> texts_{{"", 0}};
  std::set<std::tuple<Check, CallId, CallId>> reported_;
  Timer<EventLog, &EventLog::flush_at_once> timer_{*this};
};

} // namespace weft::check
