// The latest collective calls of the program, by context and tag. All members of a team must make
// the same calls, so whatever one sends in a call carries that call's fingerprint, and whoever
// receives it compares that with its own. mismatches.hpp has what follows if the two differ.
//
// A call whose record has been overwritten is not checked.
#pragma once

#include <weft/pml.h>

#include <array>
#include <cstdint>

namespace weft::call_log {

// The fields of a fingerprint. Zero, or any other number without the mark, stands for none.
namespace bits {
constexpr std::uint32_t mark = 1U << 31U;
// A hash of the team's earlier calls. Two ranks that both only send notice nothing, but their next
// call in common does.
constexpr std::uint32_t history = 0x7fU << 24U;
// How the data are represented. Zero stands for raw bytes, which agree with everything.
constexpr std::uint32_t type = 0x1fU << 19U;
// A hash of the kind, the root, the operation and the amount of data.
constexpr std::uint32_t arguments = (1U << 19U) - 1;
} // namespace bits

constexpr std::uint64_t mixer = 0x9e37'79b9'7f4a'7c15;

// Whether two calls disagree, whatever came before them.
inline bool disagree(std::uint32_t one, std::uint32_t other) {
  const std::uint32_t differences = one ^ other;
  const bool are_typed = (one & bits::type) != 0 && (other & bits::type) != 0;
  return (one & other & bits::mark) != 0 &&
         (differences & (bits::arguments | (are_typed ? bits::type : 0))) != 0;
}

constexpr std::int32_t no_root = -3;

// What the program has passed. The texts are static.
struct Record {
  std::uint64_t context_id;
  std::int32_t tag;
  std::uint32_t fingerprint;
  const char *call;
  const void *caller;
  const char *operation; // Null if the call has none.
  const char *type;      // Null if the call has no one amount that all must agree on.
  std::int64_t count;
  std::int32_t root;
  std::uint16_t kind; // Differs between calls that can never meet.
  // Bits to flip in the fingerprint that this rank sends. They are set once it has received wrong
  // data, so that the ranks to which it passes those on fail too.
  std::uint16_t spoiled;
};

alignas(64) [[gnu::visibility("hidden")]] extern std::array<Record, 64> records;

inline Record &place_for(std::uint64_t context_id, std::int32_t tag) {
  constexpr std::uint64_t spread = 11; // Keeps contexts with neighbouring ids apart.
  return records[(context_id * spread + static_cast<std::uint32_t>(tag)) % records.size()];
}

inline std::uint32_t fingerprint_of(std::uint64_t context_id, std::int32_t tag) {
  const Record &record = place_for(context_id, tag);
  return record.context_id == context_id && record.tag == tag ? record.fingerprint : 0;
}

inline std::uint32_t fingerprint_to_send(std::uint64_t context_id, std::int32_t tag) {
  return fingerprint_of(context_id, tag) != 0
             ? place_for(context_id, tag).fingerprint ^ place_for(context_id, tag).spoiled
             : 0;
}

// The call goes on under another tag.
inline void retag(std::uint64_t context_id, std::int32_t from, std::int32_t to) {
  if (fingerprint_of(context_id, from) == 0) return;
  Record moved = place_for(context_id, from);
  place_for(context_id, from).fingerprint = 0;
  moved.tag = to;
  place_for(context_id, to) = moved;
}

} // namespace weft::call_log
