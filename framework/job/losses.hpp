// What follows when a connection to a peer ends. For guests, see dependencies.hpp, and
// for a job that tolerates failures, framework/failures/.
#pragma once

#include <weft/base.h>

#include <cstdint>
#include <string>

namespace weft::job::losses {

// A launcher that saw the peer die knows the cause and the exit status, so it gets to speak first.
inline constexpr std::int64_t launcher_grace_ns = 500'000'000;

// Says that this rank is about to enter the last fence, after which peers may leave, so that a loss
// is reported only much later.
void expect();
bool are_expected();

// Says that the last fence has been passed. Losses are ignored until heed() is called.
void ignore();
void heed();

// For a tool that tests connections, before it starts: the loss of a rank is told to it, and does
// not end the job.
[[gnu::visibility("default")]] void divert(void (*on_loss)(weft_peer rank,
                                                           const std::string &cause));

bool are_diverted();

// Whether a connection to this rank has ended.
bool is_lost(weft_peer rank);

} // namespace weft::job::losses
