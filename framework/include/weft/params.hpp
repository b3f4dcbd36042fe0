// A parameter, counter or event as one C++ declaration, beside the code that uses it:
//
//   const Param<Bytes> eager_limit{"eager_limit", 16_KiB, "Largest message sent unasked."};
//
// Name `weft::declare_all` as the component's `declare`, and read the value as `*eager_limit`.
#pragma once

#include <weft/events.h>
#include <weft/params.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

// Hidden, so that each shared object has a list of declarations of its own.
#pragma GCC visibility push(hidden)
namespace weft {

using Bytes = std::size_t;
using Duration = std::chrono::nanoseconds;
using List = std::vector<std::string>;

constexpr Bytes operator""_KiB(unsigned long long count) { return count << 10U; }
constexpr Bytes operator""_MiB(unsigned long long count) { return count << 20U; }
constexpr Bytes operator""_GiB(unsigned long long count) { return count << 30U; }

// The optional part of a declaration; see `weft_param`.
struct ParamRules {
  std::int64_t minimum = 0;
  std::int64_t maximum = 0;
  const char *choices = nullptr;
  const char *aliases = nullptr;
  bool unanimous = false;
  bool live = false;
  weft_result (*check)(const weft_param *param, const char *text) = nullptr;
};

namespace detail {

// Never destroyed, since programs call MPI from their exit handlers.
inline auto &declarations() {
  static auto &all = *new std::vector<std::function<void(weft_scope *)>>;
  return all;
}

// Keeps one of the C structs at a fixed address, and has `declare_all` pass it to `Declare`.
template <class Struct, auto Declare> class Declared {
public:
  Declared(const Declared &) = delete;
  Declared &operator=(const Declared &) = delete;

protected:
  explicit Declared(const Struct &initial) : struct_(initial) {
    declarations().emplace_back([this](weft_scope *scope) { Declare(scope, &struct_); });
  }
  mutable Struct struct_;
};

template <class T> constexpr weft_param_type param_type() {
  if (std::is_same_v<T, bool>) return WEFT_PARAM_BOOL;
  if (std::is_same_v<T, Bytes>) return WEFT_PARAM_BYTES;
  if (std::is_same_v<T, Duration>) return WEFT_PARAM_DURATION;
  if (std::is_same_v<T, std::string>) return WEFT_PARAM_TEXT;
  if (std::is_same_v<T, List>) return WEFT_PARAM_LIST;
  return WEFT_PARAM_INTEGER;
}

} // namespace detail

// The items of a list's text.
inline List split_list(std::string_view text) {
  List items;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(','), text.size());
    items.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

// T is bool, int, Bytes, Duration, std::string or List. Define these at namespace scope.
template <class T> class Param : detail::Declared<weft_param, weft_declare_param> {
  static constexpr bool textual = std::is_same_v<T, std::string> || std::is_same_v<T, List>;

public:
  Param(const char *name, std::conditional_t<textual, const char *, T> initial, const char *help,
        ParamRules rules = {})
      : Declared({sizeof(weft_param), name, help, detail::param_type<T>(),
                  (rules.unanimous ? WEFT_PARAM_UNANIMOUS : 0) | (rules.live ? WEFT_PARAM_LIVE : 0),
                  0, nullptr, rules.minimum, rules.maximum, rules.choices, rules.aliases,
                  rules.check}) {
    if constexpr (textual)
      struct_.text = initial;
    else if constexpr (std::is_same_v<T, Duration>)
      struct_.number = initial.count();
    else
      struct_.number = static_cast<std::int64_t>(initial);
  }

  T operator*() const {
    if constexpr (std::is_same_v<T, List>)
      return split_list(struct_.text);
    else if constexpr (textual)
      return struct_.text;
    else
      return static_cast<T>(struct_.number);
  }

  // A value that a tool sets in a running job has a new address.
  const char *text() const { return struct_.text; }
};

// See `weft_counter`.
class Counter : detail::Declared<weft_counter, weft_declare_counter> {
public:
  Counter(const char *name, const char *help, weft_counter_unit unit = WEFT_COUNTS_OCCURRENCES,
          std::uint64_t (*rest)() = nullptr)
      : Declared({sizeof(weft_counter), name, help, 0, unit, rest}) {}

  void operator+=(std::uint64_t amount) { struct_.value += amount; }
  std::uint64_t operator*() const { return struct_.value; }
  // Adds `rest()` to the value for good. Call it before destroying what `rest` reads.
  void keep_rest() { struct_.value += struct_.rest(); }
};

// See `weft_level`.
class Level : detail::Declared<weft_level, weft_declare_level> {
public:
  Level(const char *name, const char *help) : Declared({sizeof(weft_level), name, help, 0, 0}) {}

  void operator+=(std::uint64_t amount) { weft_level_rise(&struct_, amount); }
  void operator-=(std::uint64_t amount) { weft_level_fall(&struct_, amount); }
  std::uint64_t operator*() const { return weft_level_now(&struct_); }
  weft_level *level() { return &struct_; }
};

// See `weft_event`.
class Event : detail::Declared<weft_event, weft_declare_event> {
public:
  Event(const char *name, const char *fields, const char *help)
      : Declared({sizeof(weft_event), name, help, fields, false}) {}

  // Takes an integer for each field.
  template <class... Integers> void raise(Integers... values) const {
    if (struct_.heard) [[unlikely]] {
      const std::int64_t all[] = {static_cast<std::int64_t>(values)...};
      weft_raise(&struct_, all, sizeof...(values));
    }
  }
};

// Declares every Param, Counter, Level and Event of this shared object.
inline void declare_all(weft_scope *scope) {
  for (const auto &declare : detail::declarations()) declare(scope);
}

} // namespace weft
#pragma GCC visibility pop
