// Notices that this process is about to end early, and delays that until the profile is saved.
//
// The end may announce itself on any thread, or in a signal handler. So all that happens there is a
// write to an eventfd, and the service thread does the rest.
#pragma once

#include <weft/progress.hpp>

#include <functional>

namespace weft::profile {

constexpr std::chrono::seconds longest_delay_of_end(5);

class Endings {
public:
  // As Gathering::save().
  using Save = std::function<void(bool is_urgent, std::function<void()> on_saved)>;

  // Handles SIGTERM, SIGINT and SIGABRT, unless the program does. `save` is called at most once.
  // Throws std::system_error.
  explicit Endings(Save save);
  // A signal that has been held back takes effect now.
  ~Endings();
  Endings(const Endings &) = delete;
  Endings &operator=(const Endings &) = delete;

  // Any thread may call this, also in a signal handler. It does nothing while there is no object of
  // this class, or in a forked child.
  static void announce(bool waits_until_saved);

private:
  void on_announcement(std::uint32_t events);
  void on_saved();

  Save save_;
  Descriptor announced_, saved_; // Both are eventfds.
  Watch watch_;
  bool is_saved_ = false;
};

} // namespace weft::profile
