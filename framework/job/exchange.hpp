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

void put(const char *key, std::string_view value);
std::string get(std::int32_t rank, const char *key);

// Waits for all ranks, making progress meanwhile. Returns false if some have announced instead.
bool fence();

// Whether the launcher lets ranks join and leave each at its own pace. The rest is for that case,
// and is as in weft_boot.
bool allows_own_pace();
void announce(bool may_exit);
bool has_announced();
weft_stage stage_of(std::int32_t rank);

} // namespace weft::job::exchange
