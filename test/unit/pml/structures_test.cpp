// The data structures under matching and the shared-memory transport, driven with no process.
#include "components/btl-sm/inbox.hpp"
#include "components/pml-weft/tag_queue.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <list>
#include <random>

namespace weft {
namespace {

TEST(TagQueue, FindsTheOldestOfATagThroughAnyHistory) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto any_tag = [&] { return static_cast<int>(random() % (3 + 10 * seed)); };
    pml::TagQueue queue;
    std::list<pml::Tagged> model;
    for (int step = 0; step < 3000; ++step) {
      const bool growing = step % 1000 < 500;
      if (model.empty() || random() % 3 < (growing ? 2U : 1U)) {
        queue.push_back(model.emplace_back(pml::Tagged{.tag = any_tag()}));
      } else {
        const auto victim = std::next(model.begin(), static_cast<long>(random() % model.size()));
        queue.remove(*victim);
        model.erase(victim);
      }
      const int tag = any_tag();
      const auto oldest =
          std::find_if(model.begin(), model.end(), [tag](auto &one) { return one.tag == tag; });
      ASSERT_EQ(queue.find(tag), oldest == model.end() ? nullptr : &*oldest) << "seed " << seed;
    }
  }
}

struct TestRing {
  btl_sm::RingShape shape;
  std::vector<btl_sm::Slot> memory{shape.size() / sizeof(btl_sm::Slot)};
  std::atomic<btl_sm::Position> returned{};
  btl_sm::RingWriter writer{{shape, memory.data(), &returned}};
  btl_sm::RingReader reader{{shape, memory.data(), &returned}};
};

void carry_random_messages(btl_sm::RingShape shape, int steps) {
  std::mt19937 random(1);
  TestRing ring{shape};
  std::deque<std::vector<std::byte>> sent;
  const auto read_one = [&] {
    const auto message = ring.reader.peek();
    ASSERT_NE(message.bytes, nullptr);
    ASSERT_EQ(std::vector(message.bytes, message.bytes + message.size), sent.front());
    ring.reader.pop(message);
    sent.pop_front();
  };
  for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
    const std::size_t largest[] = {70, shape.short_lap() / 3, shape.max_message()};
    const std::size_t size = random() % (largest[random() % 3] + 1);
    ring.writer.take_long_laps(random() % 4 == 0);
    while (ring.writer.reserve(size) == nullptr) {
      if (ring.writer.look_for_space()) continue;
      ASSERT_FALSE(sent.empty()) << "an empty ring refuses " << size << " bytes";
      read_one();
    }
    // Bytes that look like lap marks must not be taken for them.
    sent.emplace_back(size, static_cast<std::byte>(step % 3));
    std::copy(sent.back().begin(), sent.back().end(), ring.writer.reserve(size));
    ring.writer.commit(0, size);
    while (!sent.empty() && random() % 3 == 0) read_one();
    if (sent.empty()) {
      ASSERT_EQ(ring.reader.peek().bytes, nullptr);
    }
  }
}

TEST(Ring, CarriesEverySizeInOrderAndNeverStrandsItsWriter) {
  carry_random_messages({16, 4096}, 20'000);
  carry_random_messages({16, 1U << 20U}, 3'000);
}

TEST(Ring, ShrinksAsTheHostFills) {
  constexpr std::size_t eager = 16 * 1024;
  EXPECT_GE(btl_sm::shape_for(2, eager).max_message(), eager);
  EXPECT_GE(btl_sm::shape_for(2, 100 * eager).max_message(), 100 * eager);
  EXPECT_LE(btl_sm::shape_for(256, eager).size(), btl_sm::shape_for(2, eager).size() / 8);
}

TEST(Order, BothEndsTogetherClaimEachByteOnce) {
  using End = btl_sm::Order::End;
  btl_sm::Order order{};
  order.post(1000, 950, 100);
  for (const End end : {End::back, End::front}) order.give_back(end, order.claim(end, 3, 100), 100);
  std::vector<int> claims(950);
  for (std::uint32_t turn = 0; order.is_open(); ++turn) {
    const auto [offset, size] = order.claim(turn % 2 == 0 ? End::back : End::front, turn + 1, 100);
    for (std::uint64_t byte = 0; byte < size; ++byte) ++claims.at(offset + byte);
  }
  EXPECT_EQ(claims, std::vector<int>(950, 1));
}

} // namespace
} // namespace weft
