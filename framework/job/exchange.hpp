// The launcher's key-value exchange, as blocking calls that throw std::runtime_error.
#pragma once

#include <weft/boot.h>

#include <string>
#include <string_view>

namespace weft::job::exchange {

// Opens the best boot component.
void open();
void close();

const weft_job &job();
const weft_boot &launcher();

[[gnu::visibility("default")]] void put(const char *key, std::string_view value);
[[gnu::visibility("default")]] std::string get(std::int32_t rank, const char *key);

// A barrier of all ranks through the launcher, after which they can get what the others have put.
// It makes progress meanwhile. Returns false if some ranks have called announce() instead.
[[gnu::visibility("default")]] bool fence();

// Whether the launcher lets each rank join and leave without a fence, as Weft's mpiexec does on one
// host. The remaining functions are for that case; weft_boot describes them.
bool can_skip_fences();
void announce(bool may_exit);
bool has_announced();
weft_stage stage_of(std::int32_t rank);

} // namespace weft::job::exchange
