// Finds receives from any source that could have taken a message which a later receive needs: one
// that names the message's sender. In another run they may, and the later receive then waits for
// ever.
//
// The later receive must be posted while the wildcard is pending, or the program may have chosen
// its source by the wildcard's result. And its message must arrive while the wildcard is *open*:
// before the rank has learned of the match and then made a call that another rank could notice.
// Such a message cannot have been sent because of the match, so it could have come first.
//
// Programs that are right rely on one of three things, and each excuses the race:
//
// - Wildcards take some of that sender's messages too, so the order may not matter.
// - The rank probes, and so may know of a match in advance.
// - A sender learns of matches from its synchronous sends. Rank 0 judges that; see JobChecker.
#pragma once

#include "receive_order.hpp"

#include <optional>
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

  // For a receive that names its sender and waits in vain: a wildcard that may have taken its
  // message. That is a pending one, or the last that has taken a message of that sender's.
  std::optional<CallId> wildcard_that_took(const Pattern &awaited) const;

  // `wildcard` is the probe's call, if it was for any source.
  void note_probe(const Pattern &found, std::optional<CallId> wildcard);
  // For a call that another rank could notice, such as a send or a collective.
  void note_visible_call();

  // These tell rank 0 of the races of one communicator, or of all.
  void conclude(std::uint64_t id);
  void finish();

private:
  struct Wildcard {
    Position position;
    CallId call;
    Position last_rival = UINT64_MAX; // The last receive that was posted while it was pending.
  };
  struct Taken {
    std::int32_t tag;
    CallId call;
  };
  struct Context {
    std::set<Race> races;
    std::map<weft_peer, Taken> taken_by_wildcards; // The latest of each sender.
    std::size_t incomplete_wildcards = 0;          // They may yet take from any sender.
    bool is_probed = false;
  };

  Wildcard *open_at(const Pattern &pattern, Position position);

  EventLog &log_;
  std::map<Pattern, Wildcard> open_; // The earliest of each pattern.
  Position last_posted_ = 0;
  // The rank may know of the matches up to here. Zero once those wildcards have been closed.
  Position last_known_ = 0;
  std::unordered_map<std::uint64_t, Context> contexts_;
};

} // namespace weft::check
