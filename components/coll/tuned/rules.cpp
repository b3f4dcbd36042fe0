#include "rules.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>
#include <string_view>

namespace weft::tuned {
namespace {

// Takes words and numbers off the front of a text, ignoring the spaces between them.
class RuleReader {
public:
  explicit RuleReader(std::string_view text) : rest_(text) { drop(0); }

  bool at_end() const { return rest_.empty(); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    drop(word.size());
    return true;
  }

  std::string_view take_word() {
    const std::string_view word = rest_.substr(0, rest_.find(' '));
    drop(word.size());
    return word;
  }

  std::int64_t take_amount() {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc()) refuse("a number below 2^32");
    drop(end - rest_.data());
    std::int64_t amount = number;
    for (const auto &[unit, shift] : {std::pair{"k", 10}, {"m", 20}, {"g", 30}})
      if (take(unit)) {
        amount <<= shift;
        take("i");
        break;
      }
    if (!rest_.starts_with("bytes")) take("b");
    return amount;
  }

  [[noreturn]] void refuse(const std::string &expected) const {
    throw std::invalid_argument("expected " + expected + " at " +
                                (at_end() ? "the end" : '"' + std::string(rest_) + '"'));
  }

private:
  void drop(std::size_t length) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', length), rest_.size()));
  }
  std::string_view rest_;
};

void narrow(Range &range, RuleReader &reader) {
  if (reader.take("<="))
    range.most = reader.take_amount();
  else if (reader.take(">="))
    range.least = reader.take_amount();
  else if (reader.take("<"))
    range.most = reader.take_amount() - 1;
  else if (reader.take(">"))
    range.least = reader.take_amount() + 1;
  else if (reader.take("="))
    range.least = range.most = reader.take_amount();
  else
    reader.refuse("<, <=, =, >= or >");
}

} // namespace

Rule parse_rule(const std::string &text) {
  std::string lower = text;
  for (char &letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  RuleReader reader(lower);
  Rule rule{std::string(reader.take_word())};
  while (!reader.at_end()) {
    if (reader.take("ranks"))
      narrow(rule.ranks, reader);
    else if (reader.take("bytes"))
      narrow(rule.bytes, reader);
    else
      reader.refuse("ranks or bytes");
  }
  if (rule.ranks.least > rule.ranks.most || rule.bytes.least > rule.bytes.most)
    throw std::invalid_argument("no call can fit these limits");
  return rule;
}

} // namespace weft::tuned
