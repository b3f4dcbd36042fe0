// The running framework: booted, with transports and a pml open. Its clients share one instance.
#pragma once

#include <weft/boot.h>
#include <weft/pml.h>

namespace weft::instance {

// Joins the job, if this is the first client. The caller holds the engine.
// Throws std::runtime_error with a message for the user.
void acquire();

// The last client waits for all ranks, sending meanwhile, and closes everything that `acquire`
// opened.
void release();

// These two are valid in between.
const weft_job &job();

namespace detail {
extern weft_pml pml;
}
inline const weft_pml &pml() { return detail::pml; }

} // namespace weft::instance
