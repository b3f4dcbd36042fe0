// Who receives what the transports deliver.
#pragma once

namespace weft::endpoint::handlers {

// The transports have closed.
void forget();

} // namespace weft::endpoint::handlers
