// Finds out whether this process's wait cannot end until a throttled sender, the suspect, moves on.
// If so, flow control has caused a deadlock. The method is edge chasing, after Chandy, Misra and
// Haas.
//
// The initiator of a search asks the processes that it waits for, and each of them that is stalled
// forwards the query in turn. The suspect says yes, and so does the initiator if the question comes
// round to it. Any other process says yes when enough of those that it asked have, and it is still
// in the same wait. A busy process says nothing. Queries and answers follow earlier messages on
// their link, so a wait that those messages end is not mistaken for a stuck one.
//
// A wait for any source asks every member of its context. A member that itself waits for members
// must not forward the query, or two such waits would wait for each other's answer. It says yes if
// it has been idle since the previous search: when all say so, all were stuck at the same time.
#pragma once

#include "directory.hpp"
#include "stall.hpp"

#include <map>
#include <optional>

namespace weft::pml {

class DeadlockDetector {
public:
  DeadlockDetector(Environment &environment, Directory &directory)
      : environment_(environment), directory_(directory) {}

  // Starts a search as its initiator, and forgets any earlier one about this suspect.
  void open(weft_peer suspect);

  void on(Peer &from, const wire::Query &query);
  void on(Peer &from, const wire::Answer &answer);

  bool has_work() const { return !pending_.empty(); }

  // Forwards and answers queries. Returns the suspects that this process's searches confirmed.
  std::vector<weft_peer> attend(const Stall &stall);

private:
  struct Asker {
    weft_peer peer;
    std::uint64_t context; // As in wire::Query.
  };
  // Equal at two times only if the process has done nothing between them that others could see.
  struct Activity {
    std::uint64_t wait_number, messages_sent;
    bool operator==(const Activity &) const = default;
  };
  struct Pending;
  struct Search : QueueLink<Pending> {
    wire::Question question{};
    weft_peer suspect = 0; // Known only to the initiator.
    enum class State { fresh, asking, answered, confirmed } state = State::fresh;
    std::vector<Asker> askers;
    std::vector<std::pair<weft_peer, std::uint64_t>> unasked; // Each with its query's context.
    std::vector<weft_peer> awaited;                           // Asked, and yet to say yes.
    bool needs_all = false;
    std::uint64_t wait_number = 0;
    int tests_seen = 0; // While it was unclear whether the program waits or works.
    std::optional<Activity> activity, previous_activity;
  };

  Search &find(const wire::Question &question) {
    return searches_[{question.initiator, question.suspect}];
  }
  std::uint64_t own_id() const { return environment_.id_of(environment_.self()); }
  void restart(Search &search, const wire::Question &question);
  bool is_suspect(const Search &search) const;
  bool waits_within(const Stall::Blockers &blockers, std::uint64_t context_id) const;
  void answer_wildcard_queries(Search &search, const Stall &stall);
  void forward_query(Search &search, const Stall &stall);
  void ask_next(Search &search);

  Environment &environment_;
  Directory &directory_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Search> searches_; // By both ids.
  IntrusiveQueue<Search, Pending> pending_;
  std::uint64_t last_serial_ = 0;
};

} // namespace weft::pml
