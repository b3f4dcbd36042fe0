#include "framework/teams/call_account.hpp"

#include "framework/base/params/text.hpp"
#include "framework/base/report/call_site.hpp"
#include "framework/status/describe.hpp"
#include "framework/status/words.hpp"

#include <weft/coll.h>
#include <weft/peers.h>

#include <fmt/core.h>

namespace weft::mismatches {
namespace {

constexpr bool has_root(std::uint32_t kind) {
  return (kind >= WEFT_COLL_BCAST && kind <= WEFT_COLL_SCATTERV) || kind == WEFT_COLL_REDUCE;
}

// "rank 1 calls MPI_Reduce(10 x MPI_INT, MPI_SUM, root 0) at solver.c:88"
std::string side_in_words(const CallAccount &side) {
  const int rank = side.rank;
  if (side.fingerprint == 0) return fmt::format("rank {} has gone on, and no longer knows", rank);
  params::Texts arguments;
  if (!side.type.view().empty())
    arguments.push_back(fmt::format("{} x {}", side.count, side.type.view()));
  if (!side.operation.view().empty()) arguments.emplace_back(side.operation.view());
  if (has_root(side.kind) && side.root >= 0) arguments.push_back(fmt::format("root {}", side.root));
  return fmt::format("rank {} calls {}({}){}{}", rank, side.call.view(),
                     params::join(arguments, ", "), call_site::in_words(side.place, " "),
                     side.got_wrong_amount ? ", and receives another amount than it expects" : "");
}

const char *in_words(Difference difference) {
  switch (difference) {
  case Difference::kind: return "make different collective calls";
  case Difference::root: return "pass different roots to a collective";
  case Difference::operation: return "pass different operations to a collective";
  case Difference::count: return "pass different amounts of data to a collective";
  case Difference::type: return "pass different datatypes to a collective";
  case Difference::unknown: break;
  }
  return "disagree in a collective";
}

} // namespace

CallAccount::CallAccount(const call_log::Record &record)
    : call(record.call), operation(record.operation), type(record.type),
      place(weft_place_of(record.caller)), count(record.count), root(record.root),
      kind(record.kind), fingerprint(record.fingerprint), tag(record.tag),
      rank(weft_peer_rank(weft_self())) {}

Difference difference_between(const CallAccount &one, const CallAccount &other) {
  using call_log::bits::arguments;
  if (one.fingerprint == 0 || other.fingerprint == 0) return Difference::unknown;
  if (other.got_wrong_amount) return Difference::count;
  if (one.kind != other.kind) return Difference::kind;
  if (one.root != other.root) return Difference::root;
  if (one.operation.view() != other.operation.view()) return Difference::operation;
  const bool amounts_differ = ((one.fingerprint ^ other.fingerprint) & arguments) != 0;
  return amounts_differ && (one.count != other.count || one.type.view() == other.type.view())
             ? Difference::count
             : Difference::type;
}

// The lower rank comes first, so that both say the same.
std::string mismatch_in_words(std::uint64_t context_id, const CallAccount &own,
                              const CallAccount &peers) {
  const status::ContextInfo context = status::describe(weft_context{.id = context_id});
  std::array sides{side_in_words(own), side_in_words(peers)};
  if (peers.rank < own.rank) std::swap(sides[0], sides[1]);
  return fmt::format("ranks {}{}:\n  {}\n  {}\n  All ranks must make the same calls in the same "
                     "order, with arguments that agree",
                     in_words(difference_between(own, peers)),
                     context.communicator_name.view().empty()
                         ? ""
                         : " on " + status::communicator_in_words(context),
                     sides[0], sides[1]);
}

} // namespace weft::mismatches
