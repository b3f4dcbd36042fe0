#include "tools/weft_coll_check/verdict.hpp"

#include <weft/peers.h>
#include <weft/report.h>

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <thread>

namespace weft::coll_check {
namespace {

using Clock = std::chrono::steady_clock;

struct Position {
  std::mutex mutex;
  const char *check = "set-up";
  std::string step = "the start";
  Clock::time_point since = Clock::now();
  std::atomic<bool> is_inside_start = false;
};

// Never destroyed, since the watching thread outlives main().
Position &position = *new Position;

Clock::duration time_at_step() {
  const std::lock_guard lock(position.mutex);
  return Clock::now() - position.since;
}

} // namespace

void watch_for_hangs(std::chrono::seconds timeout) {
  std::thread([timeout] {
    // A rank inside `start` speaks first, since it is the reason why the others wait.
    while (time_at_step() < (position.is_inside_start ? timeout : 2 * timeout))
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    fail(position.is_inside_start ? "start has not returned, though it must never wait"
                                  : "it has not ended in time; is a message or `done` missing?");
  }).detach();
}

void begin_check(const char *name) {
  const std::lock_guard lock(position.mutex);
  position.check = name;
}

void begin_step(const std::string &step) {
  const std::lock_guard lock(position.mutex);
  position.step = step;
  position.since = Clock::now();
}

void note_inside_start(bool is_inside) { position.is_inside_start = is_inside; }

void fail(const std::string &fault) {
  std::unique_lock lock(position.mutex);
  const std::string line =
      fmt::format("FAILED {}: rank {}: {}: {}", position.check, weft_self(), position.step, fault);
  lock.unlock();
  weft_fatal("%s", line.c_str());
}

} // namespace weft::coll_check
