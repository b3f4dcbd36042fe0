// What one rank is doing, as plain bytes of a fixed size that can be sent to another process.
// Lists keep their first entries and count the rest. Nothing is padded, since the bytes of padding
// would be left-overs of the stack, and an error to valgrind.
#pragma once

#include "framework/status/contexts.hpp"

#include <weft/report.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace weft::status {

using Flag = std::uint32_t;

class Text {
public:
  Text(const char *text = nullptr) { // NOLINT(google-explicit-constructor): it stands for a string.
    if (text != nullptr) std::string_view(text).copy(letters_.data(), letters_.size() - 1);
  }
  std::string_view view() const { return letters_.data(); }

private:
  std::array<char, 72> letters_{};
};

template <class T, std::size_t capacity> class Excerpt {
public:
  void add(const T &item) {
    if (total_ < capacity) items_[total_] = item;
    ++total_;
  }
  std::span<const T> shown() const { return std::span(items_).first(std::min(total_, capacity)); }
  std::span<T> shown() { return std::span(items_).first(std::min(total_, capacity)); }
  std::size_t total() const { return total_; }
  std::size_t left_out() const { return total_ - shown().size(); }

private:
  std::array<T, capacity> items_{};
  std::size_t total_ = 0;
};

constexpr weft_peer anyone = -1, of_another_job = -2;

// A context in the program's terms: which communicator it belongs to, and which kind of traffic it
// carries.
struct ContextInfo {
  static constexpr std::uint64_t unknown = UINT64_MAX;

  Purpose purpose;
  std::uint64_t communicator_id = unknown; // Known unless the purpose is a collective.
  Text communicator_name;

  bool has_communicator() const { return communicator_id != unknown; }
  bool is_same_as(const ContextInfo &other) const {
    return purpose == other.purpose && communicator_id == other.communicator_id;
  }
};

struct Need {
  enum class Kind : std::uint64_t { receive, send, collective } kind; // A collective has no tag.
  weft_peer peer;
  std::int32_t tag;
  ContextInfo context;
  std::uint64_t count = 1; // Of requests that are alike.
};

struct WaitInfo {
  Text call;
  weft_place place; // Of the call.
  std::uint64_t number;
  std::int64_t duration_ns;
  Flag explained; // Its needs are known. If there are none, it waits for all ranks.
  Flag one_suffices;
  Excerpt<Need, 8> needs;
};

// What a tool has to say about a wait.
struct Remark {
  Text text;
  weft_place place;
};

struct Inflow {
  weft_peer peer;
  std::int32_t first_tag;
  ContextInfo context;
  std::uint64_t unexpected, unexpected_bytes;
};

struct Outflow {
  weft_peer peer;
  Flag throttled;
  ContextInfo context;
  std::uint64_t queued;
};

struct Snapshot {
  Text job, program;
  std::int32_t rank, size, pid;

  Flag every_thread_waits;    // So nothing in this process can end those waits.
  Excerpt<WaitInfo, 4> waits; // One for each thread that waits.
  Excerpt<WaitInfo, 1> tests; // One if it is testing in a loop, in vain.
  Excerpt<Remark, 1> remarks;

  std::uint64_t posted, unexpected, unexpected_bytes, queued; // Of the program's own messages.
  std::uint64_t collective_bytes; // Held for collectives in which other ranks are ahead.
  Excerpt<Inflow, 16> inflows;    // Those with unexpected messages, other than of collectives.
  Excerpt<Outflow, 16> outflows;

  // If none of these changes between two snapshots, the rank has done nothing.
  std::uint64_t records_sent, records_received, busy_polls;

  std::span<const WaitInfo> waits_or_test() const {
    return waits.total() == 0 ? tests.shown() : waits.shown();
  }
};
static_assert(std::has_unique_object_representations_v<Snapshot>);

// Takes a snapshot of this process. The caller holds the lock.
Snapshot take_snapshot();

} // namespace weft::status
