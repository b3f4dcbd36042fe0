// MPI's matching rules in their plainest form: two lists, searched from the front.
#pragma once

#include <weft/pml.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>

namespace weft::simulation {

struct Arrival {
  std::uint64_t context;
  int source, tag;
  std::uint64_t number; // Among those from this source on this context.
};

class ReferenceMatcher {
public:
  void arrive(std::uint64_t context, int source, int tag) {
    const Arrival arrival{context, source, tag, arrivals_[{context, source}]++};
    const auto receive = std::find_if(posted_.begin(), posted_.end(), [&](const auto *posted) {
      return accepts(*posted, arrival);
    });
    if (receive == posted_.end()) return waiting_.push_back(arrival);
    matches_[*receive] = arrival;
    posted_.erase(receive);
  }

  // Among senders the choice is free, so the pml's is followed. Returns false if that was illegal.
  bool post(const weft_transfer &receive) {
    const auto accepted = [&](const Arrival &arrival) { return accepts(receive, arrival); };
    if (std::none_of(waiting_.begin(), waiting_.end(), accepted)) {
      posted_.push_back(&receive);
      return true;
    }
    const auto arrival =
        std::find_if(waiting_.begin(), waiting_.end(), [&](const Arrival &waiting) {
          return accepted(waiting) && waiting.source == receive.matched_rank;
        });
    if (arrival == waiting_.end()) return false;
    matches_[&receive] = *arrival;
    waiting_.erase(arrival);
    return true;
  }

  void cancel(const weft_transfer &receive) { posted_.remove(&receive); }

  std::optional<Arrival> match_of(const weft_transfer &receive) const {
    const auto found = matches_.find(&receive);
    return found == matches_.end() ? std::nullopt : std::optional(found->second);
  }

private:
  static bool accepts(const weft_transfer &receive, const Arrival &arrival) {
    return receive.context->id == arrival.context &&
           (receive.rank == WEFT_ANY_SOURCE || receive.rank == arrival.source) &&
           (receive.tag == WEFT_ANY_TAG || receive.tag == arrival.tag);
  }

  std::map<std::pair<std::uint64_t, int>, std::uint64_t> arrivals_;
  std::list<const weft_transfer *> posted_;
  std::list<Arrival> waiting_;
  std::map<const weft_transfer *, Arrival> matches_;
};

} // namespace weft::simulation
