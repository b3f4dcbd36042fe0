#include "framework/base/report/report.hpp"

#include "framework/base/report/reserve.hpp"
#include "launch/rank_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <utility>

namespace weft::report {
namespace {

std::atomic<const weft_boot *> launcher{nullptr};
constexpr std::size_t longest_text = 2048;
// An array, since a thread's objects are destroyed before the exit handlers that may call MPI.
thread_local std::array<char, longest_text> last_error;

struct Warnings {
  std::mutex mutex;
  std::set<std::string> seen;
  std::vector<std::string> held;
  bool holding = false;
};
// Never destroyed, since programs call MPI from their exit handlers.
Warnings &warnings = *new Warnings;

// Prints through the launcher if that can drop other ranks' copies of the line, and otherwise to
// stderr in one write.
void print(std::string_view message) {
  const std::string line = "weft: " + std::string(message);
  if (launch::rank_report::tell(line)) return;
  const weft_boot *boot = launcher.load();
  if (boot == nullptr || boot->tell == nullptr || boot->tell(line.c_str()) != WEFT_OK)
    std::fputs((line + '\n').c_str(), stderr);
}

} // namespace

std::string format_printf(const char *format, std::va_list arguments) {
  char text[longest_text];
  std::vsnprintf(text, sizeof text, format, arguments);
  return text;
}

std::string system_error() {
  const int error = errno;
  if (error == ENOMEM) release_reserve();
  const std::string text = std::generic_category().message(error);
  if (error == EMFILE) return text + "; raise the limit with ulimit -n";
  if (error == EFBIG) return text + "; raise the limit with ulimit -f";
  if (error == ENOMEM) return text + "; raise the limit with ulimit -v, or run fewer ranks here";
  return text;
}

int checked(int result, const char *purpose) {
  if (result < 0) weft_fatal("cannot %s: %s", purpose, system_error().c_str());
  return result;
}

void use_launcher(const weft_boot *boot) { launcher = boot; }

void hold_warnings() {
  const std::lock_guard lock(warnings.mutex);
  warnings.holding = true;
}

std::vector<std::string> held_warnings() {
  const std::lock_guard lock(warnings.mutex);
  return warnings.held;
}

void release_warnings(const std::vector<std::string> &unwanted) {
  std::unique_lock lock(warnings.mutex);
  warnings.holding = false;
  const std::vector<std::string> held = std::exchange(warnings.held, {});
  lock.unlock();
  for (const std::string &text : held)
    if (std::ranges::count(unwanted, text) == 0) print(text);
}

void abort_job(int status, std::string_view message) {
  std::fflush(stdout);
  release_warnings({});
  const std::string line = "weft: " + std::string(message);
  const weft_boot *boot = launcher.load();
  // After a signal the job is ending already, and an abort would kill ranks that are saving work.
  if (boot == nullptr || launch::job_is_interrupted()) {
    print(message);
    _exit(status);
  }
  if (!launch::rank_report::abort(status, line)) boot->abort(status, line.c_str());
  // The other ranks would take an exit for a death, and recover. So the launcher ends all at once.
  if (launch::tolerates_failures()) sleep(5);
  _exit(status);
}

} // namespace weft::report

using namespace weft::report;

weft_result weft_because(weft_result result, const char *format, ...) {
  // Not formatted in place, since an argument may be the last error.
  const std::string text = WEFT_FORMAT_ARGUMENTS(format);
  last_error[text.copy(last_error.data(), longest_text - 1)] = '\0';
  return result;
}

const char *weft_last_error() { return last_error.data(); }

void weft_warn(const char *format, ...) {
  const std::string text = WEFT_FORMAT_ARGUMENTS(format);
  std::unique_lock lock(warnings.mutex);
  if (!warnings.seen.insert(text).second) return;
  if (warnings.holding) return warnings.held.push_back(text);
  lock.unlock();
  print(text);
}

void weft_fatal(const char *format, ...) {
  release_reserve();
  abort_job(1, WEFT_FORMAT_ARGUMENTS(format));
}
