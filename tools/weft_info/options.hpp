// weft_info's command line.
#pragma once

#include "framework/base/params/sources.hpp"

#include <span>

namespace weft::info {

// Which parameters to show. One must pass every test that is given.
struct Filter {
  bool all = false;
  bool changed = false;
  std::string kind, component; // Empty for any.
  params::Texts words;

  bool narrows() const { return changed || !kind.empty() || !component.empty() || !words.empty(); }
};

struct Options {
  enum class Action { list, check, help, version };
  enum class Format { text, json, yaml, parsable };

  Action action = Action::list;
  Format format = Format::text;
  Filter filter;
  params::CommandLine parameters;
};

// Throws std::runtime_error.
Options parse_command_line(std::span<char *> arguments);

std::string_view usage();

} // namespace weft::info
