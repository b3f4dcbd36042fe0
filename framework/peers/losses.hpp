// What follows when a connection to a peer ends.
#pragma once

namespace weft::peers::losses {

// This rank is about to enter the last fence, after which peers may leave.
void expect();

// The last fence has been passed: no loss matters, until the next `heed`.
void ignore();
void heed();

} // namespace weft::peers::losses
