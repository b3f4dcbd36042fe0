// Finds receives from any source that could have taken a message which a later receive needs: one
// that names the message's sender. In another run they may, and the later receive then waits for
// ever.
//
// A wildcard receive is *open* until the rank has learned that it is matched, and has then told
// another rank anything at all. A message that arrives before that cannot have been sent because of
// the match, so it could have come first. Programs that are right rely on one of three things, and
// each excuses the race:
//
// - Wildcards take some of that sender's messages too, so the order may not matter.
// - The rank probes, and so may know of a match in advance.
// - A sender learns of matches from its synchronous sends. Rank 0 judges that; see JobChecker.
#pragma once

#include "receive_order.hpp"

#include <unordered_map>

namespace weft::check {

class Races {
public:
  using Pattern = ReceiveOrder::Pattern;

  explicit Races(EventLog &log) : log_(log) {}

  // These three follow every receive. `found` has the sender and the tag of its message.
  void post(const Pattern &pattern, Position position, CallId call);
  void cancel(const Pattern &pattern, Position position);
  void complete(const Pattern &pattern, const Pattern &found, Position position, CallId call);

  void note_probe(std::uint64_t context);
  // For a call that another rank may notice.
  void note_output();

  // These tell rank 0 of the races of one communicator, or of all.
  void conclude(std::uint64_t context);
  void finish();

private:
  struct Wildcard {
    Position position;
    CallId call;
  };
  struct Context {
    std::set<Race> races;
    std::set<weft_peer> taken_by_wildcards;
    bool is_probed = false;
  };

  EventLog &log_;
  std::map<Pattern, Wildcard> open_; // The earliest of each pattern.
  Position last_posted_ = 0;
  Position last_known_ = 0; // The rank may know of the matches up to here. Zero after an output.
  std::unordered_map<std::uint64_t, Context> contexts_;
};

} // namespace weft::check
