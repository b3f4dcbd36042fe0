#include "mpi/environment/info.hpp"

#include "framework/base/params/text.hpp"
#include "mpi/environment/api.hpp"
#include "mpi/environment/memory_kinds.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>

#include <sys/utsname.h>
#include <unistd.h>

namespace weft::mpi {
namespace {

// The object behind MPI_INFO_ENV, which MPI_Init fills in.
[[maybe_unused]] const Info &environment = []() -> Info & {
  auto *info = new Info;
  info->predefine(MPI_INFO_ENV);
  return *info;
}();

std::string_view checked_key(std::string_view key) {
  if (key.empty() || key.size() >= MPI_MAX_INFO_KEY)
    fail(MPI_ERR_INFO_KEY, "key has {} characters, but must have 1 to {}", key.size(),
         MPI_MAX_INFO_KEY - 1);
  return key;
}

// Writes at most `limit` characters, and a terminator after them.
void copy_value(std::string_view text, char *value, int limit) {
  value[text.copy(not_null(value, "value"), limit)] = '\0';
}

} // namespace

Info::Info(const std::vector<Entry> &entries) : Info() {
  for (const auto &[key, value] : entries) set(key, value);
}

const Info::Entry &Info::entry(std::size_t number) {
  while (numbered_.size() <= number) {
    const auto next = numbered_.empty() ? entries_.begin() : std::next(numbered_.back());
    by_key_.at(next->key).number = numbered_.size();
    numbered_.push_back(next);
  }
  return *numbered_[number];
}

std::optional<std::string_view> Info::get(std::string_view key) const {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return std::nullopt;
  return found->second.position->value;
}

std::optional<bool> Info::get_boolean(std::string_view key) const {
  const auto value = get(key);
  if (value != "true" && value != "false") return std::nullopt;
  return value == "true";
}

void Info::set(std::string_view key, std::string_view value) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    found->second.position->value = value;
    return;
  }
  const auto added = entries_.insert(entries_.end(), {std::string(key), std::string(value)});
  by_key_.emplace(added->key, Place{added});
}

bool Info::erase(std::string_view key) {
  const auto node = by_key_.extract(key);
  if (!node) return false;
  const auto [position, number] = node.mapped();
  if (number < numbered_.size() && numbered_[number] == position) numbered_.resize(number);
  entries_.erase(position);
  return true;
}

Ref<Info> info_create() { return make<Info>(); }

Ref<Info> info_create_env(int argc, char *const *argv) {
  Ref<Info> info = make<Info>();
  const auto describe = [&info](std::string_view key, std::string_view value) {
    if (!value.empty()) info->set(key, value.substr(0, MPI_MAX_INFO_VAL - 1));
  };

  // Option parsers blank the arguments that they have taken.
  argc = argv == nullptr || argc < 0
             ? 0
             : static_cast<int>(std::find(argv, argv + argc, nullptr) - argv);
  describe("command", argc > 0 ? argv[0] : program_invocation_name);
  std::string arguments;
  for (int i = 1; i < argc; ++i) arguments.append(i > 1 ? " " : "").append(argv[i]);
  describe("argv", arguments);

  utsname system{};
  uname(&system);
  describe("host", system.nodename);
  describe("arch", system.machine);
  char directory[PATH_MAX];
  if (getcwd(directory, sizeof directory) != nullptr) describe("wdir", directory);
  describe("mpi_initial_errhandler", Errhandler::initial_name());
  describe(memory_kinds_key, "mpi,system");
  return info;
}

Ref<Info> info_dup(Info &info) {
  return make<Info>(std::vector(info.entries().begin(), info.entries().end()));
}

void info_free(Info &info) {
  if (info.is_predefined()) fail(MPI_ERR_INFO, "info is MPI_INFO_ENV, which cannot be freed");
}

void info_set(Info &info, std::string_view key, std::string_view value) {
  if (value.size() >= MPI_MAX_INFO_VAL)
    fail(MPI_ERR_INFO_VALUE, "value has {} characters, but the limit is {}", value.size(),
         MPI_MAX_INFO_VAL - 1);
  info.set(checked_key(key), value);
}

void info_delete(Info &info, std::string_view key) {
  if (!info.erase(checked_key(key))) fail(MPI_ERR_INFO_NOKEY, "info has no key \"{}\"", key);
}

bool info_get(Info &info, std::string_view key, int valuelen, char *value) {
  const auto text = info.get(checked_key(key));
  if (text) copy_value(*text, value, valuelen);
  return text.has_value();
}

bool info_get_string(Info &info, std::string_view key, int &buflen, char *value) {
  const auto text = info.get(checked_key(key));
  if (!text) return false;
  if (not_negative(buflen, "buflen", MPI_ERR_ARG) > 0) copy_value(*text, value, buflen - 1);
  buflen = static_cast<int>(text->size()) + 1;
  return true;
}

std::optional<int> info_get_valuelen(Info &info, std::string_view key) {
  const auto text = info.get(checked_key(key));
  if (!text) return std::nullopt;
  return static_cast<int>(text->size());
}

int info_get_nkeys(Info &info) { return static_cast<int>(info.entries().size()); }

std::string_view info_get_nthkey(Info &info, int n) {
  if (n >= info_get_nkeys(info))
    fail(MPI_ERR_ARG, "n is {}, but info has {} keys", n, info_get_nkeys(info));
  return info.entry(n).key;
}

std::optional<int> number_hint(const Info *info, std::string_view key, int largest) {
  const std::optional<std::string_view> value = hint(info, key);
  if (!value) return std::nullopt;
  const std::string_view text = params::trim(*value);
  int number = -1;
  const char *end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 0 || number > largest)
    fail(MPI_ERR_INFO_VALUE, "{} is \"{}\", but must be a whole number from 0 to {}", key, *value,
         largest);
  return number;
}

} // namespace weft::mpi
