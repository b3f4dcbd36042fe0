// The records that two pmls exchange. Each kind has a transport handler of its own.
//
//   small message:  Envelope + bytes
//   synchronous:    SynchronousEnvelope + bytes ->   once it is matched   <- Finished
//   large message:  Offer ->   the receiver makes a bulk read   <- Finished
//
// If the read went as fragments, its sender knows when the last has left, and needs no Finished.
//
// A stream, which credit is counted for, is named by the context in the record and its two ends.
#pragma once

#include <weft/endpoint.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::pml::wire {

enum Kind : weft_handler_id {
  eager,
  offer,
  finished,
  withdraw,
  withdrawn,
  grant,
  notice,
  query,
  answer,
  eager_synchronous,
  peer_grant,
  kind_count
};

struct Envelope {
  static constexpr Kind kind = eager;
  std::uint64_t context;
  std::int32_t source, tag;
};

template <class Header> void store(std::byte *to, const Header &header) {
  std::memcpy(to, &header, sizeof header);
}

// Field by field. A wide load of what was just stored in parts waits for all earlier stores, so
// each message of a stream would wait for the line of the one before.
inline void store(std::byte *to, const Envelope &envelope) {
  store(to + offsetof(Envelope, context), envelope.context);
  store(to + offsetof(Envelope, source), envelope.source);
  store(to + offsetof(Envelope, tag), envelope.tag);
}

// Its sender treats it as an offer whose bytes have gone ahead: it awaits Finished or Withdrawn.
struct SynchronousEnvelope {
  static constexpr Kind kind = eager_synchronous;
  Envelope envelope;
  std::uint64_t offer_id;
};

struct Offer {
  static constexpr Kind kind = offer;
  Envelope envelope;
  std::uint64_t size : 63;
  std::uint64_t deferred : 1; // It would have been eager, had there been credit.
  weft_region region;         // Its id names the offer.
};

struct Finished {
  static constexpr Kind kind = finished;
  std::uint64_t offer_id;
};

// Asks to cancel an offer. It is answered only if the offer was still unmatched.
struct Withdraw {
  static constexpr Kind kind = withdraw;
  std::uint64_t context, offer_id;
};

struct Withdrawn {
  static constexpr Kind kind = withdrawn;
  std::uint64_t offer_id;
};

struct Grant {
  static constexpr Kind kind = grant;
  std::uint64_t context;
  std::uint64_t limit;       // On the stream's total cost since it began.
  std::uint64_t descriptors; // Offers that may be sent beyond the limit.
};

struct PeerGrant {
  static constexpr Kind kind = peer_grant;
  std::uint64_t limit; // On the total cost of all the sender's streams since they began.
};

// A sender's word on what a stream waits for. Each replaces the one before.
struct Notice {
  static constexpr Kind kind = notice;
  std::uint64_t context;
  std::uint64_t need;        // The cost of the next message, if the stream's window is too small.
  std::uint32_t grants_seen; // Shows whether a grant has crossed this notice.
  std::uint16_t starved;     // Sends are queued for want of the stream's credit, or the peer's.
  std::uint16_t pleading;    // The program is waiting for a send that credit would complete.
};

constexpr std::uint64_t no_context = UINT64_MAX - 1;

// "Is your wait unable to end until `debtor` moves on?" Only a yes is ever sent.
struct Question {
  std::uint64_t lender, debtor; // By weft_peer_id(), since the question may pass between jobs.
  std::uint64_t serial;
};
struct Query : Question {
  static constexpr Kind kind = query;
  // The asker waits for any member of this context, and so asks them all; or no_context.
  std::uint64_t context;
};
struct Answer : Question {
  static constexpr Kind kind = answer;
};

} // namespace weft::pml::wire
