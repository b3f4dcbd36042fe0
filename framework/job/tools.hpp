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
[[gnu::visibility("hidden")]] extern bool all_accept_shared_requests, all_ignore_vain_tests;

// Each calls the function of that name in every tool.
void start();
void finish();
void control(int level);
void abort(bool may_wait);

// Datatypes are mpi/'s, which supplies the functions behind those of <weft/tool.h>.
struct TypeFunctions {
  decltype(&weft_type_retain) retain, release;
  decltype(&weft_type_name) name;
  decltype(&weft_type_signature) signature;
};
[[gnu::visibility("hidden")]] extern const TypeFunctions *types;

} // namespace weft::job::tools
