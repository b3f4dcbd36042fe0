// Checks what the user has set, once, before any rank starts.
#pragma once

#include "framework/base/params/sources.hpp"

#pragma GCC visibility push(default)
namespace weft::loader {

// Validates the settings and selections, and warns of each unknown parameter, excluded component
// or folder. Loads only the components that this takes, and never one that is excluded.
// Throws std::runtime_error naming file, line, parameter and what is allowed.
void check_settings();

// Every error and warning that the settings of `only_file` deserve, in the order of their lines.
// Loads all components, even those that the file leaves out. Throws if it cannot be read as YAML.
params::Texts audit(const params::CommandLine &command_line);

// For a launcher: loads and checks the parameters. Returns the variables that, in a rank's
// environment on any host, give it the same values and spare it the same warnings.
std::vector<params::Variable> prepare_job(const params::CommandLine &command_line);

} // namespace weft::loader
#pragma GCC visibility pop
