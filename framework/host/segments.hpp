// The segments that this process has made or attached; see <weft/peers.h>.
#pragma once

#include <weft/peers.h>
#include <weft/progress.hpp>

#include <cstdint>

namespace weft::host::segments {

// The descriptor of a segment that this process has made, or -1 if the segment is sealed or gone.
int descriptor(std::uint64_t id, weft_peer asker);
// That descriptor has been sent to the asker.
void passed(std::uint64_t id, weft_peer asker);

// Takes the owner's answer to a fetch. `memory` is empty if the owner had no such segment.
void arrived(weft_peer owner, std::uint64_t id, Descriptor memory);

void close();

// A peer has died, so the attachments that wait for it fail.
void lose_owner(weft_peer owner);

} // namespace weft::host::segments
