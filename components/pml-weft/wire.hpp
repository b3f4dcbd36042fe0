// The records that two pmls exchange. Each kind has a handler of its own.
//
//   eager:        Envelope + bytes ->
//   pipelined:    PipelinedEnvelope, Fragment... ->
//   synchronous:  SynchronousEnvelope + bytes ->   once it is matched                  <- Finish
//   rendezvous:   RequestToSend, Fragment... ->    once it is matched, a bulk read     <- Finish
//
// A pipelined message is an eager one whose bytes follow in fragments, so that both sides copy at
// once. The fragments after a request to send are its lead: they go without waiting for the match,
// and are dropped if they find no receive. So they cost no credit. The bulk read takes the rest.
//
// If that read went as the endpoint's fragments, the sender knows when the last has left, and needs
// no Finish.
// The other records serve cancelling, flow control and its deadlock detection.
//
// A record names its stream by the context alone, since the endpoint tells who has sent it.
#pragma once

#include <weft/endpoint.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::pml::wire {

enum Kind : weft_handler_id {
  eager,
  request_to_send,
  finish,
  cancel,
  cancelled,
  grant,
  credit_request,
  query,
  answer,
  eager_synchronous,
  peer_grant,
  eager_pipelined,
  fragment,
  kind_count
};
static_assert(kind_count <= 13, "the next handler ids are the core's");

struct Envelope {
  static constexpr Kind kind = eager;
  std::uint64_t context;
  std::int32_t source, tag;
};

template <class Header> void store(std::byte *to, const Header &header) {
  std::memcpy(to, &header, sizeof header);
}

// Stores an envelope field by field. Copying it whole would load 16 bytes that were just stored in
// parts, and such a load waits for all earlier stores. Each message of a burst would then wait for
// the cache line of the one before.
inline void store(std::byte *to, const Envelope &envelope) {
  store(to + offsetof(Envelope, context), envelope.context);
  store(to + offsetof(Envelope, source), envelope.source);
  store(to + offsetof(Envelope, tag), envelope.tag);
}

struct PipelinedEnvelope {
  static constexpr Kind kind = eager_pipelined;
  Envelope envelope;
  std::uint64_t size;
};

// The next bytes of the message that the sender announced last. It has no header.
struct Fragment {
  static constexpr Kind kind = fragment;
};

// A small synchronous send. Its bytes go at once, but the send ends only with Finish or Cancelled.
struct SynchronousEnvelope {
  static constexpr Kind kind = eager_synchronous;
  Envelope envelope;
  std::uint64_t send_id;
};

// Announces a message whose bytes stay with the sender until the receiver reads them. If only a
// part of them follows as its lead, the record's payload is a LeadSize.
using LeadSize = std::uint32_t;
struct RequestToSend {
  static constexpr Kind kind = request_to_send;
  Envelope envelope;
  std::uint64_t size : 62;
  std::uint64_t deferred : 1; // It would have been eager, had there been credit.
  // The lead is the whole message. That spares the payload, so that the record fits a cache line.
  std::uint64_t leads_all : 1;
  weft_region region; // Its id is the send's id in later records.
};

struct Finish {
  static constexpr Kind kind = finish;
  // In place of an id: no send has ended, but the receive for a dropped lead has now come.
  static constexpr std::uint64_t lead_was_dropped = UINT64_MAX;
  std::uint64_t send_id;
};

// Asks to cancel a send that awaits an answer. The receiver replies only if it was still unmatched.
struct Cancel {
  static constexpr Kind kind = cancel;
  // In place of an id: the sender's context is poisoned, so all its unmatched messages are to go.
  // Dropping only some could let a receive take a later message for an earlier one.
  static constexpr std::uint64_t all = UINT64_MAX;
  std::uint64_t context, send_id;
};

struct Cancelled {
  static constexpr Kind kind = cancelled;
  std::uint64_t send_id;
};

// Raises the limit of a stream's window.
struct Grant {
  static constexpr Kind kind = grant;
  std::uint64_t context;
  std::uint64_t limit;       // On the stream's total cost since it began.
  std::uint64_t descriptors; // Requests to send that may go beyond the limit.
};

// Raises the limit of the window that all of a sender's streams share.
struct PeerGrant {
  static constexpr Kind kind = peer_grant;
  std::uint64_t limit; // On the total cost of all the sender's streams since they began.
};

// Tells the receiver what a stream waits for. Each request replaces the one before.
struct CreditRequest {
  static constexpr Kind kind = credit_request;
  std::uint64_t context;
  std::uint64_t need;        // The cost of the next message, if the stream's window is too small.
  std::uint32_t grants_seen; // Shows whether a grant has crossed this request.
  std::uint16_t starved;     // Sends are queued for want of the stream's credit, or the peer's.
  std::uint16_t blocked;     // The program is waiting for a send that credit would complete.
};

constexpr std::uint64_t no_context = UINT64_MAX - 1;

// "Is your wait unable to end until `suspect` moves on?" Only a yes is ever sent. See
// deadlock_detector.hpp.
struct Question {
  std::uint64_t initiator, suspect; // By weft_peer_id(), since the question may pass between jobs.
  std::uint64_t serial;
};
struct Query : Question {
  static constexpr Kind kind = query;
  // Unless this is no_context, the asker waits for any member of this context, and asks them all.
  std::uint64_t context;
};
struct Answer : Question {
  static constexpr Kind kind = answer;
};

} // namespace weft::pml::wire
