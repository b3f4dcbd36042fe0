// Notices that this process is about to end early, and delays that until the profile is saved.
//
// The end may announce itself on any thread, or in a signal handler. So that thread only writes to
// an eventfd and waits, and the service thread does the rest. The thread never returns to the
// program's own code, as it would not without the profiler.
#pragma once

#include <weft/progress.hpp>

#include <pthread.h>

#include <atomic>
#include <functional>

namespace weft::profile {

constexpr std::chrono::seconds longest_delay_of_end(5);

// There is at most one object. The static functions do nothing without it, or in a forked child.
class Termination {
public:
  // As Gathering::save().
  using Save = std::function<void(bool is_urgent, std::function<void()> on_saved)>;

  // Handles SIGTERM and SIGINT, unless the program does. `save` is called at most once.
  // Throws std::system_error.
  explicit Termination(Save save);
  // A signal that has been held back takes effect now.
  ~Termination();
  Termination(const Termination &) = delete;
  Termination &operator=(const Termination &) = delete;

  // Any thread may call this, also in a signal handler.
  static void announce(bool waits_until_saved);

  // Call this whenever a thread of the program has taken Weft's lock.
  static void note_thread() { latest_thread_.store(pthread_self(), std::memory_order_relaxed); }

  // A signal that arrives within a call cannot be served in its handler, since Weft may be in the
  // midst of a change. So call this as each call begins and ends.
  static void stop_if_signalled() {
    if (held_signal_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      stop();
  }

private:
  static void on_signal(int signal);
  static void stop();
  static void release_held_signal();
  void on_announcement(std::uint32_t events);
  void on_saved();

  static inline std::atomic<pthread_t> latest_thread_{};
  static inline std::atomic<int> held_signal_{0};

  Save save_;
  Descriptor announced_, saved_; // Both are eventfds.
  Watch watch_;
  bool is_saved_ = false;
};

} // namespace weft::profile
