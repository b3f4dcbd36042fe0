// MPI's matching rules in their plainest form: two lists, searched from the front.
#pragma once

#include <weft/pml.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>

namespace weft::simulation {

struct Letter {
  std::uint64_t context;
  int source, tag;
  std::uint64_t number; // Among those from this source on this context.
};

class ReferenceMatcher {
public:
  void arrive(std::uint64_t context, int source, int tag) {
    const Letter letter{context, source, tag, arrivals_[{context, source}]++};
    const auto receive = std::find_if(posted_.begin(), posted_.end(),
                                      [&](const auto *posted) { return accepts(*posted, letter); });
    if (receive == posted_.end()) return waiting_.push_back(letter);
    matches_[*receive] = letter;
    posted_.erase(receive);
  }

  // Among senders the choice is free, so the pml's is followed. Returns false if that was illegal.
  bool post(const weft_transfer &receive) {
    const auto accepted = [&](const Letter &letter) { return accepts(receive, letter); };
    if (std::none_of(waiting_.begin(), waiting_.end(), accepted)) {
      posted_.push_back(&receive);
      return true;
    }
    const auto letter = std::find_if(waiting_.begin(), waiting_.end(), [&](const Letter &waiting) {
      return accepted(waiting) && waiting.source == receive.matched_rank;
    });
    if (letter == waiting_.end()) return false;
    matches_[&receive] = *letter;
    waiting_.erase(letter);
    return true;
  }

  void cancel(const weft_transfer &receive) { posted_.remove(&receive); }

  std::optional<Letter> match_of(const weft_transfer &receive) const {
    const auto found = matches_.find(&receive);
    return found == matches_.end() ? std::nullopt : std::optional(found->second);
  }

private:
  static bool accepts(const weft_transfer &receive, const Letter &letter) {
    return receive.context->id == letter.context &&
           (receive.rank == WEFT_ANY_SOURCE || receive.rank == letter.source) &&
           (receive.tag == WEFT_ANY_TAG || receive.tag == letter.tag);
  }

  std::map<std::pair<std::uint64_t, int>, std::uint64_t> arrivals_;
  std::list<const weft_transfer *> posted_;
  std::list<Letter> waiting_;
  std::map<const weft_transfer *, Letter> matches_;
};

} // namespace weft::simulation
