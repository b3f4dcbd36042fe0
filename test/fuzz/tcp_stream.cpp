// What a caller sends to btl-tcp over loopback, cut anywhere: a greeting, and then frames.
#include "components/btl-tcp/link_table.hpp"
#include "fuzz.hpp"

#include <weft/report.h>

#include <sys/epoll.h>

#include <map>

struct weft_watch {
  int fd;
  void (*ready)(void *context, std::uint32_t events);
  void *context;
};

namespace weft::fuzz {
namespace {

using namespace btl_tcp;

constexpr std::size_t max_message = 300;
// It holds for any challenge, so that an input can get in.
constexpr std::array<std::uint8_t, WEFT_PROOF_SIZE> proof{'p', 'r', 'o', 'o', 'f'};

const int watches = epoll_create1(EPOLL_CLOEXEC);
std::map<std::string, std::string> published;
std::size_t delivered = 0;

bool run_a_watch() {
  epoll_event event{};
  if (epoll_wait(watches, &event, 1, 0) != 1) return false;
  const weft_watch watch = *static_cast<weft_watch *>(event.data.ptr);
  watch.ready(watch.context, event.events);
  return true;
}

// At a fixed address, so that an input can name it, and between pages that cannot be read.
std::span<const std::byte> region() {
  constexpr std::size_t size = 1 << 16;
  static void *const base = mmap(reinterpret_cast<void *>(1 << 28), size, PROT_READ,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  require(base != MAP_FAILED, "the region's address is free");
  return {static_cast<const std::byte *>(base), size};
}

Socket dial() {
  Address address{};
  published.at("tcp").copy(reinterpret_cast<char *>(&address), sizeof address);
  Socket socket = Socket::connect(address.socket_address);
  const linger reset{1, 0}; // Closed connections would soon hold all ports.
  setsockopt(socket.fd(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  return socket;
}

void converse(FuzzedDataProvider &input, const std::string &hello) {
  std::vector<std::byte> wanted(100);
  weft_copy read{.local = wanted.data(), .size = wanted.size(), .done = [](auto...) {}};
  LinkTable table(max_message);
  Link &link = *table.link_to(1);
  link.expose(region());
  Socket connection = dial();

  const auto piece = input.ConsumeIntegralInRange<std::size_t>(16, 4096);
  std::string stream = input.ConsumeBool() ? hello : "";
  stream += input.ConsumeRemainingBytesAsString();
  bool asked = false;
  for (std::size_t at = 0; at < stream.size(); at += piece) {
    iovec part{&stream[at], std::min(piece, stream.size() - at)};
    connection.send({&part, 1});
    while (run_a_watch()) continue;
    asked = asked || link.read(read) == WEFT_PENDING;
    while (table.poll()) continue;
  }
  const bool has_proof =
      stream.find(hello.substr(offsetof(wire::Handshake, proof))) != std::string::npos;
  require(has_proof || (!asked && delivered == 0), "only a peer is admitted");
}

} // namespace

void run(FuzzedDataProvider &input) try {
  const wire::Handshake hello{.from = 1, .serial = 2, .proof = proof};
  delivered = 0;
  converse(input, {reinterpret_cast<const char *>(&hello), sizeof hello});
} catch (const Fatal &fatal) {
  require(fatal.message.find("malformed") != std::string::npos, fatal.message.c_str());
}

} // namespace weft::fuzz

// A core in which this is rank 0 of two on one host, and time stands still.
using namespace weft::fuzz;

void *weft_btl_destination(weft_peer, weft_handler_id handler, size_t size) {
  static std::vector<std::byte> place;
  place = std::vector<std::byte>(size);
  return handler % 2 == 0 ? place.data() : nullptr;
}
weft_turn weft_btl_deliver(weft_peer, weft_handler_id id, const void *message, std::size_t size) {
  require(size <= weft::btl_tcp::wire::longest_fragment, "a message is within the link's limit");
  delivered += 1 + std::string(static_cast<const char *>(message), size).size();
  return id % 2 == 0 ? WEFT_TURN_GOES_ON : WEFT_TURN_ENDS;
}

void weft_publish_key() {}
void weft_prove(weft_peer, const void *, std::size_t, std::uint8_t *) {}
weft_peer weft_verify(std::uint64_t id, const void *, std::size_t, const std::uint8_t *shown) {
  return id == 1 && std::memcmp(shown, proof.data(), proof.size()) == 0 ? 1 : WEFT_STRANGER;
}

void weft_publish(const char *key, const void *value, std::size_t size) {
  published[key].assign(static_cast<const char *>(value), size);
}

const void *weft_lookup(weft_peer, const char *key, std::size_t *size) {
  *size = published.at(key).size();
  return published.at(key).data();
}

weft_watch *weft_watch_add(int fd, std::uint32_t events, void (*ready)(void *, std::uint32_t),
                           void *context) {
  epoll_event event{events, {new weft_watch{fd, ready, context}}};
  epoll_ctl(watches, EPOLL_CTL_ADD, fd, &event);
  return static_cast<weft_watch *>(event.data.ptr);
}

void weft_watch_remove(weft_watch *watch) {
  epoll_ctl(watches, EPOLL_CTL_DEL, watch->fd, nullptr);
  delete watch;
}

weft_peer weft_self() { return 0; }
std::int32_t weft_peer_count() { return 2; }
std::int32_t weft_local_count() { return 2; }
std::int32_t weft_peer_rank(weft_peer peer) { return peer; }
bool weft_peer_is_local(weft_peer) { return true; }
std::uint64_t weft_peer_id(weft_peer peer) { return peer; }
bool weft_peer_is_presumed_alive(weft_peer) { return true; }
void weft_btl_interrupted() {}
void weft_peer_lost(weft_peer, const char *, ...) {}
void weft_btl_ready(weft_peer) {}
void weft_wake_on(int) {}
void weft_wake_off(int) {}
void weft_timer_start(weft_task *, std::int64_t) {}
void weft_timer_cancel(weft_task *) {}
