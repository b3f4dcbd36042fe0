#include "prober.hpp"

#include "framework/endpoint/table.hpp"
#include "framework/job/losses.hpp"
#include "tools/weft_btl_check/traffic.hpp"

#include <weft/buffers.hpp>
#include <weft/peers.h>

#include <fmt/core.h>

#include <algorithm>

namespace weft::btl_check::site {
namespace {

using namespace std::chrono_literals;

constexpr weft_handler_id handler = 32;
constexpr auto tick_period = 100ms;
constexpr std::size_t shortest_read = 64 << 10, longest_read = 4 << 20;

Prober *prober = nullptr;

std::vector<std::byte> pattern(std::size_t size, std::uint64_t seed) {
  std::vector<std::byte> bytes(size);
  traffic::fill(bytes, seed);
  return bytes;
}

double seconds_since(std::int64_t start_ns) {
  return static_cast<double>(weft_now() - start_ns) / 1e9;
}

bool is_intact(Path &path, std::span<const std::byte> actual, std::span<const std::byte> expected) {
  if (std::ranges::equal(actual, expected)) return true;
  path.failure =
      fmt::format("a message of {} bytes arrived damaged, from byte {} on", expected.size(),
                  std::ranges::mismatch(actual, expected).in1 - actual.begin());
  return false;
}

} // namespace

struct Prober::Header {
  enum class Kind { ping, echo, wants_region, region, has_read, turn_ends } kind;
  std::uint64_t size = 0; // Of the region.
  weft_region region{};
};

void Prober::take_over_losses() {
  job::losses::divert([](weft_peer peer, const std::string &cause) {
    if (prober != nullptr) prober->peers_[peer].path.failure = cause;
  });
}

Prober::Prober(std::chrono::seconds timeout)
    : timeout_(timeout), peers_(weft_peer_count()), source_(pattern(longest_read, weft_self())) {
  static_assert(sizeof(Header) <= WEFT_MAX_HEADER);
  prober = this;
  weft_endpoint_handle(
      handler,
      [](weft_peer from, const void *message, std::size_t size) {
        prober->take(from, {static_cast<const std::byte *>(message), size});
        return WEFT_TURN_GOES_ON;
      },
      0);
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) {
    Path &path = peers_[peer].path = {.from = weft_self(), .to = peer};
    peers_[peer].first_refusals = endpoint::route(peer).size();
    if (!endpoint::has_route(peer)) path.failure = "no transport joins them";
  }
  ticker_.start(tick_period);
}

std::vector<Path> Prober::paths() const {
  std::vector<Path> paths;
  for (const Peer &peer : peers_) {
    if (peer.path.to == weft_self()) continue;
    Path &path = paths.emplace_back(peer.path);
    path.transport = endpoint::has_route(path.to) ? weft_route_to(path.to)->name : "none";
    path.refusals = endpoint::route(path.to);
    if (path.refusals.size() > peer.first_refusals)
      path.fallback = path.refusals[peer.first_refusals];
  }
  return paths;
}

// ---- Messages ----

void Prober::post(weft_peer to, const Header &header, std::span<const std::byte> payload) {
  weft_endpoint_post(weft_endpoint_to(to), handler, &header, sizeof header, payload.data(),
                     payload.size(), 0, nullptr);
}

void Prober::take(weft_peer from, std::span<const std::byte> message) {
  using Kind = Header::Kind;
  Peer &peer = peers_[from];
  weft_endpoint *endpoint = weft_endpoint_to(from);
  Header header{};
  std::memcpy(&header, message.data(), sizeof header);
  const std::span payload = message.subspan(sizeof header);
  switch (header.kind) {
  case Kind::ping: return post(from, {Kind::echo}, payload);
  case Kind::echo:
    peer.echo.assign(payload.begin(), payload.end());
    ++peer.echoes;
    return;
  case Kind::wants_region: {
    // A transport may move blocking and nonblocking sends in different ways, so they alternate.
    const bool is_blocking = ++peer.exposures % 2 == 0;
    const weft_exposure exposure{weft::bytes(source_.data(), std::min(header.size, source_.size())),
                                 WEFT_ACCESS_READ, is_blocking ? WEFT_EXPOSE_ATTENDED : 0};
    return post(from, {Kind::region, header.size, weft_expose(endpoint, &exposure)});
  }
  case Kind::region:
    peer.read = {
        .local = weft::bytes(peer.destination.data(), peer.destination.size()),
        .size = peer.destination.size(),
        .remote = header.region,
        .done = [](weft_bulk *read) { prober->peers_[read->endpoint->peer].is_reading = false; }};
    if (weft_bulk_read(endpoint, &peer.read)) peer.is_reading = false;
    return;
  case Kind::has_read: return weft_conceal(endpoint, header.region.id);
  case Kind::turn_ends: ++peer.turns_ended; return;
  }
  peer.path.failure = "a message's header arrived damaged";
}

// ---- Waiting ----

// Waits look at this clock, and not at the real one, which would slow every poll.
void Prober::tick() {
  elapsed_ += tick_period;
  ticker_.start(tick_period);
}

void Prober::wait_until(const std::function<bool()> &has_happened) {
  struct Waiter : weft_waiter {
    const std::function<bool()> &has_happened;
  } waiter{{.done = [](weft_waiter *self) { return static_cast<Waiter *>(self)->has_happened(); }},
           has_happened};
  weft_wait(&waiter);
}

bool Prober::wait(Peer &peer, const char *awaited, const std::function<bool()> &has_happened) {
  std::string &failure = peer.path.failure;
  const weft_endpoint &endpoint = *weft_endpoint_to(peer.path.to);
  while (failure.empty() && !has_happened()) {
    const std::uint64_t received = endpoint.messages_received;
    const auto deadline = elapsed_ + timeout_;
    wait_until([&] { return has_happened() || !failure.empty() || elapsed_ > deadline; });
    if (failure.empty() && !has_happened() && endpoint.messages_received == received)
      failure = fmt::format("{} did not arrive within {} s", awaited, timeout_.count());
  }
  return failure.empty();
}

// ---- Measuring ----

// This waits seven times as long as usual, so that a transport's own time limit for connecting
// comes first: the transport then knows the cause.
void Prober::connect_all() {
  const auto is_settled = [](const Peer &peer) {
    return peer.path.to == weft_self() || peer.echoes != 0 || !peer.path.failure.empty();
  };
  for (const Peer &peer : peers_)
    if (!is_settled(peer)) post(peer.path.to, {Header::Kind::ping});
  const auto timeout = 7 * timeout_;
  const auto deadline = elapsed_ + timeout;
  auto next = peers_.begin();
  wait_until([&] {
    next = std::find_if_not(next, peers_.end(), is_settled);
    return next == peers_.end() || elapsed_ > deadline;
  });
  for (Peer &peer : peers_)
    if (!is_settled(peer))
      peer.path.failure = fmt::format("no connection was made within {} s", timeout.count());
}

std::optional<double> Prober::echo(Peer &peer, std::size_t size) {
  const std::uint64_t echoes = peer.echoes;
  const std::vector payload = pattern(size, echoes);
  const std::int64_t start_ns = weft_now();
  post(peer.path.to, {Header::Kind::ping}, payload);
  if (!wait(peer,
            size < WEFT_MIN_MESSAGE ? "a short message" : "a long message, unlike short ones,",
            [&] { return peer.echoes != echoes; }))
    return std::nullopt;
  const double seconds = seconds_since(start_ns);
  return is_intact(peer.path, peer.echo, payload) ? std::optional(seconds) : std::nullopt;
}

// It is timed as a large send would be: with the handshake, and any registration.
std::optional<double> Prober::read(Peer &peer, std::span<const std::byte> expected) {
  const std::size_t size = expected.size();
  peer.destination.assign(size, {});
  peer.is_reading = true;
  const std::int64_t start_ns = weft_now();
  post(peer.path.to, {Header::Kind::wants_region, size});
  if (!wait(peer, "a bulk transfer", [&] { return !peer.is_reading; })) return std::nullopt;
  const double seconds = seconds_since(start_ns);
  post(peer.path.to, {.kind = Header::Kind::has_read, .region = peer.read.remote});
  if (!is_intact(peer.path, peer.destination, expected)) return std::nullopt;
  return seconds;
}

void Prober::take_turn(Peer &peer) {
  constexpr std::size_t most_round_trips = 2000, most_reads = 40;
  constexpr double latency_time_s = 0.05, bandwidth_time_s = 0.2;
  Path &path = peer.path;

  std::vector<double> round_trips;
  for (const std::int64_t start_ns = weft_now();
       round_trips.size() < most_round_trips && seconds_since(start_ns) < latency_time_s;) {
    const std::optional seconds = echo(peer, 8);
    if (!seconds) return;
    round_trips.push_back(*seconds);
  }
  std::ranges::sort(round_trips);
  const double latency_us = round_trips[round_trips.size() / 2] / 2 * 1e6;
  if (path.latency_us == 0 || latency_us < path.latency_us) path.latency_us = latency_us;

  const std::size_t longest =
      std::min(weft_route_to(path.to)->limits.max_message - sizeof(Header), shortest_read);
  for (std::size_t size = 1; size < 3 * longest; size *= 3)
    if (!echo(peer, std::min(size, longest))) return;

  // The size grows only while there is time, so that a very slow path costs little.
  const std::vector peers_source = pattern(longest_read, path.to);
  double spent_s = 0;
  for (std::size_t count = 0, size = shortest_read;
       count < most_reads && spent_s < bandwidth_time_s;
       ++count, size = std::min(4 * size, longest_read)) {
    const std::optional seconds = read(peer, std::span(peers_source).first(size));
    if (!seconds) return;
    spent_s += *seconds;
    // Short reads fit caches and the bursts that a network allows, so only the longest count.
    const double megabytes_per_s = static_cast<double>(size) / *seconds / 1e6;
    if (size == longest_read || spent_s >= bandwidth_time_s)
      path.megabytes_per_s = std::max(path.megabytes_per_s, megabytes_per_s);
  }
  peer.destination = std::vector<std::byte>();
}

void Prober::measure(weft_peer to) {
  Peer &peer = peers_[to];
  const auto await_peers_turn = [&] {
    ++peer.turns_awaited;
    if (peer.path.failure.empty())
      peer.path.is_only_a_symptom = !wait(peer, "the peer's next message",
                                          [&] { return peer.turns_ended >= peer.turns_awaited; });
  };
  if (to < weft_self()) await_peers_turn();
  if (peer.path.failure.empty()) take_turn(peer);
  post(to, {Header::Kind::turn_ends});
  if (to > weft_self()) await_peers_turn();
}

} // namespace weft::btl_check::site
