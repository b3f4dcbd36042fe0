// Makes transfers fail that involve a dead peer or a poisoned context; see <weft/failures.h>.
//
// The pml ends those that are pending. New ones are stopped by guards, which take the place of the
// pml's functions at the first failure. So a job pays nothing for them until then.
#pragma once

#include <weft/failures.h>

#include <cstdint>

namespace weft::failures {

bool can_poison();
// The context need not be open yet. A revocation replaces an earlier fate.
void poison(std::uint64_t context_id, weft_result fate);
// The context has been closed for good.
void forget_poison(std::uint64_t context_id);
void forget_poisons();

// Puts the guards in place, unless they are there.
void guard_transfers();

// WEFT_OK, or the result of a new transfer with this rank, which may be WEFT_ANY_SOURCE.
weft_result fate_of(const weft_context &context, std::int32_t rank);

} // namespace weft::failures
