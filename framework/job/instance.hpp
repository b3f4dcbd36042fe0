// The running framework: booted, with transports and a pml open. Its clients, such as MPI or a tool
// that calls weft_start(), share one instance.
#pragma once

#include <weft/boot.h>
#include <weft/pml.h>

#include <vector>

namespace weft::instance {

enum class Waiting { for_all_ranks, for_nobody };

// Joins the job, if this is the first client; see joining.hpp. The caller holds the lock. Throws
// std::runtime_error with a message for the user.
void acquire(Waiting waiting);

// Returns whether all ranks want to leave the job now. If so, the caller must release it without
// sending anything new. Collective.
bool agree_to_leave(bool wants_to);

// Ends a client. The last one waits for the other ranks, making progress meanwhile, and closes
// everything that acquire() opened.
void release();

// These three are valid between acquire() and release().
const weft_job &job();
std::vector<weft_peer> all_ranks();

namespace detail {
extern weft_pml pml;
}
inline const weft_pml &pml() { return detail::pml; }

} // namespace weft::instance
