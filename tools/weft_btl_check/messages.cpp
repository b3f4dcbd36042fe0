// The checks of connecting, sending, polling and sleeping.
#include "checks.hpp"
#include "control.hpp"
#include "sleep_watch.hpp"
#include "traffic.hpp"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

namespace weft::btl_check {
namespace {

using control::Where;
using traffic::Shape;

constexpr SkipReason needs_two_ranks = "it needs two ranks";
constexpr Shape small{8};

std::size_t max_message(weft_peer peer) { return weft_route_to(peer)->limits.max_message; }

// A reproducible mixture of ways to send, with mostly small sizes.
Shape assorted(weft_peer to) {
  const std::uint64_t random = (traffic::sent_to(to) + 1) * 0x9E3779B97F4A7C15U >> 24U;
  const std::size_t limit = random % 32 == 0 ? max_message(to) : 600;
  return {.size = 1 + (random >> 8U) % limit,
          .gathered = (random & 32U) != 0,
          .flags = (random & 64U) != 0 ? WEFT_SEND_MAY_HOLD : 0};
}

// Sends until the transport says "not now", to a peer that is not polling.
void fill_link(weft_peer to) {
  constexpr std::size_t most_mib = 256;
  for (std::size_t accepted = 0; accepted < most_mib << 20U; accepted += max_message(to))
    if (!traffic::try_send(to, {max_message(to), traffic::sent_to(to) % 2 == 0})) return;
  control::fail(
      "the transport took %zu MiB that rank %d did not ask for, and never said \"not now\"",
      most_mib, to);
}

// What one of two ranks does. It gets the other rank, and a suffix that makes its events' names
// unique.
using Role = std::function<void(weft_peer other, const std::string &suffix)>;

// Runs the roles on the first and the last rank, which are the likeliest to be on different hosts.
void run_pair(weft_peer sender_rank, const Role &sender, const Role &receiver) {
  static int pairs_run = 0;
  const std::string suffix = " " + std::to_string(++pairs_run);
  const weft_peer receiver_rank = weft_peer_count() - 1 - sender_rank;
  if (weft_self() == sender_rank) sender(receiver_rank, suffix);
  if (weft_self() == receiver_rank) receiver(sender_rank, suffix);
  traffic::settle();
}

SkipReason run_pair_both_ways(const Role &sender, const Role &receiver) {
  if (weft_peer_count() == 1) return needs_two_ranks;
  run_pair(0, sender, receiver);
  run_pair(weft_peer_count() - 1, sender, receiver);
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
    control::fail("poll delivered a message, but said that nothing had happened");
  return delivered;
}

// Messages that a rank sends only from within the transport's calls, or a timer.
class DeferredSends {
public:
  DeferredSends() {
    traffic::on_ready([this](weft_peer peer) { send_pending(peer); });
  }

  void add(weft_peer to, int messages) {
    pending_[to] += messages;
    send_pending(to);
  }
  void wait_until_sent(weft_peer to) {
    control::wait_for("weft_btl_ready(), after \"not now\" within a callback",
                      [&] { return pending_[to] == 0; });
  }

  static constexpr std::size_t message_size = 1000;

private:
  void send_pending(weft_peer to) {
    while (pending_[to] != 0 && traffic::try_send(to, {message_size, pending_[to] % 2 == 0}))
      --pending_[to];
  }

  std::vector<int> pending_ = std::vector<int>(weft_peer_count());
};

} // namespace

void connect_all() {
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::send(peer, small);
  traffic::settle();
}

SkipReason check_first_send() {
  if (weft_peer_count() == 1) return needs_two_ranks;
  run_pair(
      0,
      [](weft_peer receiver, const std::string &) {
        traffic::send(receiver, small);
        control::announce("sent");
        control::await("received", receiver, Where::outside);
      },
      [](weft_peer sender, const std::string &) {
        control::await("sent", sender, Where::outside);
        control::pause();
        if (poll_once(WEFT_TURN_GOES_ON)[sender] != 1)
          control::fail("the first poll missed a message that rank %d had sent long before",
                        sender);
        control::announce("received");
      });
  return nullptr;
}

SkipReason check_dialling() {
  if (weft_peer_count() == 1) return needs_two_ranks;
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) weft_route_to(peer);
  // Ranks leave a barrier at different times, because they sleep in it. So they then spin until all
  // are ready. Spinning also keeps the lock from the service thread, which would otherwise accept
  // the quicker rank's connection.
  control::barrier(Where::outside);
  control::announce("set");
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer)
    while (!control::has_happened("set", peer)) std::this_thread::yield();
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::try_send(peer, small);
  for (int round = 0; round < 50; ++round)
    for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::send(peer, assorted(peer));
  traffic::settle();
  return nullptr;
}

SkipReason check_sizes() {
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

SkipReason check_order() {
  const int rounds = std::max(100, 4000 / weft_peer_count());
  for (int round = 0; round < rounds; ++round)
    for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) traffic::send(peer, assorted(peer));
  traffic::settle();
  return nullptr;
}

// Plans ever longer pipelines to a peer that is not polling, until the transport plans none.
SkipReason check_pipelines() {
  constexpr std::size_t longest = 64U << 20U;
  const weft_route &route = *weft_route_to(next_peer());
  bool has_planned = false;
  const auto plan_pipeline = route.btl->plan_pipeline;
  for (std::size_t size = 3000; plan_pipeline != nullptr && size < longest; size += size / 3) {
    const weft_pipeline plan = plan_pipeline(route.link, nullptr, size);
    if (plan.size == 0) break;
    has_planned = true;
    if (plan.size > size || plan.first_size == 0 || plan.fragment_size == 0)
      control::fail("the plan for %zu bytes has more than those, or empty fragments", size);
    bool accepted = traffic::try_send(
        next_peer(), {.size = WEFT_MAX_HEADER, .flags = WEFT_SEND_FRAGMENTS_FOLLOW});
    for (std::size_t done = 0, next = plan.first_size; accepted && done < plan.size;
         done += std::exchange(next, plan.fragment_size))
      accepted = traffic::try_send(next_peer(), {std::min(next, plan.size - done)});
    if (!accepted) control::fail("a planned pipeline of %zu bytes got \"not now\"", plan.size);
  }
  control::barrier(Where::outside);
  traffic::settle();
  return has_planned ? nullptr : "the transport plans none for data that are packed in place";
}

SkipReason check_full() {
  fill_link(next_peer());
  control::barrier(Where::outside);
  traffic::wait_for_ready(next_peer());
  traffic::send(next_peer(), {max_message(next_peer())});
  traffic::settle();

  run_pair_both_ways(
      [](weft_peer receiver, const std::string &suffix) {
        const SleepWatch watch("asleep" + suffix);
        while (!control::has_happened("draining" + suffix, receiver)) {
          fill_link(receiver);
          traffic::wait_for_ready(receiver);
        }
      },
      [](weft_peer sender, const std::string &suffix) {
        control::await("asleep" + suffix, sender, Where::outside);
        control::pause();
        control::announce("draining" + suffix);
      });
  return nullptr;
}

SkipReason check_unaided() {
  const std::function<void(weft_peer)> loads[] = {
      [](weft_peer to) { traffic::send(to, small); },
      [](weft_peer to) { traffic::send(to, {.size = 8, .flags = WEFT_SEND_MAY_HOLD}); },
      [](weft_peer to) {
        traffic::send(to, {600, true, WEFT_SEND_MAY_HOLD});
      },
      fill_link};
  for (const auto &load : loads)
    run_pair_both_ways(
        [&load](weft_peer receiver, const std::string &suffix) {
          load(receiver);
          control::announce("sent" + suffix, std::to_string(traffic::sent_to(receiver)));
          control::await("received" + suffix, receiver, Where::outside);
        },
        [](weft_peer sender, const std::string &suffix) {
          const std::string total = control::await("sent" + suffix, sender, Where::outside);
          traffic::wait_for_messages(sender, std::stoull(total));
          control::announce("received" + suffix);
        });
  return weft_peer_count() == 1 ? needs_two_ranks : nullptr;
}

SkipReason check_turns() {
  // Send each peer up to three messages: as many as the transport takes without a poll, which may
  // be fewer for some peers than others.
  std::string accepted;
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) {
    char count = '0';
    while (count < '3' && traffic::try_send(peer, small)) ++count;
    accepted += count;
  }
  control::announce("sent", accepted);
  control::barrier(Where::outside);
  control::pause();

  const std::vector<int> delivered = poll_once(WEFT_TURN_ENDS);
  for (weft_peer peer = 0; peer < weft_peer_count(); ++peer) {
    if (delivered[peer] > 1)
      control::fail("one poll delivered %d messages from rank %d, though the first ended its turn",
                    delivered[peer], peer);
    if (delivered[peer] == 0 && control::await("sent", peer, Where::outside)[weft_self()] != '0')
      control::fail("poll gave no turn to rank %d, whose messages were waiting", peer);
  }
  traffic::settle();
  return nullptr;
}

SkipReason check_bounded_turn() {
  if (weft_peer_count() == 1) return needs_two_ranks;
  run_pair(
      0,
      [](weft_peer receiver, const std::string &) {
        // The sender never sleeps, so as to stay ahead of the receiver. weft_test() lets the
        // service thread take the lock.
        weft_waiter never{.done = [](weft_waiter *) { return false; }};
        while (!control::has_happened("enough", receiver))
          for (int count = 0; count < 16; ++count)
            if (!traffic::try_send(receiver, {256})) weft_test(&never);
      },
      [](weft_peer sender, const std::string &) {
        constexpr int longest_turn = 4096;
        int turn = 0;
        int total = 0;
        traffic::on_message([&](weft_peer, std::size_t) {
          if (++turn > longest_turn)
            control::fail("one poll has delivered %d messages from rank %d, and goes on",
                          longest_turn, sender);
          if (turn % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
          return WEFT_TURN_GOES_ON;
        });
        control::wait_for("a stream of messages", [&] {
          total += std::exchange(turn, 0);
          return total >= 512;
        });
        traffic::on_message(nullptr);
        control::announce("enough");
      });
  return nullptr;
}

SkipReason check_sleep() {
  return run_pair_both_ways(
      [](weft_peer receiver, const std::string &suffix) {
        control::await("asleep" + suffix, receiver, Where::outside);
        control::pause();
        traffic::send(receiver, small);
      },
      [](weft_peer sender, const std::string &suffix) {
        const SleepWatch watch("asleep" + suffix);
        const std::uint64_t before = traffic::received_from(sender);
        control::wait_for("this rank to fall asleep: does an idle poll return false?",
                          [&] { return watch.sleeps() != 0; });
        control::wait_for("a message from rank " + std::to_string(sender) + " to wake this rank",
                          [&] { return traffic::received_from(sender) != before; });
        if (watch.is_restless())
          control::fail("this rank was woken %d times for one message", watch.sleeps());
      });
}

SkipReason check_reentry() {
  // Enough to fill most links, so that some answers have to leave from weft_btl_ready().
  constexpr int questions = 100;
  constexpr int answers_each = 8;
  DeferredSends sends;
  int asked = 0;
  traffic::on_message([&](weft_peer from, std::size_t size) {
    if (size != DeferredSends::message_size) {
      ++asked;
      sends.add(from, answers_each);
    }
    return WEFT_TURN_GOES_ON;
  });
  for (int question = 0; question < questions; ++question) traffic::send(next_peer(), small);
  control::wait_for("the messages to answer", [&] { return asked == questions; });
  sends.wait_until_sent(previous_peer());
  traffic::settle();
  return nullptr;
}

SkipReason check_service_thread() {
  struct SendTimer : weft_task {
    DeferredSends sends;
  } timer{{.run =
               [](weft_task *task) {
                 static_cast<SendTimer *>(task)->sends.add(next_peer(), 4);
                 control::announce("ran");
               }},
          {}};
  weft_timer_start(&timer, 0);
  control::await("ran", weft_self(), Where::outside);
  timer.sends.wait_until_sent(next_peer());
  traffic::settle();
  return nullptr;
}

} // namespace weft::btl_check
