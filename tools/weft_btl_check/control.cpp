#include "control.hpp"

#include <weft/report.h>

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdarg>
#include <filesystem>
#include <fstream>
#include <thread>

namespace weft::btl_check::control {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds poll_period{200};

std::string folder;
std::chrono::seconds time_limit;
std::atomic<const char *> current_check = "start-up";
int barriers = 0;

// Fails the job if a wait lasts too long. It has a thread of its own, since a transport that blocks
// holds the lock, and so stops Weft's timers.
class Watchdog {
public:
  ~Watchdog() {
    expect("", Clock::duration::zero());
    changed_.notify_one();
    thread_.join();
  }

  // A `timeout` of zero ends the thread.
  void expect(const std::string &what, Clock::duration timeout) {
    const std::lock_guard lock(mutex_);
    what_ = what;
    timeout_ = timeout;
    feed();
  }
  void feed() { fed_ = Clock::now(); }

private:
  void watch() {
    std::unique_lock lock(mutex_);
    while (timeout_ != Clock::duration::zero()) {
      if (Clock::now() - fed_.load() > timeout_) fail("timed out waiting for %s", what_.c_str());
      changed_.wait_for(lock, std::chrono::milliseconds(100));
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string what_ = "start-up";
  Clock::duration timeout_ = time_limit;
  std::atomic<Clock::time_point> fed_ = Clock::now();
  std::thread thread_{[this] { watch(); }};
};
Watchdog *watchdog = nullptr;

struct Condition : weft_waiter {
  const std::function<bool()> &holds;

  explicit Condition(const std::function<bool()> &holds) : weft_waiter{}, holds(holds) {
    done = [](weft_waiter *waiter) { return static_cast<Condition *>(waiter)->holds(); };
  }
};

void expect_transport() { watchdog->expect("a call of the transport to return", time_limit); }

void stay_outside(std::chrono::microseconds time) {
  weft_outside(
      [](void *time) {
        std::this_thread::sleep_for(*static_cast<std::chrono::microseconds *>(time));
      },
      &time);
}

std::string path_of(const std::string &event, weft_peer announcer) {
  return folder + '/' + current_check.load() + '.' + event + '.' + std::to_string(announcer);
}

void remove_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

} // namespace

void open(const std::string &parent_folder, std::chrono::seconds timeout) {
  // A name that all ranks know and nobody else can guess, which gives little of the secret away.
  const std::string_view secret(reinterpret_cast<const char *>(weft_secret()), WEFT_SECRET_SIZE);
  const auto digest = static_cast<std::uint32_t>(std::hash<std::string_view>{}(secret));
  folder = parent_folder + "/weft_btl_check." + std::to_string(digest);
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    weft_fatal("weft_btl_check cannot make a folder in %s: %m; name another with --scratch",
               parent_folder.c_str());
  time_limit = timeout;
  watchdog = new Watchdog;
}

void close() {
  begin("shutdown");
  if (weft_self() != 0) announce("left");
  if (weft_self() == 0) {
    for (weft_peer peer = 1; peer < weft_peer_count(); ++peer) await("left", peer, Where::inside);
    remove_folder();
  }
  watchdog->expect("the transport to close", 2 * time_limit);
  weft_stop();
  delete watchdog;
}

void begin(const char *check) {
  current_check = check;
  expect_transport();
}

void fail(const char *format, ...) {
  std::array<char, 512> text{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  remove_folder();
  weft_fatal("FAILED %s: rank %d: %s", current_check.load(), weft_self(), text.data());
}

void announce(const std::string &event, const std::string &text) {
  const std::string path = path_of(event, weft_self());
  const std::string draft = path + ".draft";
  if (std::ofstream(draft) << text << std::flush && std::rename(draft.c_str(), path.c_str()) == 0)
    return;
  // A rank that failed has removed the folder, and its message is the one to read.
  if (errno == ENOENT) std::this_thread::sleep_for(time_limit);
  weft_fatal("weft_btl_check cannot write %s: %m", path.c_str());
}

bool has_happened(const std::string &event, weft_peer announcer) {
  return access(path_of(event, announcer).c_str(), F_OK) == 0;
}

std::string await(const std::string &event, weft_peer announcer, Where where) {
  // This waits longer than the awaited rank does, so that the message comes from the rank that
  // knows the cause.
  watchdog->expect("rank " + std::to_string(announcer) + " to say \"" + event + '"',
                   3 * time_limit);
  const std::function<bool()> never = [] { return false; };
  for (Condition idle(never); !has_happened(event, announcer); stay_outside(poll_period))
    if (where == Where::inside) weft_test(&idle);
  expect_transport();
  std::string text;
  std::getline(std::ifstream(path_of(event, announcer)), text);
  return text;
}

void barrier(Where where) {
  const std::string event = "step " + std::to_string(++barriers);
  announce(event);
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) await(event, peer, where);
}

void wait_for(const std::string &what, const std::function<bool()> &done) {
  watchdog->expect(what, time_limit);
  Condition condition(done);
  weft_wait(&condition);
  expect_transport();
}

void note_progress() { watchdog->feed(); }

void pause() { stay_outside(pause_length()); }

std::chrono::milliseconds pause_length() {
  using namespace std::chrono_literals;
  return std::max(50ms, std::chrono::milliseconds(time_limit) / 200);
}

} // namespace weft::btl_check::control
