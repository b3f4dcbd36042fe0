#include "framework/base/loader/kinds.hpp"

#include "framework/base/report/report.hpp"

#include <unistd.h>

#include <cstdio>

namespace weft::loader {
namespace {

constexpr ParamRules live{.live = true};

// A macro, so that the names and help texts are literals and cost nothing at start-up.
#define WEFT_KIND(kind, plural)                                                                    \
  {                                                                                                \
    kind,                                                                                          \
        {kind,                                                                                     \
         "",                                                                                       \
         "The " plural " to use or, after ^, to leave out. Empty: all that are usable.",           \
         {.aliases = kind "_select"}},                                                             \
    {                                                                                              \
      kind "_base_verbose", 0, "How much the " plural " log to stderr. From 1: which are used.",   \
          live                                                                                     \
    }                                                                                              \
  }

const Kind all_kinds[] = {
    WEFT_KIND("boot", "launcher interfaces"),
    WEFT_KIND("pml", "matching layers"),
    WEFT_KIND("btl", "transports"),
    WEFT_KIND("coll", "collective components"),
    WEFT_KIND("osc", "one-sided components"),
    WEFT_KIND("io", "file components"),
    WEFT_KIND("accelerator", "components for the memory of GPUs"),
    {"tool",
     {"tool", "", "The tools that watch the program's calls. Empty: none.", {.unanimous = true}},
     {"tool_base_verbose", 0, "How much the tools log to stderr. From 1: which are used.", live}},
};

} // namespace

std::span<const Kind> kinds() { return all_kinds; }

const Kind *find_kind(std::string_view name) {
  for (const Kind &kind : all_kinds)
    if (kind.name == name) return &kind;
  return nullptr;
}

} // namespace weft::loader

void weft_log(const char *kind, int level, const char *format, ...) {
  const weft::loader::Kind *known = weft::loader::find_kind(kind);
  if (known == nullptr || *known->verbosity < level) return;
  // The process id, because much is logged before the process knows its rank.
  const std::string line = "weft[" + std::to_string(getpid()) + "] " + kind + ": " +
                           WEFT_FORMAT_ARGUMENTS(format) + '\n';
  std::fputs(line.c_str(), stderr);
}
