// Tries the paths from this rank to its peers, and answers those that try theirs. A path that fails
// ends neither the job nor the trial. There is one prober, which lives until the process ends.
#pragma once

#include "results.hpp"

#include <weft/endpoint.h>
#include <weft/progress.hpp>

#include <functional>
#include <span>

namespace weft::btl_check::site {

class Prober {
public:
  // Call it before weft_start(), which then makes no connection.
  static void take_over_losses();
  // A path fails if nothing has arrived on it for `timeout`.
  explicit Prober(std::chrono::seconds timeout);

  // Connects to all peers at once, so that those which never answer cost one wait together.
  void connect_all();
  // The two ranks both call this, and measure in turn. The better figures of all calls are kept.
  void measure(weft_peer peer);

  // To each peer, as far as known.
  std::vector<Path> paths() const;
  void stop() { ticker_.cancel(); }

private:
  struct Header;
  struct Peer {
    Path path;
    std::size_t first_refusals = 0; // How many there were before any try to connect.
    std::uint64_t echoes = 0, exposures = 0, turns_ended = 0, turns_awaited = 0;
    std::vector<std::byte> echo;
    // A read that has timed out may yet end, so it keeps its own memory.
    weft_bulk read{};
    std::vector<std::byte> destination;
    bool is_reading = false;
  };

  void post(weft_peer to, const Header &header, std::span<const std::byte> payload = {});
  void take(weft_peer from, std::span<const std::byte> message);
  void tick();
  // Returns false, with the cause in the peer's path, if that has failed.
  bool wait(Peer &peer, const char *awaited, const std::function<bool()> &has_happened);
  void wait_until(const std::function<bool()> &has_happened);

  // These return the seconds that they took, or nothing if the path has failed.
  std::optional<double> echo(Peer &peer, std::size_t size);
  std::optional<double> read(Peer &peer, std::span<const std::byte> expected);
  void take_turn(Peer &peer);

  std::chrono::seconds timeout_;
  std::vector<Peer> peers_;
  std::vector<std::byte> source_;      // What peers read.
  std::chrono::nanoseconds elapsed_{}; // As of the last tick.
  Timer<Prober, &Prober::tick> ticker_{*this};
};

} // namespace weft::btl_check::site
