// Counts how often this rank goes to sleep in Weft, and announces an event when the rank is first
// blocked in the kernel. A rank that is only falling asleep still polls, and would need nobody to
// wake it.
#pragma once

#include "control.hpp"

#include <weft/progress.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

namespace weft::btl_check {

class SleepWatch {
public:
  explicit SleepWatch(const std::string &event)
      : thread_([this, event](const std::stop_token &stop) { watch(stop, event); }) {
    current = this;
    weft_poller_add(&poller_);
  }
  ~SleepWatch() { weft_poller_remove(&poller_); }
  SleepWatch(const SleepWatch &) = delete;
  SleepWatch &operator=(const SleepWatch &) = delete;

  int sleeps() const { return sleeps_; }
  // Whether the rank is being woken for nothing. A wait that is woken spins for 2 ms before it
  // sleeps again, so this is half of the sleeps that fit in a pause.
  bool is_restless() const { return sleeps_ > control::pause_length().count() / 4; }

private:
  static bool poll() {
    ++current->polls_;
    return false;
  }
  static void arm() { ++current->sleeps_; }

  bool sleeper_is_blocked() const {
    std::string text;
    std::getline(std::ifstream(sleeper_ / "stat"), text);
    return text.find(") S ") != std::string::npos;
  }

  void watch(const std::stop_token &stop, const std::string &event) const {
    constexpr std::chrono::milliseconds longer_than_a_nap{5};
    while (!stop.stop_requested()) {
      const std::uint64_t polls = polls_;
      std::this_thread::sleep_for(longer_than_a_nap);
      if (is_restless() || (sleeps_ != 0 && sleeper_is_blocked() && polls_ == polls))
        return control::announce(event);
    }
  }

  static inline SleepWatch *current = nullptr;
  const weft_poller poller_{.struct_size = sizeof(weft_poller), .poll = poll, .arm = arm};
  const std::filesystem::path sleeper_ = std::filesystem::canonical("/proc/thread-self");
  std::atomic<std::uint64_t> polls_ = 0;
  std::atomic<int> sleeps_ = 0;
  std::jthread thread_;
};

} // namespace weft::btl_check
