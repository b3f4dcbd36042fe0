// A parameter's value, and the ways in which people write one.
#pragma once

#include "framework/base/params/text.hpp"

#include <weft/params.h>

#include <optional>

#pragma GCC visibility push(default)
namespace weft::params {

// The type says which member counts, as in `weft_param`.
struct Value {
  std::int64_t number = 0;
  std::string text;
  bool operator==(const Value &) const = default;
};

// The values that one parameter can take. Whatever `format` writes, `parse` reads back.
class Domain {
public:
  explicit Domain(const weft_param &declaration);

  weft_param_type type() const { return type_; }
  const Texts &choices() const { return choices_; }
  bool is_textual() const { return type_ == WEFT_PARAM_TEXT || type_ == WEFT_PARAM_LIST; }
  bool fits_int() const { return minimum_ >= INT32_MIN && maximum_ <= INT32_MAX; }

  // Empty if the text is not a value of this domain.
  std::optional<Value> parse(std::string_view text) const;
  std::string format(const Value &value) const;

  // "size, 64B to 1MiB"
  std::string summary() const;
  // "a size, 64B to 1MiB, written like 16384, 16k or 16 KiB"
  std::string expectation() const;

private:
  std::optional<Value> parse_textual(std::string_view text) const;

  weft_param_type type_;
  std::int64_t minimum_, maximum_;
  Texts choices_;
  bool is_timeout_; // The one kind of duration whose unit goes without saying: seconds.
};

} // namespace weft::params
#pragma GCC visibility pop
