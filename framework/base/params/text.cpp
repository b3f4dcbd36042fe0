#include "framework/base/params/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

namespace weft::params {
namespace {

constexpr std::size_t excerpt_length = 80;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal =
          std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

struct Distance {
  std::size_t edits;
  bool lacks_prefix;
  auto operator<=>(const Distance &) const = default;
};

// A search word, or a key that has slipped out of its section, resembles only the end of a name.
std::optional<Distance> distance_if_near(std::string_view typed, std::string_view name) {
  const std::size_t allowed = typed.size() / 4;
  std::optional<Distance> best;
  if (const std::size_t edits = edit_distance(typed, name);
      edits <= std::max<std::size_t>(2, allowed))
    best = {edits, false};
  while (name.find('_') != std::string_view::npos) {
    name.remove_prefix(name.find('_') + 1);
    const Distance end{edit_distance(typed, name), true};
    if (end.edits <= allowed && (!best || end < *best)) best = end;
  }
  return best;
}

} // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

// Not std::tolower, whose answer depends on the application's locale.
std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char &letter : lower)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return lower;
}

Texts split(std::string_view text, std::string_view separators) {
  Texts items;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const std::string_view item = trim(text.substr(0, end)); !item.empty())
      items.emplace_back(item);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

std::string join(const Texts &items, std::string_view separator) {
  std::string joined;
  for (const std::string &item : items) {
    if (&item != &items.front()) joined += separator;
    joined += item;
  }
  return joined;
}

std::string join_as_prose(Texts items, std::string_view conjunction) {
  std::string last = std::move(items.back());
  items.pop_back();
  return items.empty() ? last : fmt::format("{} {} {}", join(items, ", "), conjunction, last);
}

bool contains(const Texts &items, std::string_view item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

std::string excerpt(std::string_view text) {
  std::string shown;
  for (const char letter : text.substr(0, excerpt_length)) {
    const auto code = static_cast<unsigned char>(letter);
    shown += code < ' ' || code > '~' ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return text.size() > excerpt_length ? shown + "..." : shown;
}

std::string wrap(std::string_view lead, std::string_view text, std::string_view margin) {
  constexpr std::size_t width = 80;
  std::string lines;
  std::string line(lead);
  std::size_t line_start = lead.size();
  const auto end_line = [&] {
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    line = fmt::format("{:<{}}", margin, lead.size());
    line_start = line.size();
  };
  for (const std::string &word : split(text, " \t\r\n")) {
    if (line.size() + word.size() > width) {
      if (line.size() > line_start) end_line();
      // A long path stays whole, for copying, and moves left as far as it must.
      if (line.size() + word.size() > width) {
        if (lines.empty() && !trim(lead).empty()) end_line();
        line.resize(std::max(width - std::min(width, word.size()), margin.size()));
      }
    }
    line += word + ' ';
  }
  end_line();
  return lines;
}

std::string did_you_mean(std::string_view unknown, const Texts &known) {
  constexpr std::size_t most_shown = 5;
  const std::string typed = lower_case(unknown.substr(0, excerpt_length));
  std::map<Distance, Texts> near;
  for (const std::string &name : known)
    if (const std::optional<Distance> distance = distance_if_near(typed, name))
      near[*distance].push_back(name);
  if (near.empty()) return {};

  Texts &best = near.begin()->second;
  best.resize(std::min(best.size(), most_shown));
  return fmt::format("; did you mean {}?", join_as_prose(best, "or"));
}

std::string suggest(std::string_view unknown, const Texts &known) {
  if (std::string guess = did_you_mean(unknown, known); !guess.empty() || known.empty())
    return guess;
  const std::string typed = lower_case(unknown.substr(0, excerpt_length));
  std::pair<std::size_t, std::string_view> best{std::string::npos, {}};
  for (const std::string &name : known) best = std::min(best, {edit_distance(typed, name), name});
  return fmt::format("; Weft has nothing like it (nearest: {})", best.second);
}

} // namespace weft::params
