// What one rank has done over time, in a fixed amount of memory.
//
// Time is cut into slots. Each holds how long the rank was in MPI, and a sample: what it was doing
// at one instant. All ranks use the same instants, so rank 0 can later follow a chain of waits to
// its cause. When the slots run out, neighbours are merged and one of their samples is dropped.
// The instants are pseudo-random, so that they cannot fall into step with a program's loop.
#pragma once

#include <weft/base.h>

#include <array>
#include <cstdint>
#include <vector>

namespace weft::profile {

// In place of a rank: it is not known, or belongs to another job.
constexpr weft_peer anyone = -1;
// In place of a rank: the call moves data for several.
constexpr weft_peer everyone = -2;

using SiteId = std::uint16_t;

enum class State : std::uint8_t {
  unrecorded,
  computing, // Outside MPI.
  working,   // In MPI, and moving data or seeing to it.
  idle       // In MPI, with nothing to do until another rank acts.
};

struct Sample {
  State state = State::unrecorded;
  SiteId site = 0;
  weft_peer peer = anyone; // Whom an idle rank needs, or whose data a working one moves.
};

struct Slot {
  float mpi_ns = 0, recorded_ns = 0;
  Sample sample;
};

// Each level doubles the width of a slot.
constexpr std::int64_t slot_width_ns(int level) { return std::int64_t{1} << (14 + level); }
// When the sample of a slot is taken, counted from the origin.
std::int64_t instant_of(int level, std::size_t slot);
// Takes slots of that level to the next.
void merge_neighbours(std::vector<Slot> &slots, int level);

class Timeline {
public:
  // `capacity` is even.
  explicit Timeline(std::size_t capacity) : capacity_(capacity) {}

  // Forgets what has come before. The origin is the same moment on all ranks.
  void begin(std::int64_t origin_ns);

  // Says what the rank has done since the last call.
  void advance(std::int64_t now_ns, Sample activity) {
    if (now_ns >= next_event_ns_) [[unlikely]]
      pass_events(now_ns, activity);
    spend(now_ns, activity.state);
  }

  // Of the time up to which the timeline has advanced.
  std::int64_t mark_ns() const { return mark_ns_; }
  std::int64_t latest_sample_ns() const { return latest_sample_ns_; }
  // A call often learns its peer only as it ends. This completes its samples since that time.
  void name_peer(SiteId site, std::int64_t since_ns, weft_peer peer);

  std::int64_t spent_ns(State state) const { return spent_ns_[static_cast<int>(state)]; }
  std::int64_t mpi_ns() const { return spent_ns(State::working) + spent_ns(State::idle); }
  int level() const { return level_; }
  // The last one is incomplete.
  std::vector<Slot> slots() const;

private:
  void spend(std::int64_t until_ns, State state) {
    spent_ns_[static_cast<int>(state)] += until_ns - mark_ns_;
    mark_ns_ = until_ns;
  }
  void pass_events(std::int64_t now_ns, Sample activity);
  Slot open_slot() const;

  std::int64_t mark_ns_ = 0;
  std::int64_t next_event_ns_ = INT64_MAX; // The open slot's instant, and then its end.
  std::int64_t latest_sample_ns_ = INT64_MIN;
  std::array<std::int64_t, 4> spent_ns_{};

  std::size_t capacity_;
  std::int64_t origin_ns_ = 0;
  int level_ = 0;
  std::vector<Slot> slots_; // The closed ones.
  Sample sample_;           // Of the open slot.
  bool is_sampled_ = false;
  std::int64_t closed_mpi_ns_ = 0, closed_computing_ns_ = 0;
};

} // namespace weft::profile
