// Checks what the user has set, once, before any rank starts.
#pragma once

#include "framework/params/sources.hpp"

#pragma GCC visibility push(default)
namespace weft::loader {

// Validates the settings and selections, and warns of each unknown name; returns how many it warned
// of. Loads only the components that this takes, and never one that is excluded.
// Throws std::runtime_error naming file, line, parameter and what is allowed.
std::size_t check_settings();

// For a launcher: loads and checks the parameters. Returns the variables that, in a rank's
// environment on any host, give it the same values and spare it the same warnings.
std::vector<params::Variable> prepare_job(const params::CommandLine &command_line);

} // namespace weft::loader
#pragma GCC visibility pop
