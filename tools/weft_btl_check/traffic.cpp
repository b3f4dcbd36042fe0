#include "traffic.hpp"

#include "control.hpp"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstring>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

namespace weft::btl_check::traffic {
namespace {

constexpr unsigned first_free_handler = 32;
constexpr unsigned free_handlers = 256 - first_free_handler;

struct PeerCounts {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  bool ready = false; // Said since the latest attempt to send.
};

std::vector<PeerCounts> counts;
std::function<weft_turn(weft_peer, std::size_t)> message_hook;
std::function<void(weft_peer)> ready_hook;
std::thread::id program_thread;
bool sending = false;

weft_handler_id handler_of(std::uint64_t number) {
  return first_free_handler + number % free_handlers;
}

std::uint64_t seed_of(weft_peer sender, std::uint64_t number, std::size_t size) {
  return (number * 1'000'003 + size) * 65'537 + sender;
}

void verify(weft_peer from, std::uint64_t number, std::span<const std::byte> message,
            const char *fault) {
  static std::vector<std::byte> expected;
  expected.resize(message.size());
  fill(expected, seed_of(from, number, message.size()));
  if (message.empty() || std::memcmp(message.data(), expected.data(), message.size()) == 0) return;
  const auto wrong = std::mismatch(message.begin(), message.end(), expected.begin()).first;
  control::fail("message %" PRIu64 " from rank %d, of %zu bytes, %s at byte %td", number, from,
                message.size(), fault, wrong - message.begin());
}

weft_turn receive(unsigned handler, weft_peer from, std::span<const std::byte> message) {
  if (sending || std::this_thread::get_id() != program_thread)
    control::fail("weft_btl_deliver() was called from %s, but only poll may call it",
                  sending ? "a send" : "another thread");
  if (from < 0 || from >= weft_peer_count())
    control::fail("a message came from peer %d, which does not exist", from);
  const std::uint64_t number = counts[from].received++;
  if (handler != handler_of(number))
    control::fail("message %" PRIu64 " from rank %d came for handler %u and not %u: one was lost, "
                  "repeated, overtaken or mislabelled",
                  number, from, handler, handler_of(number));
  verify(from, number, message, "is wrong");
  control::note_progress();
  if (!message_hook) return WEFT_TURN_GOES_ON;
  const weft_turn turn = message_hook(from, message.size());
  verify(from, number, message, "changed during its delivery");
  return turn;
}

// A handler is not told its id, so each id has a function of its own.
template <unsigned... offsets> void handle_all(std::integer_sequence<unsigned, offsets...>) {
  constexpr std::array<weft_handler, sizeof...(offsets)> handlers{
      [](weft_peer from, const void *message, std::size_t size) {
        return receive(first_free_handler + offsets, from,
                       {static_cast<const std::byte *>(message), size});
      }...};
  for (unsigned offset = 0; offset < handlers.size(); ++offset)
    weft_handle(first_free_handler + offset, handlers[offset]);
}

bool reserve_and_commit(const weft_route &route, std::uint64_t number, Shape shape) {
  auto *space = static_cast<std::byte *>(route.btl->reserve(route.link, shape.size));
  if (space == nullptr) return false;
  fill({space, shape.size}, seed_of(weft_self(), number, shape.size));
  route.btl->commit(route.link, handler_of(number), shape.size, shape.flags);
  return true;
}

// Header and payload lie apart, and both are overwritten at once, as the contract allows.
bool gather(const weft_route &route, std::uint64_t number, Shape shape) {
  static std::array<std::byte, WEFT_MAX_HEADER> header;
  static std::vector<std::byte> whole;
  whole.resize(shape.size);
  fill(whole, seed_of(weft_self(), number, shape.size));
  const std::size_t header_size = std::min<std::size_t>(shape.size, 1 + number % header.size());
  header.fill({});
  std::swap_ranges(header.data(), header.data() + header_size, whole.data());
  const bool accepted =
      route.btl->send(route.link, handler_of(number), header.data(), header_size,
                      whole.data() + header_size, shape.size - header_size, shape.flags);
  header.fill({});
  std::fill(whole.begin(), whole.end(), std::byte{});
  return accepted;
}

// Returns when no rank polls any more, so that what is sent next waits for the check that wants it.
void stop_polling_together() {
  control::barrier(control::Where::inside);
  control::barrier(control::Where::outside);
}

} // namespace

void open() {
  counts.resize(weft_peer_count());
  program_thread = std::this_thread::get_id();
  handle_all(std::make_integer_sequence<unsigned, free_handlers>());
  weft_on_ready([](weft_peer peer) {
    if (sending) control::fail("weft_btl_ready() was called from a send");
    if (ready_hook) ready_hook(peer);
    counts[peer].ready = true;
  });
  stop_polling_together();
}

void fill(std::span<std::byte> bytes, std::uint64_t seed) {
  const auto next = [&seed] {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed ^ (seed >> 32U);
  };
  for (; bytes.size() >= sizeof seed; bytes = bytes.subspan(sizeof seed)) {
    const std::uint64_t word = next();
    std::memcpy(bytes.data(), &word, sizeof word);
  }
  for (std::byte &byte : bytes) byte = static_cast<std::byte>(next());
}

bool try_send(weft_peer to, Shape shape) {
  const weft_route &route = *weft_route_to(to);
  PeerCounts &peer_counts = counts[to];
  peer_counts.ready = false;
  sending = true;
  const bool accepted = shape.gathered && route.btl->send != nullptr
                            ? gather(route, peer_counts.sent, shape)
                            : reserve_and_commit(route, peer_counts.sent, shape);
  sending = false;
  if (!accepted) return false;
  ++peer_counts.sent;
  control::note_progress();
  return true;
}

void send(weft_peer to, Shape shape) {
  while (!try_send(to, shape)) wait_for_ready(to);
}

void wait_for_ready(weft_peer peer) {
  // A hook's own attempt clears the flag, so its success counts too.
  control::wait_for("weft_btl_ready() for rank " + std::to_string(peer) + ", after \"not now\"",
                    [&peer_counts = counts[peer], sent = counts[peer].sent] {
                      return peer_counts.ready || peer_counts.sent != sent;
                    });
}

std::uint64_t sent_to(weft_peer peer) { return counts[peer].sent; }
std::uint64_t received_from(weft_peer peer) { return counts[peer].received; }

void wait_for_messages(weft_peer from, std::uint64_t total) {
  control::wait_for("messages that the transport accepted from rank " + std::to_string(from),
                    [=] { return received_from(from) >= total; });
}

void on_message(std::function<weft_turn(weft_peer, std::size_t)> hook) {
  message_hook = std::move(hook);
}

void on_ready(std::function<void(weft_peer)> hook) { ready_hook = std::move(hook); }

void settle() {
  static int rounds = 0;
  const std::string event = "all sent " + std::to_string(++rounds);
  std::string totals;
  for (const PeerCounts &peer_counts : counts) totals += std::to_string(peer_counts.sent) + ' ';
  control::announce(event, totals);

  for (weft_peer from = 0; from < weft_peer_count(); ++from) {
    std::istringstream theirs(control::await(event, from, control::Where::inside));
    std::uint64_t total = 0;
    for (weft_peer to = 0; to <= weft_self(); ++to) theirs >> total;
    wait_for_messages(from, total);
    if (received_from(from) > total) control::fail("more came from rank %d than it sent", from);
  }
  message_hook = nullptr;
  ready_hook = nullptr;
  stop_polling_together();
}

} // namespace weft::btl_check::traffic
