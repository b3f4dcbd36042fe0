#include "framework/base/params/value.hpp"

#include "framework/base/params/declarations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <span>

namespace weft::params {
namespace {

struct Unit {
  std::string_view symbol;
  std::string_view spellings;
  std::int64_t factor;
};

// Largest first. A "-" is a number with no unit. As in Open MPI, k, kb and KiB all mean 1024.
constexpr Unit no_units[] = {{"", "-", 1}};
constexpr Unit size_units[] = {{"TiB", "t,tb,ti,tib", 1LL << 40},
                               {"GiB", "g,gb,gi,gib", 1LL << 30},
                               {"MiB", "m,mb,mi,mib", 1LL << 20},
                               {"KiB", "k,kb,ki,kib", 1LL << 10},
                               {"B", "-,b,byte,bytes", 1}};
constexpr Unit time_units[] = {{"h", "h,hour,hours", 3'600'000'000'000},
                               {"min", "m,min,minute,minutes", 60'000'000'000},
                               {"s", "s,sec,second,seconds", 1'000'000'000},
                               {"ms", "ms,msec", 1'000'000},
                               {"us", "us,usec,µs", 1'000},
                               {"ns", "ns,nsec", 1}};

struct Notation {
  std::string_view noun;
  std::string_view examples;
  std::span<const Unit> units;
};

Notation notation_of(weft_param_type type) {
  switch (type) {
  case WEFT_PARAM_BOOL: return {"boolean", "true, yes, on, 1 or false, no, off, 0", {}};
  case WEFT_PARAM_INTEGER: return {"whole number", {}, no_units};
  case WEFT_PARAM_BYTES: return {"size", "16384, 16k or 16 KiB", size_units};
  case WEFT_PARAM_DURATION: return {"duration", "50us, 250ms or 30s", time_units};
  case WEFT_PARAM_LIST: return {"list", {}, {}};
  default: return {"text", {}, {}};
  }
}

std::int64_t largest_of(weft_param_type type) {
  return type == WEFT_PARAM_INTEGER ? INT32_MAX : INT64_MAX;
}

std::optional<std::int64_t> parse_digits(std::string_view digits, int base = 10) {
  std::int64_t number = 0;
  const char *end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number, base);
  if (error != std::errc{} || stop != end) return {};
  return number;
}

std::optional<std::int64_t> parse_boolean(std::string_view text) {
  if (contains(split("true,yes,on,1,y,enabled"), text)) return 1;
  if (contains(split("false,no,off,0,n,disabled"), text)) return 0;
  return {};
}

// Exact: "1.5k" is 1536, and "0.1k", which is no whole number of bytes, is refused.
std::optional<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return 0;

  const std::size_t number_end = std::min(text.find_first_not_of("-0123456789."), text.size());
  const bool hexadecimal = text.starts_with("0x");
  const std::string_view suffix = hexadecimal ? "" : trim(text.substr(number_end));
  const auto unit = std::ranges::find_if(units, [&](const Unit &candidate) {
    return contains(split(candidate.spellings), suffix.empty() ? "-" : suffix);
  });
  if (unit == units.end() || suffix == "-") return {};
  if (hexadecimal) return parse_digits(text.substr(2), 16);

  std::string digits(text.substr(0, number_end));
  std::size_t decimals = 0;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    decimals = digits.size() - point;
    // To some "16.000" is sixteen, and to others sixteen thousand.
    if (suffix.empty() && decimals == 3) return {};
  }
  const std::optional<std::int64_t> mantissa = parse_digits(digits);
  if (!mantissa) return {};
  __int128_t quantity = static_cast<__int128_t>(*mantissa) * unit->factor;
  for (; decimals > 0; --decimals, quantity /= 10)
    if (quantity % 10 != 0) return {};
  if (quantity < INT64_MIN || quantity > INT64_MAX) return {};
  return static_cast<std::int64_t>(quantity);
}

std::string format_quantity(std::int64_t quantity, std::span<const Unit> units) {
  for (const Unit &unit : units)
    if (quantity != 0 && quantity % unit.factor == 0)
      return fmt::format("{}{}", quantity / unit.factor, unit.symbol);
  return "0";
}

} // namespace

Domain::Domain(const weft_param &declaration)
    : type_(declaration.type), minimum_(declaration.minimum),
      maximum_(declaration.maximum != 0 ? declaration.maximum : largest_of(type_)),
      choices_(split(or_empty(declaration.choices))),
      is_timeout_(type_ == WEFT_PARAM_DURATION && declaration.name != nullptr &&
                  std::string_view(declaration.name).ends_with("timeout")) {}

std::optional<Value> Domain::parse(std::string_view text) const {
  if (is_textual()) return parse_textual(text);
  std::string typed = lower_case(trim(text));
  if (is_timeout_ && parse_digits(typed)) typed += 's';
  const std::optional<std::int64_t> number = type_ == WEFT_PARAM_BOOL
                                                 ? parse_boolean(typed)
                                                 : parse_quantity(typed, notation_of(type_).units);
  if (!number || *number < minimum_ || *number > maximum_) return {};
  return Value{.number = *number};
}

std::optional<Value> Domain::parse_textual(std::string_view text) const {
  if (text.find('\0') != std::string_view::npos) return {};
  Texts items = type_ == WEFT_PARAM_LIST ? split(text) : Texts{std::string(text)};
  if (choices_.empty()) return Value{.text = join(items)};
  for (std::string &item : items) {
    const auto choice = std::ranges::find_if(choices_, [&](const auto &allowed) {
      return lower_case(allowed) == lower_case(trim(item));
    });
    if (choice == choices_.end()) return {};
    item = *choice;
  }
  return Value{.text = join(items)};
}

std::string Domain::format(const Value &value) const {
  if (is_textual()) return value.text;
  if (type_ == WEFT_PARAM_BOOL) return value.number != 0 ? "true" : "false";
  return format_quantity(value.number, notation_of(type_).units);
}

std::string Domain::summary() const {
  const Notation notation = notation_of(type_);
  if (!choices_.empty())
    return fmt::format("{}, {} of {}", notation.noun, type_ == WEFT_PARAM_LIST ? "any" : "one",
                       join(choices_, ", "));
  if (notation.units.empty()) return std::string(notation.noun);
  const std::string least = format_quantity(minimum_, notation.units);
  if (maximum_ == largest_of(type_)) return fmt::format("{}, {} or more", notation.noun, least);
  return fmt::format("{}, {} to {}", notation.noun, least,
                     format_quantity(maximum_, notation.units));
}

std::string Domain::expectation() const {
  const std::string_view examples = notation_of(type_).examples;
  if (type_ == WEFT_PARAM_INTEGER)
    return fmt::format("a whole number, {} to {}", minimum_, maximum_);
  return fmt::format("a {}{}{}", summary(), examples.empty() ? "" : ", written like ", examples);
}

} // namespace weft::params
