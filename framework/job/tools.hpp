// The tool components that the job has asked for.
#pragma once

#include <weft/tool.h>

#include <span>

namespace weft::job::tools {

// Whether the parameter names any. They may then want to talk to any rank at any time.
bool are_wanted();

// Throws std::runtime_error.
void open();
void close();

[[gnu::visibility("hidden")]] extern std::span<const weft_tool> in_use;

void finish();

} // namespace weft::job::tools
