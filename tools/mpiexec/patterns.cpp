#include "tools/mpiexec/patterns.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

using Clock = std::chrono::system_clock;
const Clock::time_point start = Clock::now();

// Replaces each "%" and the letter after it with what the function gives for that letter.
template <class Function> std::string fill_in(std::string_view pattern, const Function &text_for) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at)
    if (pattern[at] != '%')
      text += pattern[at];
    else
      text += text_for(++at < pattern.size() ? pattern[at] : ' ');
  return text;
}

std::string fill_in_time(std::string_view pattern, Clock::time_point time) {
  return fill_in(pattern, [time](char letter) -> std::string {
    if (letter == 't') return std::to_string((time - start) / std::chrono::seconds(1));
    if (letter != 'd') return {letter};
    return fmt::format("{:%a %b %e %T %Y}", fmt::localtime(Clock::to_time_t(time)));
  });
}

} // namespace

std::string parse_pattern(const std::string &pattern) {
  fill_in(pattern, [](char letter) {
    if (std::string_view("rgpht%sdR").find(letter) != std::string::npos) return "";
    throw Error(fmt::format("'%{}' is not one of %r, %h, %p, %g, %t, %d, %s, %R, %%", letter));
  });
  return pattern;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

std::string fill_in_rank(std::string_view pattern, const Placement &placement, int rank,
                         int stream) {
  return fill_in(pattern, [&](char letter) -> std::string {
    const std::string &host = placement.host_of(rank).name;
    switch (letter) {
    case 'r': return std::to_string(rank);
    case 'R': return fmt::format("{:0{}}", rank, std::to_string(placement.size()).size());
    case 'g': return "0";
    case 'p': return std::to_string(placement.ranks()[rank].host);
    case 'h': return host.substr(host.rfind('@') + 1);
    case 's': return stream == STDOUT_FILENO ? "stdout" : "stderr";
    default: return {'%', letter};
    }
  });
}

std::string fill_in_time(std::string_view pattern) { return fill_in_time(pattern, Clock::now()); }
std::string fill_in_start(std::string_view pattern) { return fill_in_time(pattern, start); }

} // namespace weft::mpiexec
