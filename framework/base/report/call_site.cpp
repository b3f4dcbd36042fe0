#include "framework/base/report/call_site.hpp"

#include "framework/base/params/installation.hpp"
#include "framework/base/report/script_lines.hpp"

#include <weft/tool.h>

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <sstream>
#include <vector>

namespace weft::call_site {

std::atomic<const void *> detail::note_of_process;

std::atomic<const void *> &detail::note_of_thread() {
  thread_local std::atomic<const void *> note;
  return note;
}

namespace {

struct Module {
  std::string_view path; // Empty for the executable.
  std::uintptr_t load_address = 0;
  bool is_found = false;
};

// Unlike dladdr(), this does not wait for a thread that is running a library's constructors.
Module module_at(std::uintptr_t address) {
  std::pair<std::uintptr_t, Module> search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info *loaded, std::size_t, void *context) {
        auto &[wanted, module] = *static_cast<decltype(search) *>(context);
        for (const auto &segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum))
          if (segment.p_type == PT_LOAD &&
              wanted - loaded->dlpi_addr - segment.p_vaddr < segment.p_memsz)
            module = {loaded->dlpi_name, loaded->dlpi_addr, true};
        return static_cast<int>(module.is_found);
      },
      &search);
  return search.second;
}

Module module_at(const void *address) {
  return module_at(reinterpret_cast<std::uintptr_t>(address));
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_the_programs(const Module &module) {
  constexpr std::array<std::string_view, 10> others{
      "libweft",  "weft_",     "libmpi",      "libc.so",    "libm.so",
      "libgcc_s", "libstdc++", "libgfortran", "linux-vdso", "ld-linux"};
  return module.is_found && std::ranges::none_of(others, [&](std::string_view start) {
           return file_name(module.path).starts_with(start);
         });
}

// Reading debugging information takes much memory and code, so another process does it. Returns
// its line for each offset, or fewer if it fails or is not installed.
std::string look_up(const std::string &module, const std::set<std::uint64_t> &offsets) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const std::string helper = installation::library_folder() + "/weft/weft-where";
  std::vector<std::string> words{helper, module};
  for (const std::uint64_t offset : offsets) words.push_back(std::to_string(offset));
  std::vector<char *> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string &word) { return word.data(); });
  const std::array<char *, 1> environment{};
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, helper.c_str(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string lines;
  std::array<char, 512> part{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(ends[0], part.data(), part.size()))) > 0;)
    lines.append(part.data(), size);
  close(ends[0]);
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return lines;
}

// Looks up the places that are new, and returns the words for the first.
const char *words_for(std::span<const weft_place> places) {
  static std::mutex mutex;
  static auto &known = *new std::map<std::pair<std::string, std::uint64_t>, std::string>;
  const std::lock_guard lock(mutex);
  std::map<std::string, std::set<std::uint64_t>> unknown;
  for (const weft_place &place : places)
    if ((place.offset & script::line_mark) != 0)
      known.try_emplace(
          {place.module, place.offset},
          fmt::format("at {}:{}", file_name(place.module), place.offset ^ script::line_mark));
    else if (place.module[0] != '\0' && !known.contains({place.module, place.offset}))
      unknown[place.module].insert(place.offset);
  for (const auto &[module, offsets] : unknown) {
    std::istringstream lines(look_up(module, offsets));
    for (const std::uint64_t offset : offsets)
      if (std::string &words = known[{module, offset}]; !getline(lines, words) || words.empty())
        words = fmt::format("in {}+{:#x}", file_name(module), offset);
  }
  return known[{places.front().module, places.front().offset}].c_str();
}

} // namespace

const void *search_stack() {
  std::uintptr_t found = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *result) {
        // A frame that a signal has interrupted gives its own instruction, and not the next.
        int is_interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
        if (!is_the_programs(module_at(address))) return _URC_NO_REASON;
        *static_cast<std::uintptr_t *>(result) = address + (is_interrupted != 0 ? 1 : 0);
        return _URC_END_OF_STACK;
      },
      &found);
  return reinterpret_cast<const void *>(found);
}

namespace {

// An earlier call has shown that return addresses are the program's, and that it is no script.
bool addresses_serve = false;

[[gnu::noinline]] const void *find_caller(const void *return_address) {
  static const bool is_interpreted = script::is_interpreted();
  const void *caller = noted();
  if (caller == nullptr) {
    // Without optimisation an entry point makes no tail call, so the address is then Weft's own.
    static const bool entries_jump = is_the_programs(module_at(return_address));
    caller = entries_jump ? return_address : search_stack();
    addresses_serve = entries_jump && !is_interpreted;
  }
  if (!is_interpreted || module_at(caller).path.find("/mpi4py/") == std::string_view::npos)
    return caller;
  std::optional<progress::Unlocked> unlocked;
  if (progress::threads_may_overlap()) unlocked.emplace();
  const void *line = script::current_line();
  // Reports of errors and of deadlocks read the note, so it too must name the script's line.
  if (line != nullptr && noted() != nullptr) detail::note().store(line, std::memory_order_relaxed);
  return line != nullptr ? line : caller;
}

} // namespace

const void *of_call_returning_to(const void *return_address) {
  if (!addresses_serve) return find_caller(return_address);
  const void *caller = noted();
  return caller != nullptr ? caller : return_address;
}

std::string in_words(const weft_place &place, std::string_view lead) {
  const std::string_view words = weft_place_in_words(&place);
  return words.empty() ? "" : fmt::format("{}{}", lead, words);
}

} // namespace weft::call_site

weft_place weft_place_of(const void *return_address) {
  const std::uintptr_t call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
  const auto module = weft::call_site::module_at(call);
  weft_place place{};
  if (!module.is_found) return weft::call_site::script::place_of(return_address).value_or(place);
  place.offset = call - module.load_address;
  if (!module.path.empty())
    module.path.copy(place.module, sizeof place.module - 1);
  else if (readlink("/proc/self/exe", place.module, sizeof place.module - 1) < 0)
    return {};
  return place;
}

const char *weft_place_in_words(const weft_place *place) {
  return weft::call_site::words_for({place, 1});
}

void weft_look_up_places(const weft_place *places, size_t count) {
  if (count != 0) weft::call_site::words_for({places, count});
}
