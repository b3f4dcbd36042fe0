// The profiler's own messages between ranks. They go straight through the endpoints, so they are
// not counted as the program's, and may have any length.
#pragma once

#include <weft/progress.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace weft::profile {

enum class Topic : std::uint8_t {
  ping, // These four align the clocks; see ClockAlignment.
  pong,
  origin,
  aligned,
  ask, // The rest gather the snapshots; see gathering.hpp.
  snapshot,
  received,
  ending,
  saved
};

class Messenger {
public:
  // It may run on the service thread.
  using Listener = std::function<void(weft_peer from, std::string_view message)>;

  Messenger();
  Messenger(const Messenger &) = delete;
  Messenger &operator=(const Messenger &) = delete;
  ~Messenger();

  // Messages that have come before their listener are handed to it now.
  void listen(Topic topic, Listener listener);

  static void send(weft_peer to, Topic topic, std::string_view message = "");
  static void send_time(weft_peer to, Topic topic, std::int64_t time_ns) {
    send(to, topic, {reinterpret_cast<const char *>(&time_ns), sizeof time_ns});
  }
  static std::int64_t time_in(std::string_view message) {
    std::int64_t time_ns = 0;
    message.copy(reinterpret_cast<char *>(&time_ns), sizeof time_ns);
    return time_ns;
  }

  // Waits until a listener has made `is_done()` true, or the peer whose message that takes has
  // failed.
  static void await(weft_peer peer, const std::function<bool()> &is_done);

private:
  void receive(weft_peer from, std::string_view part);

  std::map<Topic, Listener> listeners_;
  std::map<Topic, std::vector<std::pair<weft_peer, std::string>>> early_;
  std::map<weft_peer, std::string> incomplete_;
};

// While this object lives, rank 0 is made to answer even if its program is computing.
class Interrupter {
public:
  Interrupter() { timer_.start(std::chrono::milliseconds(5)); }

private:
  void interrupt();

  Timer<Interrupter, &Interrupter::interrupt> timer_{*this};
};

} // namespace weft::profile
