// The segments that this process has made or attached; see <weft/peers.h>.
#pragma once

#include <weft/descriptor.hpp>
#include <weft/peers.h>

#include <cstdint>

namespace weft::host::segments {

// The memory of one of this process's own, or -1 if it is sealed or gone.
int descriptor(std::uint64_t id, weft_peer asker);
// The asker has been sent that.
void passed(std::uint64_t id, weft_peer asker);

// The owner's answer to a fetch; `memory` is empty if it had none.
void arrived(weft_peer owner, std::uint64_t id, Descriptor memory);

void close();

} // namespace weft::host::segments
