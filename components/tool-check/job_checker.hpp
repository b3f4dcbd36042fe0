// The checker's half on rank 0: it compares the events of all ranks.
#pragma once

#include "access_set.hpp"
#include "replay.hpp"

#include <list>
#include <map>

namespace weft::check {

class JobChecker {
public:
  // Throws as Findings does.
  explicit JobChecker(const std::string &json_file) : findings_(json_file) {}

  void take(weft_peer rank, const Event &event) {
    std::visit([&](const auto &each) { on(rank, each); }, event);
  }
  // Reports what is left over. Returns the number of errors that the job has had.
  std::size_t conclude();

private:
  // The messages of one sender, receiver, context and tag, which are matched in order. At most one
  // of its queues holds any.
  struct StreamId {
    std::uint64_t context;
    weft_peer sender, receiver;
    std::int32_t tag;
    auto operator<=>(const StreamId &) const = default;
  };
  struct Stream {
    std::list<Sent> sends;
    std::list<Received> receives;
  };
  struct Part {
    weft_peer rank;
    Collective event;
  };
  struct Target {
    std::map<std::uint64_t, AccessSet> epochs;
    std::deque<std::uint64_t> order; // The oldest epoch first.
  };

  void on(weft_peer rank, const DefineCall &call) { findings_.define(rank, call); }
  void on(weft_peer rank, const DefineText &text) { findings_.define(rank, text); }
  void on(weft_peer rank, const Sent &sent);
  void on(weft_peer rank, const Received &received);
  void on(weft_peer /*rank*/, const LostTrack &lost) { untracked_contexts_.insert(lost.context); }
  void on(weft_peer rank, const Collective &collective);
  void on(weft_peer rank, const Completed &completed) { replay_.add(rank, completed); }
  void on(weft_peer rank, const Access &access);
  void on(weft_peer rank, const Race &race) { races_.emplace(rank, race); }
  void on(weft_peer rank, const LocalFinding &finding);
  void on(weft_peer rank, const Threaded &);
  void on(weft_peer rank, const Finished &) { finished_.insert(rank); }

  void match(const StreamId &id);
  void compare(const Part &first, const Part &other);
  void compare_balances(const std::vector<Part> &parts);
  bool report_single_mismatch(const std::vector<Part> &parts, std::uint64_t balance);
  void report_races();
  Party party_of(const Part &part) const;
  Party sender_of(const StreamId &id, const Sent &sent) const;

  Findings findings_;
  Replay replay_{findings_};
  std::map<StreamId, Stream> streams_;
  std::set<std::uint64_t> untracked_contexts_, mismatched_contexts_;
  std::map<CollectiveId, std::vector<Part>> collectives_; // Those that lack some rank's event.
  std::map<std::pair<std::uint64_t, weft_peer>, Target> targets_; // By window and rank.
  std::set<std::pair<weft_peer, Race>> races_;
  std::set<weft_peer> finished_, threaded_, sent_to_synchronously_;
};

} // namespace weft::check
