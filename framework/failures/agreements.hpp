// Lets the live members of a group decide on one value, whoever dies meanwhile.
//
// The members form a binary tree by rank. A member's parent is its nearest live ancestor, or else
// the root, which is the lowest live rank. Each member reports to its parent once all its children
// have, the root decides, and the decision goes back down: 2 log n steps. A member whose parent
// dies reports to the next one.
//
// A new parent must not decide afresh while a child of its holds an earlier decision. So it asks
// each child that it has adopted, and a member keeps its decision for those who ask late. A report
// proves that nobody in the reporter's subtree has decided or can do so but through the receiver,
// because a member ignores those whom it knows to be dead. Hence a root that has all its reports
// knows that no survivor has decided.
//
// This rests on two promises: only the dead are taken for dead, and every survivor learns of every
// death. The class has no global state, so a simulation can run many side by side.
#pragma once

#include <weft/base.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

namespace weft::failures {

// What one member contributes, or several together.
struct Ballot {
  std::uint64_t bits = UINT64_MAX; // Combined by AND.
  std::uint64_t greatest = 0;
  // The ranks that some member knows to be dead, each with whether all have acknowledged that. A
  // decision names at least those whose contributions it lacks.
  std::map<std::int32_t, bool> failed;
  // Every contributor has the decisions of the channel's agreements before this one.
  std::uint64_t oldest_open = 0;

  void merge(const Ballot &other);
  bool operator==(const Ballot &) const = default;
};

class Agreements {
public:
  // Members start the agreements of one channel in the same order, which numbers them.
  struct Id {
    std::uint64_t channel, number;
    auto operator<=>(const Id &) const = default;
  };

  enum class Kind : std::uint32_t { report, question, decision };

  class Network {
  public:
    virtual bool has_failed(weft_peer peer) const = 0;
    virtual void send(weft_peer to, Kind kind, Id id, const Ballot &ballot) = 0;

  protected:
    ~Network() = default;
  };

  using Callback = std::function<void(const Ballot &decision)>;

  explicit Agreements(Network &network) : network_(network) {}

  // `members` must last until `on_decision` is called, which may be at once. That must not call
  // this object.
  Id start(std::uint64_t channel, std::span<const weft_peer> members, int rank, Ballot own,
           Callback on_decision);
  void receive(weft_peer from, Kind kind, Id id, const Ballot &ballot);
  // Call this when the network's list of the dead has grown.
  void on_failure();

  // Whom an agreement waits for, if it is under way.
  std::vector<weft_peer> awaited(Id id) const;
  std::size_t kept_count() const { return instances_.size(); }

private:
  struct Instance {
    std::span<const weft_peer> members; // Empty unless it is under way here.
    int rank = 0;
    Callback on_decision;
    std::optional<Ballot> gathered, decision;
    std::set<weft_peer> reporters, askers; // Both wait for the decision.
    std::set<weft_peer> asked;
    std::optional<weft_peer> reported_to;
  };
  struct Channel {
    std::uint64_t started = 0, forgotten = 0;
  };
  // A member's place in the tree, and the dead that it has passed over to find its children.
  struct Place {
    std::optional<weft_peer> parent;
    std::vector<int> children, passed_over;
  };

  Place place_in(const Instance &instance) const;
  void advance(Id id, Instance &instance);
  void decide(Id id, Instance &instance, const Ballot &decision, std::optional<weft_peer> source);

  Network &network_;
  std::map<std::uint64_t, Channel> channels_;
  std::map<Id, Instance> instances_;
  std::set<Id> under_way_;
};

} // namespace weft::failures
