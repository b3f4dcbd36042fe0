// Where the fragments that are arriving from one peer go. Nothing comes between those of one
// message, so a peer has only one such message at a time.
#pragma once

#include <weft/btl.h>
#include <weft/pml.h>

#include <cstdint>

namespace weft::pml {

struct UnexpectedMessage;

struct Inbound {
  Inbound() = default;
  ~Inbound();
  Inbound(const Inbound &) = delete;
  Inbound &operator=(const Inbound &) = delete;

  bool is_under_way() const { return offset != size; }
  void begin(std::uint64_t total) {
    offset = 0;
    size = total;
    lead_of = no_send;
    turn = WEFT_TURN_GOES_ON;
  }
  // Whether all the lead of an unmatched request to send is yet to come.
  bool is_whole_lead_of(std::uint64_t send_id) const { return lead_of == send_id && offset == 0; }

  static constexpr std::uint64_t no_send = UINT64_MAX;

  std::uint64_t offset = 0, size = 0;
  // At most one of these two is set. With neither, the fragments are dropped.
  weft_transfer *receive = nullptr;
  UnexpectedMessage *message = nullptr;
  std::uint64_t lead_of = no_send;    // The id of a send that was unmatched when it arrived.
  std::uint64_t to_finish = no_send;  // The id of a send whose Finish follows the last fragment.
  weft_turn turn = WEFT_TURN_GOES_ON; // What the last fragment tells the transport.
};

} // namespace weft::pml
