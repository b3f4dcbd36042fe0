// How communicators get context ids without agreeing on them.
//
//     63       62 .. 14      13 .. 2     1 .. 0
//   spans    block number      slot     channel
//
// Block numbers are dealt to a job's processes in turn, so each can mint blocks that no other will.
// A communicator takes one slot, and holds the slots after it for the communicators made from it.
// Its members hand those out in the same order, and so need no message to agree.
#pragma once

#include <cstdint>

namespace weft::mpi {

// The contexts of one communicator.
enum class Channel : std::uint8_t { point_to_point = 0, collectives = 1, bridge = 3 };

// A run of slots that is one communicator's alone. It is plain data, and travels as bytes.
class ContextIds {
public:
  static constexpr std::uint64_t channels_per_slot = 4, slots_per_block = 4096;

  // Set in ids that the processes of more than one job share.
  static constexpr std::uint64_t spans_jobs = std::uint64_t{1} << 63U;

  ContextIds() = default;

  // For agreeing on a communicator that has no parent.
  static ContextIds bootstrap() { return block(0); }
  static ContextIds world() { return block(1); }
  // A block that has never been used, by this process or any other.
  static ContextIds mint();

  // Of the first slot.
  std::uint64_t id(Channel channel) const {
    return first_slot_ * channels_per_slot + static_cast<std::uint64_t>(channel);
  }

  // Whether a slot is left besides the first.
  bool has_spare() const { return spare_ != 0; }

  // Gives up some spare slots: enough, while they last, for descendants three deep.
  ContextIds take() {
    const std::uint32_t taken = share_;
    const ContextIds child(next_spare_, taken);
    next_spare_ += taken;
    spare_ = spare_ - taken < share_ ? 0 : spare_ - taken;
    return child;
  }

  // Keeps the first slot, and replaces the spare ones by those of `fresh`.
  void restock(const ContextIds &fresh) {
    const std::uint64_t kept = first_slot_;
    *this = fresh;
    first_slot_ = kept;
  }

private:
  static constexpr std::uint32_t largest_share = 16, fewest_shares = 4;

  ContextIds(std::uint64_t first_slot, std::uint32_t slots)
      : first_slot_(first_slot), next_spare_(first_slot + 1), spare_(slots - 1),
        share_(slots / fewest_shares < largest_share ? slots / fewest_shares : largest_share) {}

  static ContextIds block(std::uint64_t number) {
    return {number * slots_per_block, slots_per_block};
  }

  std::uint64_t first_slot_ = 0, next_spare_ = 0;
  std::uint32_t spare_ = 0, share_ = 0;
};

} // namespace weft::mpi
