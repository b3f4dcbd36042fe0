// How communicators get context ids without having to agree on them.
//
//     63         62 .. 15     14 .. 3    2 .. 0
//   random     block number     slot      role
//
// Each of a job's processes owns every nth block number, so it can mint blocks that no other will.
// A communicator takes one slot, and holds the slots after it for the communicators made from it.
// Its members hand those out in the same order, and so need no message. Communicators that one call
// makes for disjoint groups may have the same ids: no process belongs to two of them.
//
// Jobs that start apart cannot share out the numbers like that. So a process that has connected to
// another job draws its blocks at random. Such blocks have few slots, which leaves 56 random bits.
#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::mpi {

// What each context of a communicator carries. Its collectives have two contexts.
enum class ContextRole : std::uint8_t {
  point_to_point = 0,
  collectives = 1,
  bridge = 3,
  partition_plans,
  partitions,
  cross_job_tree
};
inline constexpr std::uint32_t roles_per_slot = 8;

// `bootstrap` is set aside for the making of communicators that have no parent.
enum class Block : std::uint64_t { bootstrap, world, first_minted };

// Returns a block that no process has used or will mint. A process has 2^48 / (job size) of them.
Block mint_block();

// A drawn block is a random one, which suits a communicator that spans jobs. Its number is greater
// than that of any minted block.
inline constexpr std::uint64_t first_drawn_block = std::uint64_t{1} << 56U;
Block draw_block();
inline Block drawn_block(std::uint64_t chance) {
  return Block{first_drawn_block + chance % first_drawn_block};
}
inline bool is_drawn(Block block) { return static_cast<std::uint64_t>(block) >= first_drawn_block; }

// A communicator's own slot, and its spare ones.
class ContextIds {
public:
  ContextIds() = default;
  explicit ContextIds(Block block)
      : ContextIds(static_cast<std::uint64_t>(block) * slots_in(block), slots_in(block)) {}

  std::uint64_t id(ContextRole role) const {
    return own_slot_ * roles_per_slot + static_cast<std::uint64_t>(role);
  }

  bool are_drawn() const { return id(ContextRole::point_to_point) >> 63U != 0; }

  bool can_take() const { return share_ != 0 && spare_count_ >= share_; }

  // Returns the ids of a child. A minted block serves 255 children, each with two levels below it.
  ContextIds take() {
    const ContextIds child(next_spare_, share_);
    next_spare_ += share_;
    spare_count_ -= share_;
    return child;
  }

  // Replaces the spare slots.
  void restock(Block fresh) {
    const std::uint64_t kept = own_slot_;
    *this = ContextIds(fresh);
    own_slot_ = kept;
  }

private:
  static std::uint32_t slots_in(Block block) { return is_drawn(block) ? 16 : 4096; }
  static constexpr std::uint32_t largest_share = 16, fewest_shares = 4;

  ContextIds(std::uint64_t first_slot, std::uint32_t slot_count)
      : own_slot_(first_slot), next_spare_(first_slot + 1), spare_count_(slot_count - 1),
        share_(std::min(slot_count / fewest_shares, largest_share)) {}

  std::uint64_t own_slot_ = 0, next_spare_ = 0;
  std::uint32_t spare_count_ = 0, share_ = 0;
};

} // namespace weft::mpi
