// Replays the job as an MPI would run it that buffers nothing: a send ends only when its receive
// has been posted, and a collective only when all have begun it. The standard allows that. If the
// replay deadlocks, the program has worked only by luck. The job itself is not held up.
#pragma once

#include "findings.hpp"

#include <deque>
#include <memory>
#include <unordered_map>
#include <unordered_set>

namespace weft::check {

class Replay {
public:
  struct Start {
    weft_peer rank;
    Position position;
  };
  // What must have started before an operation can end.
  struct Needs {
    std::shared_ptr<const std::vector<Start>> starts; // Null if nothing.
    enum class Role { send, receive, collective } role;
    CallId started_by;
  };

  explicit Replay(Findings &findings);

  // Each operation gets both of these, in either order.
  void add(Start operation, Needs needs);
  void add(weft_peer rank, const Completed &completed);

  // For a rank with several threads. Its operations have no one order, so it is never held up.
  void exempt(weft_peer rank) { ranks_[rank].is_exempt = true; }
  // Goes on past operations whose partners never came.
  void finish();

private:
  static constexpr weft_peer nobody = -1;
  struct Rank {
    std::deque<Completed> waits; // Those that the replay has yet to get past.
    std::unordered_map<Position, Needs> needs;
    std::unordered_set<Position> ignored; // Operations whose needs will not matter when they come.
    std::size_t needs_met = 0;            // Of the first wait.
    weft_peer blocked_by = nobody;
    std::vector<weft_peer> blocks;
    bool is_exempt = false;
  };

  bool has_reached(Start start) const {
    const std::deque<Completed> &waits = ranks_[start.rank].waits;
    return waits.empty() || start.position < waits.front().next;
  }
  void advance(weft_peer first);
  bool can_pass_first_wait(weft_peer rank);
  void ignore(Rank &rank, Position operation);
  void report_cycle(weft_peer from);

  Findings &findings_;
  std::vector<Rank> ranks_;
  bool is_finishing_ = false;
};

} // namespace weft::check
