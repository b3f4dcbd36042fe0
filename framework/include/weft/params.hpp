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
#include <string>
#include <string_view>
#include <type_traits>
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
template <class Declaration> std::vector<Declaration *> &declared() {
  static auto &all = *new std::vector<Declaration *>;
  return all;
}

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
template <class T> class Param {
  static constexpr bool textual = std::is_same_v<T, std::string> || std::is_same_v<T, List>;

public:
  Param(const char *name, std::conditional_t<textual, const char *, T> initial, const char *help,
        ParamRules rules = {})
      : param_{.struct_size = sizeof(weft_param),
               .name = name,
               .help = help,
               .type = detail::param_type<T>(),
               .flags = (rules.unanimous ? WEFT_PARAM_UNANIMOUS : 0) |
                        (rules.live ? WEFT_PARAM_LIVE : 0),
               .number = 0,
               .text = nullptr,
               .minimum = rules.minimum,
               .maximum = rules.maximum,
               .choices = rules.choices,
               .aliases = rules.aliases,
               .check = rules.check} {
    if constexpr (textual)
      param_.text = initial;
    else if constexpr (std::is_same_v<T, Duration>)
      param_.number = initial.count();
    else
      param_.number = static_cast<std::int64_t>(initial);
    detail::declared<weft_param>().push_back(&param_);
  }
  Param(const Param &) = delete;
  Param &operator=(const Param &) = delete;

  T operator*() const {
    if constexpr (std::is_same_v<T, List>)
      return split_list(param_.text);
    else if constexpr (textual)
      return param_.text;
    else
      return static_cast<T>(param_.number);
  }

  // A value that a tool sets in a running job has a new address.
  const char *text() const { return param_.text; }

private:
  mutable weft_param param_;
};

// See `weft_counter`.
class Counter {
public:
  Counter(const char *name, const char *help, weft_counter_unit unit = WEFT_COUNTS_OCCURRENCES,
          std::uint64_t (*rest)() = nullptr)
      : counter_{sizeof(weft_counter), name, help, 0, unit, rest} {
    detail::declared<weft_counter>().push_back(&counter_);
  }
  Counter(const Counter &) = delete;
  Counter &operator=(const Counter &) = delete;

  void operator+=(std::uint64_t amount) { counter_.value += amount; }
  std::uint64_t operator*() const { return counter_.value; }

  // Takes in the rest, before whatever holds that is destroyed.
  void keep_rest() { counter_.value += counter_.rest(); }

private:
  weft_counter counter_;
};

// See `weft_level`.
class Level {
public:
  Level(const char *name, const char *help) : level_{sizeof(weft_level), name, help, 0, 0} {
    detail::declared<weft_level>().push_back(&level_);
  }
  Level(const Level &) = delete;
  Level &operator=(const Level &) = delete;

  void operator+=(std::uint64_t amount) { weft_level_rise(&level_, amount); }
  void operator-=(std::uint64_t amount) { weft_level_fall(&level_, amount); }
  std::uint64_t operator*() const { return weft_level_now(&level_); }
  weft_level *level() { return &level_; }

private:
  weft_level level_;
};

// See `weft_event`.
class Event {
public:
  Event(const char *name, const char *fields, const char *help)
      : event_{sizeof(weft_event), name, help, fields, false} {
    detail::declared<weft_event>().push_back(&event_);
  }
  Event(const Event &) = delete;
  Event &operator=(const Event &) = delete;

  // Takes an integer for each field.
  template <class... Integers> void raise(Integers... values) const {
    if (event_.heard) [[unlikely]] {
      const std::int64_t all[] = {static_cast<std::int64_t>(values)...};
      weft_raise(&event_, all, sizeof...(values));
    }
  }

private:
  mutable weft_event event_;
};

// Declares every Param, Counter, Level and Event of this shared object.
inline void declare_all(weft_scope *scope) {
  for (weft_param *param : detail::declared<weft_param>()) weft_declare_param(scope, param);
  for (weft_counter *counter : detail::declared<weft_counter>())
    weft_declare_counter(scope, counter);
  for (weft_level *level : detail::declared<weft_level>()) weft_declare_level(scope, level);
  for (weft_event *event : detail::declared<weft_event>()) weft_declare_event(scope, event);
}

} // namespace weft
#pragma GCC visibility pop
