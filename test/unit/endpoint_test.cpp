// Two endpoints that face each other, over a transport that delays, refuses and declines.
#include "pml/network.hpp"

#include "framework/memory/layout.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace weft::simulation {
namespace {

using endpoint::Endpoint;

constexpr weft_handler_id test_handler = 40;
constexpr std::size_t eager_limit = 256;

struct Pair {
  explicit Pair(unsigned seed) : schedule(seed) {
    for (int side = 0; side < 2; ++side) ends[side].take_route(links[side].route(eager_limit));
  }

  void poll() {
    schedule.now_ns += 10 * microsecond;
    for (int side = 0; side < 2; ++side) {
      for (Link &link = links[side]; link.has_arrival();) {
        const Link::Record record = std::move(link.records.front());
        link.records.pop_front();
        if (record.handler == test_handler) heard.push_back(static_cast<int>(record.bytes.at(0)));
        record.deliver_to(ends[1 - side]);
      }
      links[side].carry_on(ends[side]);
    }
  }
  template <class Done> bool poll_until(Done done) {
    for (int polls = 0; polls < 10'000 && !done(); ++polls) poll();
    return done();
  }
  void post(std::uint8_t number, weft_level *held = nullptr) {
    weft_endpoint_post(&ends[0], test_handler, &number, 1, nullptr, 0, 0, held);
  }

  Schedule schedule;
  Link links[2]{{&schedule}, {&schedule}};
  Endpoint ends[2]{Endpoint(1), Endpoint(0)};
  std::vector<int> heard;
};

// Sends its own number `left` times.
struct Repeater : weft_sender {
  Repeater(Pair &pair, std::uint8_t number, int count)
      : weft_sender{.resume = send, .client = &pair.ends[0]}, number(number), left(count) {
    send(this);
  }
  static void send(weft_sender *sender) {
    auto &self = static_cast<Repeater &>(*sender);
    auto *to = static_cast<Endpoint *>(self.client);
    for (; self.left != 0; --self.left)
      if (!weft_endpoint_send(to, test_handler, &self.number, 1, nullptr, 0, 0))
        return weft_endpoint_enqueue(to, sender);
  }

  std::uint8_t number;
  int left;
};

TEST(Endpoint, PostedMessagesArriveInOrderWhateverIsRefused) {
  std::vector<int> expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  for (unsigned seed = 1; seed <= 20; ++seed) {
    Pair pair(seed);
    weft_level held{};
    for (const int number : expected) {
      pair.post(number, &held);
      if (number > 100 && pair.schedule.one_in(4)) pair.poll();
      if (number == 100) {
        EXPECT_EQ(weft_level_now(&held), pair.ends[0].backlog_length);
        EXPECT_GT(weft_level_now(&held), 0U);
      }
    }
    pair.poll_until([&] { return pair.heard.size() == expected.size(); });
    EXPECT_EQ(pair.heard, expected);
    EXPECT_EQ(weft_level_now(&held), 0U);
    EXPECT_EQ(pair.ends[0].messages_sent, expected.size());
  }
}

TEST(Endpoint, PostedMessagesGoFirstAndSendersThenTakeTurns) {
  Pair pair(1);
  pair.schedule.link_capacity = 2;
  pair.schedule.refuses_at_random = false;
  pair.schedule.longest_delay_ns = 0;
  const Repeater first(pair, 1, 6);
  const Repeater second(pair, 2, 4);
  Repeater withdrawn(pair, 3, 4);
  pair.post(9);
  weft_endpoint_dequeue(&pair.ends[0], &withdrawn);
  pair.poll_until([&] { return pair.heard.size() == 11; });
  EXPECT_EQ(pair.heard, (std::vector{1, 1, 9, 1, 2, 2, 1, 1, 2, 2, 1}));
  EXPECT_EQ(pair.ends[0].backlog_length, 0U);
}

TEST(Endpoint, AFailedOneHoldsNothingAndCallsNoTransport) {
  EXPECT_EQ(Endpoint(0).state(), Endpoint::State::unrouted);
  Pair pair(1);
  pair.schedule.link_capacity = 1;
  pair.schedule.refuses_at_random = false;
  EXPECT_EQ(pair.ends[0].state(), Endpoint::State::connecting);
  pair.post(1);
  pair.post(2);
  EXPECT_EQ(pair.ends[0].state(), Endpoint::State::ready);
  pair.ends[0].fail();
  pair.post(3);
  EXPECT_EQ(pair.ends[0].state(), Endpoint::State::failed);
  EXPECT_EQ(pair.ends[0].backlog_length, 0U);
  EXPECT_FALSE(pair.poll_until([&] { return pair.heard.size() > 1; }));
}

// Every byte, or every other one.
struct Memory {
  Memory(Schedule &schedule, std::size_t size)
      : stride(schedule.between(1, 2)), bytes(size * stride) {
    for (std::uint8_t &byte : bytes) byte = schedule.random();
  }
  weft_buffer buffer() { return {bytes.data(), std::ssize(bytes) / stride, &element}; }
  std::uint8_t at(std::size_t index) const { return bytes[index * stride]; }

  int stride;
  layout::Layout element = layout::with_extent(layout::run(1), stride);
  std::vector<std::uint8_t> bytes;
};

struct Transfer : weft_bulk {
  bool is_done = false;
};

TEST(Endpoint, BulkTransfersMoveTheRightBytesByCopyOrByFragments) {
  int counts[2][2]{}; // By direction, and by whether they went as fragments.
  for (unsigned seed = 1; seed <= 200; ++seed) {
    SCOPED_TRACE(seed);
    Pair pair(seed);
    const bool reads = pair.schedule.one_in(2);
    const std::size_t size = pair.schedule.below(60'000), offset = pair.schedule.below(100);
    Memory local(pair.schedule, size), remote(pair.schedule, offset + size + 1);
    const std::uint8_t beyond = remote.at(offset + size);
    const weft_exposure exposure{remote.buffer(), WEFT_ACCESS_READ | WEFT_ACCESS_WRITE};
    Transfer transfer{{local.buffer(), size, weft_expose(&pair.ends[1], &exposure), offset,
                       [](weft_bulk *bulk) { static_cast<Transfer *>(bulk)->is_done = true; }}};
    transfer.is_done = (reads ? weft_bulk_read : weft_bulk_write)(&pair.ends[0], &transfer);
    ASSERT_TRUE(pair.poll_until([&] { return transfer.is_done; }));
    if (!reads) {
      pair.post(0);
      ASSERT_TRUE(pair.poll_until([&] { return !pair.heard.empty(); }));
    }
    for (std::size_t index = 0; index < size; ++index)
      ASSERT_EQ(local.at(index), remote.at(offset + index));
    EXPECT_EQ(remote.at(offset + size), beyond);
    ++counts[reads][transfer.by_fragments];
  }
  EXPECT_TRUE(counts[0][0] && counts[0][1] && counts[1][0] && counts[1][1]);
}

TEST(Endpoint, APeerReachesOnlyWhatIsExposedToIt) {
  using endpoint::wire::Fragment;
  using endpoint::wire::Malformed;
  using endpoint::wire::ReadRequest;
  Pair pair(1);
  Memory memory(pair.schedule, 100);
  const weft_exposure exposure{memory.buffer(), WEFT_ACCESS_READ};
  const std::uint64_t id = weft_expose(&pair.ends[1], &exposure).id;
  const auto deliver = [&]<class Header>(const Header &header) {
    pair.ends[1].bulk.deliver<Header>(std::as_bytes(std::span(&header, 1)));
  };
  EXPECT_NO_THROW(deliver(ReadRequest{id, 40, 60}));
  EXPECT_THROW(deliver(ReadRequest{id, 40, 61}), Malformed);
  EXPECT_THROW(deliver(ReadRequest{id, UINT64_MAX, 2}), Malformed);
  EXPECT_THROW(deliver(ReadRequest{id + 1, 0, 1}), Malformed);
  EXPECT_THROW(deliver(Fragment{id, 0}), Malformed);
  weft_conceal(&pair.ends[1], id);
  EXPECT_NE(weft_expose(&pair.ends[1], &exposure).id, id);
  EXPECT_THROW(deliver(ReadRequest{id, 0, 1}), Malformed);
}

} // namespace
} // namespace weft::simulation
