// Who receives what the transports deliver.
#pragma once

namespace weft::endpoint::handlers {

// Removes all handlers. Call it once the transports have closed.
void forget();

} // namespace weft::endpoint::handlers
