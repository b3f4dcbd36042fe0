// Stops a job whose ranks differ in something that all of them must share.
#pragma once

namespace weft::peers::agreement {

// Before the exchange of cards, with the components open.
void publish();

// After it. Throws std::runtime_error with a message that names the difference.
void require();

} // namespace weft::peers::agreement
