#include "timeline.hpp"

namespace weft::profile {
namespace {

std::uint64_t hash_slot(int level, std::uint64_t slot) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  std::uint64_t bits = (slot * 64 + level + 1) * odd;
  bits = (bits ^ bits >> 32U) * odd;
  return (bits ^ bits >> 29U) * odd >> 32U;
}

// The slot of the level below whose sample this slot has kept.
std::size_t sampled_half(int level, std::size_t slot) {
  return 2 * slot + hash_slot(level, slot) % 2;
}

} // namespace

std::int64_t instant_of(int level, std::size_t slot) {
  for (; level > 0; --level) slot = sampled_half(level, slot);
  return static_cast<std::int64_t>(slot * slot_width_ns(0) + hash_slot(0, slot) % slot_width_ns(0));
}

void merge_neighbours(std::vector<Slot> &slots, int level) {
  const std::size_t count = (slots.size() + 1) / 2;
  slots.resize(2 * count);
  for (std::size_t slot = 0; slot < count; ++slot) {
    const Slot &first = slots[2 * slot], &second = slots[2 * slot + 1];
    slots[slot] = {first.mpi_ns + second.mpi_ns, first.recorded_ns + second.recorded_ns,
                   slots[sampled_half(level + 1, slot)].sample};
  }
  slots.resize(count);
}

void Timeline::begin(std::int64_t origin_ns) {
  spent_ns_ = {};
  mark_ns_ = origin_ns_ = origin_ns;
  next_event_ns_ = origin_ns + instant_of(0, 0);
  slots_.reserve(capacity_);
}

void Timeline::pass_events(std::int64_t now_ns, Sample activity) {
  while (next_event_ns_ <= now_ns) {
    spend(next_event_ns_, activity.state);
    is_sampled_ = !is_sampled_;
    if (is_sampled_) {
      sample_ = activity;
      latest_sample_ns_ = next_event_ns_;
      next_event_ns_ =
          origin_ns_ + std::ssize(slots_) * slot_width_ns(level_) + slot_width_ns(level_);
      continue;
    }
    slots_.push_back(open_slot());
    sample_ = {};
    closed_mpi_ns_ = mpi_ns();
    closed_computing_ns_ = spent_ns(State::computing);
    if (slots_.size() == capacity_) merge_neighbours(slots_, level_++);
    next_event_ns_ = origin_ns_ + instant_of(level_, slots_.size());
  }
}

void Timeline::name_peer(SiteId site, std::int64_t since_ns, weft_peer peer) {
  const auto complete = [=](Sample &sample) {
    const bool lacks_it = sample.state == State::working ||
                          (sample.state == State::idle && sample.peer == anyone && peer >= 0);
    if (lacks_it && sample.site == site) sample.peer = peer;
  };
  complete(sample_);
  for (std::size_t slot = slots_.size();
       slot-- != 0 && origin_ns_ + instant_of(level_, slot) >= since_ns;)
    complete(slots_[slot].sample);
}

Slot Timeline::open_slot() const {
  const std::int64_t in_mpi_ns = mpi_ns() - closed_mpi_ns_;
  const std::int64_t computing_ns = spent_ns(State::computing) - closed_computing_ns_;
  return {static_cast<float>(in_mpi_ns), static_cast<float>(in_mpi_ns + computing_ns), sample_};
}

std::vector<Slot> Timeline::slots() const {
  std::vector<Slot> all = slots_;
  all.push_back(open_slot());
  return all;
}

} // namespace weft::profile
