// What each rank tells rank 0, which compares the ranks. A rank's events arrive in order.
//
// A rank numbers its sends, receives and collectives as it starts them; that number is the
// operation's *position*. It also numbers the calls and the texts that its events refer to.
#pragma once

#include "checks.hpp"

#include <weft/report.h>
#include <weft/tool.h>

#include <compare>
#include <variant>

namespace weft::check {

using Position = std::uint64_t;
using CallId = std::uint32_t; // A procedure, at one place in the program.
using TextId = std::uint32_t; // Zero is the empty text.

struct DefineCall {
  std::array<char, 48> name;
  weft_place place;
};
struct DefineText {
  std::array<char, 160> text;
};

// Some data, and how the program has described them.
struct Amount {
  std::uint64_t size, signature;
  std::int64_t count;
  TextId type; // Zero if there are no such data.

  bool has_same_types(const Amount &other) const {
    return signature == other.signature || signature == WEFT_ANY_SIGNATURE ||
           other.signature == WEFT_ANY_SIGNATURE;
  }
};

struct Message {
  Position position;
  std::uint64_t context;
  weft_peer peer;
  std::int32_t tag;
  CallId call;
  Amount amount;
};
struct Sent : Message {
  bool is_synchronous;
};
// Its size and signature are those of what has arrived. Receives of one sender and tag are told in
// the order in which they were matched.
struct Received : Message {
  bool is_nondeterministic; // In another run, it might have taken another message.
};

// The accounts of a context's messages no longer add up, as after an error or a cancelled send.
struct LostTrack {
  std::uint64_t context;
};

// Says which collective call it is, in the same way on all ranks.
struct CollectiveId {
  std::uint64_t context;
  weft_peer first_member; // The parts of a split communicator may have the same context.
  unsigned form;          // Blocking, nonblocking and persistent calls are counted apart.
  std::uint64_t number;

  auto operator<=>(const CollectiveId &) const = default;
};

// The weight of a byte that one rank of a collective sends to another. It is odd.
std::uint64_t weight_of_pair(std::int32_t from, std::int32_t to);

struct Collective {
  Position position;
  CollectiveId id;
  std::int32_t members, rank, root;
  weft_coll_kind kind;
  CallId call;
  TextId operation;
  Amount sent, received; // Of one block, where all are alike.
  // Where they differ: the weighted sizes and the hashed types of the blocks sent, less those of
  // the blocks received. Over all ranks each must add up to zero, though that of the types only if
  // all ranks know theirs.
  std::uint64_t balance_of_sizes, balance_of_types;
  bool knows_types;
};

// An operation is complete.
struct Completed {
  Position operation;
  Position next; // That of the rank's next operation.
  CallId call;
  bool has_waited; // The call could not have returned without it.
};

enum class AccessKind : std::uint32_t { put, get, accumulate };

// One run of bytes in a window, in an epoch that other ranks' accesses may share.
struct Access {
  std::uint64_t window, epoch;
  weft_peer target;
  AccessKind kind;
  std::uint64_t start, size;
  CallId call;
};

// A receive from any source could have taken the message of one that names its `sender`.
struct Race {
  CallId wildcard, named;
  weft_peer sender;

  auto operator<=>(const Race &) const = default;
};

// A mistake that a rank has found by itself.
struct LocalFinding {
  Check check;
  TextId problem;
  CallId first, second; // They are the same if there is only one.
};

// A second thread has called, so the rank's operations have no one order.
struct Threaded {};

struct Finished {};

using Event = std::variant<DefineCall, DefineText, Sent, Received, LostTrack, Collective, Completed,
                           Access, Race, LocalFinding, Threaded, Finished>;

} // namespace weft::check
