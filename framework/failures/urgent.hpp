// Notices that the receiver must handle even if its program computes for long.
#pragma once

#include "framework/endpoint/notices.hpp"

namespace weft::failures::urgent {

// Interrupts the peer a little later, and a few more times. Not at once, since a peer that is in
// Weft needs no interrupt, and would only be slowed down by it.
void interrupt_later(weft_peer peer);

template <class Notice> void post(weft_peer to, const Notice &notice) {
  notices::post(to, notice);
  interrupt_later(to);
}

void close();

} // namespace weft::failures::urgent
