// This process's accesses to one window. A channel is made when its target is first addressed.
#pragma once

#include "channel.hpp"

#include <memory>

namespace weft::osc_message {

class Origin {
public:
  explicit Origin(const weft_window &window) : window_(window), channels_(window.size) {}

  // As in weft_osc.
  weft_result start(const weft_rma &rma);
  weft_result flush(int rank, bool locally);
  void lock(int rank, bool exclusive);
  weft_result unlock(int rank);

  // Throws wire::Malformed.
  void on_answer(const wire::Answer &answer, Span data);

private:
  struct Line : Channel {
    using Channel::Channel;
    bool listed = false; // Among those in use.
    bool locked = false;
  };

  // Locks the rank first, if that has been put off.
  Line &channel_to(int rank);
  // Gives each rank's channel the order, if it needs it, and waits for all that is queued there.
  weft_result finish(std::span<const int> ranks, std::optional<wire::Kind> order);
  weft_result finish_all(std::optional<wire::Kind> order);

  const weft_window &window_;
  std::vector<std::unique_ptr<Line>> channels_;
  std::vector<int> in_use_; // Ranks whose channels are not settled, or are locked, among others.
  bool locks_all_ = false;
};

} // namespace weft::osc_message
