// The checks of connecting, sending, polling and sleeping.
#include "checks.hpp"
#include "sleep_watch.hpp"
#include "stage.hpp"
#include "traffic.hpp"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

namespace weft::btl_check {
namespace {

using stage::Where;
using traffic::Shape;

constexpr Excuse alone = "it needs two ranks";
constexpr Shape small{8};

std::size_t max_message(weft_peer peer) { return weft_route_to(peer)->limits.max_message; }

// A fixed jumble of ways to send, with mostly small sizes.
Shape assorted(weft_peer to) {
  const std::uint64_t dice = (traffic::sent_to(to) + 1) * 0x9E3779B97F4A7C15U >> 24U;
  const std::size_t limit = dice % 32 == 0 ? max_message(to) : 600;
  return {.size = 1 + (dice >> 8U) % limit,
          .gathered = (dice & 32U) != 0,
          .flags = (dice & 64U) != 0 ? WEFT_SEND_MAY_HOLD : 0};
}

// Sends until the transport says "not now", to a peer that is not polling.
void fill_link(weft_peer to) {
  constexpr std::size_t most_mib = 256;
  for (std::size_t accepted = 0; accepted < most_mib << 20U; accepted += max_message(to))
    if (!traffic::try_send(to, {max_message(to), traffic::sent_to(to) % 2 == 0})) return;
  stage::fail("the transport took %zu MiB that rank %d did not ask for, and never said \"not now\"",
              most_mib, to);
}

// One of two ranks, with the other as its argument and a name for this scene's events.
using Role = std::function<void(weft_peer other, const std::string &scene)>;

// The first and the last rank are the likeliest to be on different hosts.
void play(weft_peer sender_rank, const Role &sender, const Role &receiver) {
  static int scenes = 0;
  const std::string scene = " " + std::to_string(++scenes);
  const weft_peer receiver_rank = weft_peer_count() - 1 - sender_rank;
  if (weft_self() == sender_rank) sender(receiver_rank, scene);
  if (weft_self() == receiver_rank) receiver(sender_rank, scene);
  traffic::settle();
}

Excuse play_both_ways(const Role &sender, const Role &receiver) {
  if (weft_peer_count() == 1) return alone;
  play(0, sender, receiver);
  play(weft_peer_count() - 1, sender, receiver);
  return nullptr;
}

// Returns how many messages one poll delivered from each peer, if each delivery says `turn`.
std::vector<int> poll_once(weft_turn turn) {
  std::vector<int> delivered(weft_peer_count());
  traffic::on_message([&](weft_peer from, std::size_t) {
    ++delivered[from];
    return turn;
  });
  const bool busy = weft_poll();
  traffic::on_message(nullptr);
  if (!busy && std::ranges::max(delivered) != 0)
    stage::fail("poll delivered a message, but said that nothing had happened");
  return delivered;
}

// Messages that a rank sends only from within the transport's calls, or a timer.
class Debts {
public:
  Debts() {
    traffic::on_ready([this](weft_peer peer) { pay(peer); });
  }

  void add(weft_peer to, int messages) {
    owed_[to] += messages;
    pay(to);
  }
  void wait_until_paid(weft_peer to) {
    stage::wait_for("weft_btl_ready(), after \"not now\" within a callback",
                    [&] { return owed_[to] == 0; });
  }

  static constexpr std::size_t message_size = 1000;

private:
  void pay(weft_peer to) {
    while (owed_[to] != 0 && traffic::try_send(to, {message_size, owed_[to] % 2 == 0})) --owed_[to];
  }

  std::vector<int> owed_ = std::vector<int>(weft_peer_count());
};

} // namespace

void connect_all() {
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::send(peer, small);
  traffic::settle();
}

Excuse check_first_send() {
  if (weft_peer_count() == 1) return alone;
  play(
      0,
      [](weft_peer receiver, const std::string &) {
        traffic::send(receiver, small);
        stage::announce("sent");
        stage::await("received", receiver, Where::outside);
      },
      [](weft_peer sender, const std::string &) {
        stage::await("sent", sender, Where::outside);
        stage::pause();
        if (poll_once(WEFT_TURN_GOES_ON)[sender] != 1)
          stage::fail("the first poll missed a message that rank %d had sent long before", sender);
        stage::announce("received");
      });
  return nullptr;
}

Excuse check_dialling() {
  if (weft_peer_count() == 1) return alone;
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) weft_route_to(peer);
  // Sleepers leave a barrier at different times, but its end can be watched for without a break.
  // That also keeps the engine from the service thread, which would answer the quicker rank.
  stage::barrier(Where::outside);
  stage::announce("set");
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer)
    while (!stage::has_happened("set", peer)) std::this_thread::yield();
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::try_send(peer, small);
  for (int round = 0; round < 50; ++round)
    for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::send(peer, assorted(peer));
  traffic::settle();
  return nullptr;
}

Excuse check_sizes() {
  const std::size_t largest = max_message(next_peer());
  std::vector<std::size_t> sizes;
  for (std::size_t size = 1; size <= 1024; ++size) sizes.push_back(size);
  for (std::size_t size = 1024; size < largest; size += size / 16 + 1) sizes.push_back(size);
  for (std::size_t power = 2048; power < largest; power *= 2)
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  for (std::size_t less = 0; less <= WEFT_MAX_HEADER; ++less) sizes.push_back(largest - less);

  for (const std::size_t size : sizes)
    for (const bool gathered : {false, true}) traffic::send(next_peer(), {size, gathered});
  traffic::settle();
  return nullptr;
}

Excuse check_order() {
  const int rounds = std::max(100, 4000 / weft_peer_count());
  for (int round = 0; round < rounds; ++round)
    for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::send(peer, assorted(peer));
  traffic::settle();
  return nullptr;
}

Excuse check_full() {
  fill_link(next_peer());
  stage::barrier(Where::outside);
  traffic::wait_for_ready(next_peer());
  traffic::send(next_peer(), {max_message(next_peer())});
  traffic::settle();

  play_both_ways(
      [](weft_peer receiver, const std::string &scene) {
        const SleepWatch watch("asleep" + scene);
        while (!stage::has_happened("draining" + scene, receiver)) {
          fill_link(receiver);
          traffic::wait_for_ready(receiver);
        }
      },
      [](weft_peer sender, const std::string &scene) {
        stage::await("asleep" + scene, sender, Where::outside);
        stage::pause();
        stage::announce("draining" + scene);
      });
  return nullptr;
}

Excuse check_unaided() {
  const std::function<void(weft_peer)> loads[] = {
      [](weft_peer to) { traffic::send(to, small); },
      [](weft_peer to) { traffic::send(to, {.size = 8, .flags = WEFT_SEND_MAY_HOLD}); },
      [](weft_peer to) {
        traffic::send(to, {600, true, WEFT_SEND_MAY_HOLD});
      },
      fill_link};
  for (const auto &load : loads)
    play_both_ways(
        [&load](weft_peer receiver, const std::string &scene) {
          load(receiver);
          stage::announce("sent" + scene, std::to_string(traffic::sent_to(receiver)));
          stage::await("received" + scene, receiver, Where::outside);
        },
        [](weft_peer sender, const std::string &scene) {
          const std::string total = stage::await("sent" + scene, sender, Where::outside);
          traffic::wait_for_messages(sender, std::stoull(total));
          stage::announce("received" + scene);
        });
  return weft_peer_count() == 1 ? alone : nullptr;
}

Excuse check_turns() {
  // As many as the transport takes without a poll, which may be fewer for some peers than others.
  std::string accepted;
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) {
    char count = '0';
    while (count < '3' && traffic::try_send(peer, small)) ++count;
    accepted += count;
  }
  stage::announce("sent", accepted);
  stage::barrier(Where::outside);
  stage::pause();

  const std::vector<int> delivered = poll_once(WEFT_TURN_ENDS);
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) {
    if (delivered[peer] > 1)
      stage::fail("one poll delivered %d messages from rank %d, though the first ended its turn",
                  delivered[peer], peer);
    if (delivered[peer] == 0 && stage::await("sent", peer, Where::outside)[weft_self()] != '0')
      stage::fail("poll gave no turn to rank %d, whose messages were waiting", peer);
  }
  traffic::settle();
  return nullptr;
}

Excuse check_bounded_turn() {
  if (weft_peer_count() == 1) return alone;
  play(
      0,
      [](weft_peer receiver, const std::string &) {
        // Never asleep, so as to stay ahead of the receiver.
        while (!stage::has_happened("enough", receiver))
          for (int count = 0; count < 16; ++count)
            if (!traffic::try_send(receiver, {256})) weft_poll();
      },
      [](weft_peer sender, const std::string &) {
        constexpr int longest_turn = 4096;
        int turn = 0;
        int total = 0;
        traffic::on_message([&](weft_peer, std::size_t) {
          if (++turn > longest_turn)
            stage::fail("one poll has delivered %d messages from rank %d, and goes on",
                        longest_turn, sender);
          if (turn % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
          return WEFT_TURN_GOES_ON;
        });
        stage::wait_for("a stream of messages", [&] {
          total += std::exchange(turn, 0);
          return total >= 512;
        });
        traffic::on_message(nullptr);
        stage::announce("enough");
      });
  return nullptr;
}

Excuse check_sleep() {
  return play_both_ways(
      [](weft_peer receiver, const std::string &scene) {
        stage::await("asleep" + scene, receiver, Where::outside);
        stage::pause();
        traffic::send(receiver, small);
      },
      [](weft_peer sender, const std::string &scene) {
        const SleepWatch watch("asleep" + scene);
        const std::uint64_t before = traffic::received_from(sender);
        stage::wait_for("this rank to fall asleep: does an idle poll return false?",
                        [&] { return watch.sleeps() != 0; });
        stage::wait_for("a message from rank " + std::to_string(sender) + " to wake this rank",
                        [&] { return traffic::received_from(sender) != before; });
        if (watch.is_restless())
          stage::fail("this rank was woken %d times for one message", watch.sleeps());
      });
}

Excuse check_reentry() {
  // Enough to fill most links, so that some answers have to leave from weft_btl_ready().
  constexpr int questions = 100;
  constexpr int answers_each = 8;
  Debts debts;
  int asked = 0;
  traffic::on_message([&](weft_peer from, std::size_t size) {
    if (size != Debts::message_size) {
      ++asked;
      debts.add(from, answers_each);
    }
    return WEFT_TURN_GOES_ON;
  });
  for (int question = 0; question < questions; ++question) traffic::send(next_peer(), small);
  stage::wait_for("the messages to answer", [&] { return asked == questions; });
  debts.wait_until_paid(previous_peer());
  traffic::settle();
  return nullptr;
}

Excuse check_service_thread() {
  struct Errand : weft_task {
    Debts debts;
  } errand{{.run =
                [](weft_task *task) {
                  static_cast<Errand *>(task)->debts.add(next_peer(), 4);
                  stage::announce("ran");
                }},
           {}};
  weft_timer_start(&errand, 0);
  stage::await("ran", weft_self(), Where::outside);
  errand.debts.wait_until_paid(next_peer());
  traffic::settle();
  return nullptr;
}

} // namespace weft::btl_check
