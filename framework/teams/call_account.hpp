// A rank's side of a collective call, in a form that another rank can put in words.
#pragma once

#include "framework/status/snapshot.hpp"
#include "framework/teams/call_log.hpp"

#include <string>

namespace weft::mismatches {

enum class Difference { unknown, kind, root, operation, count, type };

struct CallAccount {
  CallAccount() = default;
  explicit CallAccount(const call_log::Record &record);

  status::Text call, operation, type;
  weft_place place{};
  std::int64_t count = 0;
  std::int32_t root = call_log::no_root;
  std::uint32_t kind = 0, fingerprint = 0; // The fingerprint is zero if the record is lost.
  std::int32_t tag = 0;
  std::int32_t rank = 0; // In its job.
  bool got_wrong_amount = false;
};

Difference difference_between(const CallAccount &one, const CallAccount &other);

// What differs, and a line for each side.
std::string mismatch_in_words(std::uint64_t context_id, const CallAccount &own,
                              const CallAccount &peers);

} // namespace weft::mismatches
