#include "framework/peers/agreement.hpp"

#include "framework/params/params.hpp"
#include "framework/peers/cards.hpp"

#include <weft/peers.h>

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace weft::peers::agreement {

void publish() {
  if (weft_self() != 0) return;
  const std::string own = params::unanimous_values();
  weft_publish("unanimous", own.data(), own.size());
}

void require() {
  const std::string own = params::unanimous_values();
  const std::string_view first = cards::lookup(0, "unanimous");
  if (own == first) return;
  const auto in_words = [](std::string_view lines) {
    std::string words(lines.substr(0, lines.find_last_not_of('\n') + 1));
    std::replace(words.begin(), words.end(), '\n', ' ');
    return words.empty() ? "the defaults" : words;
  };
  throw std::runtime_error(fmt::format(
      "these parameters must be the same on every rank, but rank 0 has {} and rank {} has {}",
      in_words(first), weft_self(), in_words(own)));
}

} // namespace weft::peers::agreement
