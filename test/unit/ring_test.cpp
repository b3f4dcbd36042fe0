// The ring of btl-sm, driven with no process.
#include "components/btl-sm/receive_segment.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <thread>
#include <vector>

namespace weft::btl_sm {
namespace {

constexpr std::uint32_t slot_count = 128, usable_slots = slot_count - 2 * longest_run;

struct TestRing {
  RingShape shape;
  std::vector<Slot> memory{shape.size() / sizeof(Slot)};
  std::atomic<Position> returned{};
  RingWriter writer{{shape, memory.data(), &returned}};
  RingReader reader{{shape, memory.data(), &returned}};

  // Writes a message that its number determines, if the writer knows of room.
  bool write(std::uint32_t number, std::size_t size) {
    std::byte *space = writer.reserve(size);
    if (space == nullptr) return false;
    std::fill_n(space, size, static_cast<std::byte>(number));
    writer.commit(static_cast<std::uint8_t>(number), size);
    return true;
  }

  // Takes the next message, if there is one, and returns whether it is that of write().
  bool read(std::uint32_t number, std::size_t size) {
    const RingReader::Entry message = reader.peek();
    if (!message) return false;
    const std::byte *bytes = reader.bytes_of(message);
    const bool is_right = message.size() == size &&
                          message.handler() == static_cast<std::uint8_t>(number) &&
                          std::count(bytes, bytes + size, static_cast<std::byte>(number)) ==
                              static_cast<std::ptrdiff_t>(size);
    reader.pop(message);
    return is_right;
  }
};

void carry_random_messages(RingShape shape, int steps) {
  std::mt19937 random(1);
  TestRing ring{shape};
  std::deque<std::vector<std::byte>> sent;
  const auto read_one = [&] {
    const auto message = ring.reader.peek();
    ASSERT_TRUE(message);
    const std::byte *bytes = ring.reader.bytes_of(message);
    ASSERT_EQ(std::vector(bytes, bytes + message.size()), sent.front());
    ring.reader.pop(message);
    sent.pop_front();
  };
  for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
    const std::size_t largest[] = {70, 600, shape.short_lap() / 3, shape.max_message()};
    const std::size_t size = random() % (largest[random() % 4] + 1);
    ring.writer.take_long_laps(random() % 4 == 0);
    while (ring.writer.reserve(size) == nullptr) {
      if (ring.writer.look_for_space()) continue;
      ASSERT_FALSE(sent.empty()) << "an empty ring refuses " << size << " bytes";
      read_one();
    }
    // Bytes that look like lap marks must not be taken for them.
    sent.emplace_back(size, static_cast<std::byte>(random()));
    std::size_t indent = size > longest_run * line_size ? random() % line_size : 0;
    if (ring.writer.reserve(indent + size) == nullptr) indent = 0;
    std::copy(sent.back().begin(), sent.back().end(), ring.writer.reserve(indent + size) + indent);
    ring.writer.commit(0, size, indent);
    while (!sent.empty() && random() % 3 == 0) read_one();
    if (sent.empty()) {
      ASSERT_FALSE(ring.reader.peek());
    }
  }
}

TEST(Ring, CarriesEverySizeInOrderAndNeverStrandsItsWriter) {
  carry_random_messages({slot_count, 4096}, 20'000);
  carry_random_messages({slot_count, 1U << 20U}, 3'000);
}

TEST(Ring, ShrinksAsTheHostFills) {
  constexpr std::size_t eager = 16 * 1024;
  EXPECT_GE(shape_for(2, eager).max_message(), eager);
  EXPECT_GE(shape_for(2, 100 * eager).max_message(), 100 * eager);
  EXPECT_LE(shape_for(256, eager).size(), shape_for(2, eager).size() / 8);
}

TEST(Ring, AWriterWithoutMemoryIsFull) { EXPECT_EQ(RingWriter().reserve(0), nullptr); }

TEST(Ring, IsFullWhenItsSlotsAre) {
  TestRing ring{{slot_count, 4096}};
  EXPECT_EQ(ring.writer.room_for(8, 1000, 8), usable_slots - 1);
  for (std::uint32_t number = 0; number < usable_slots; ++number)
    ASSERT_TRUE(ring.write(number, 8));
  EXPECT_FALSE(ring.writer.look_for_space());
  EXPECT_FALSE(ring.write(0, 0));
  for (std::uint32_t number = 0; number < usable_slots; ++number) EXPECT_TRUE(ring.read(number, 8));
}

TEST(Ring, ShortMessagesFillHalfOfTheSlotsAndThenTheBodyArea) {
  constexpr std::size_t size = 200; // Four slots, or four lines of the body area.
  TestRing ring{{slot_count, 4096}};
  std::uint32_t count = 0;
  while (ring.write(count, size)) ++count;
  const std::uint32_t in_slots = (usable_slots - slot_count / 2) / 4;
  EXPECT_EQ(count, in_slots + 4096 / 256);
  for (std::uint32_t number = 0; number < count; ++number) {
    EXPECT_EQ(ring.reader.peek().is_in_slots(), number < in_slots);
    EXPECT_TRUE(ring.read(number, size));
  }
}

TEST(Ring, WhatARunHasLeftInItsSlotsIsNeverTakenForAMessage) {
  TestRing ring{{slot_count, 4096}};
  // Every byte value comes in runs of both laps. They drift past the ring's end.
  for (std::uint32_t step = 0; step < 3 * 4096 * slot_count; ++step) {
    const std::size_t size = step % (3 * slot_count) == 0 ? 500 : 8;
    const std::uint32_t number = step / (3 * slot_count) / 16;
    ring.writer.look_for_space();
    ASSERT_TRUE(ring.write(number, size) && ring.read(number, size));
    ASSERT_FALSE(ring.reader.peek()) << step;
  }
}

TEST(Ring, AFullBodyAreaStillLeavesRoomForShortMessages) {
  TestRing ring{{slot_count, 4096}};
  EXPECT_EQ(ring.writer.room_for(1024, 100, 8), 4U);
  EXPECT_EQ(ring.writer.room_for(1024, 100, 600), 3U);
  for (std::uint32_t number = 0; number < 4; ++number) ASSERT_TRUE(ring.write(number, 1024));
  EXPECT_FALSE(ring.write(4, longest_run * line_size));
  EXPECT_TRUE(ring.write(4, longest_run * line_size - sizeof(Slot::mark)));
}

TEST(Ring, FullIsStaleUntilTheReaderReturnsABatchAndTheWriterLooks) {
  TestRing ring{{slot_count, 4096}};
  while (ring.write(0, 8)) continue;
  for (std::uint32_t count = 1; count < slot_count / 4; ++count)
    EXPECT_FALSE(ring.reader.pop(ring.reader.peek()));
  EXPECT_FALSE(ring.writer.look_for_space());
  EXPECT_TRUE(ring.reader.pop(ring.reader.peek()));
  EXPECT_EQ(ring.writer.reserve(8), nullptr);
  EXPECT_TRUE(ring.writer.look_for_space());
  EXPECT_EQ(ring.writer.room_for(8, 100, 8), slot_count / 4 - 1);
}

TEST(Ring, AMessageIsInvisibleUntilCommittedAndIsNotSeenAgainOnTheNextLap) {
  TestRing ring{{slot_count, 4096}};
  for (std::uint32_t number = 0; number < 5 * slot_count; ++number) {
    ring.writer.look_for_space();
    ASSERT_NE(ring.writer.reserve(8), nullptr);
    ASSERT_FALSE(ring.reader.peek());
    ASSERT_TRUE(ring.write(number, 8) && ring.read(number, 8));
  }
}

TEST(Ring, ABodyThatWouldWrapStartsTheBodyAreaOver) {
  TestRing ring{{slot_count, 4096}};
  const std::byte *start = ring.writer.reserve(1280);
  for (std::uint32_t number = 0; number < 3; ++number) ASSERT_TRUE(ring.write(number, 1280));
  EXPECT_EQ(ring.writer.reserve(1280), nullptr); // The first body is still there.
  EXPECT_TRUE(ring.read(0, 1280) && ring.writer.look_for_space());
  EXPECT_EQ(ring.writer.reserve(1280), start);
  ASSERT_TRUE(ring.write(3, 1280));
  for (std::uint32_t number = 1; number < 4; ++number) EXPECT_TRUE(ring.read(number, 1280));
}

TEST(Ring, AMessageInCellsTakesOnlyItsSlot) {
  TestRing ring{{slot_count, 4096}};
  const std::byte *start = ring.writer.reserve(1024);
  ring.writer.commit_cells(7, 100'000, 48, 0x7FFF);
  const RingReader::Entry message = ring.reader.peek();
  EXPECT_EQ(std::tuple(message.handler(), message.size(), message.indent(), message.cell()),
            std::tuple(7, 100'000, 48, 0x7FFF));
  ring.reader.pop(message);
  EXPECT_EQ(ring.writer.reserve(1024), start);
  EXPECT_TRUE(ring.write(1, 1024) && ring.read(1, 1024));
}

TEST(Ring, EachPartOfAMessageTakesASlotAndNamesTheWhole) {
  TestRing ring{{slot_count, 4096}};
  ring.writer.commit_part(7, 30'000, 16, 5, {20'000, 10'000});
  EXPECT_FALSE(ring.reader.has_second());
  ring.writer.commit_part(7, 30'000, 16, 5, {0, 20'000});
  ring.writer.commit_cells(7, 30'000, 16, 5);
  EXPECT_TRUE(ring.reader.has_second());
  for (const std::uint32_t offset : {20'000U, 0U}) {
    const RingReader::Entry message = ring.reader.peek();
    ASSERT_TRUE(message.is_part());
    EXPECT_EQ(message.span(), 30'016U);
    EXPECT_EQ(message.cell(), 5);
    EXPECT_EQ(ring.reader.part().offset, offset);
    ring.reader.pop(message);
  }
  EXPECT_FALSE(ring.reader.peek().is_part());
}

TEST(Ring, AHeaderShowsThatFragmentsAreComingBeforeTheFirstIsWritten) {
  TestRing ring{{slot_count, 4096}};
  ASSERT_TRUE(ring.write(1, 8));
  EXPECT_FALSE(ring.reader.has_long_ahead());
  ring.writer.commit(2, 0, 0, /*fragments_follow=*/true);
  EXPECT_TRUE(ring.reader.has_long_ahead());
  EXPECT_TRUE(ring.read(1, 8) && ring.reader.has_long_ahead());
  EXPECT_TRUE(ring.read(2, 0) && !ring.reader.has_long_ahead());
}

TEST(Ring, ItsCountOfBytesMayPassThirtyTwoBits) {
  TestRing ring{{slot_count, 1U << 20U}};
  const std::size_t size = ring.shape.max_message();
  const std::byte *end = ring.writer.reserve(size) + ring.shape.body_area_size;
  for (std::uint64_t total = 0; total < 5ULL << 30U; total += size) {
    ring.writer.look_for_space();
    const std::byte *space = ring.writer.reserve(size);
    ASSERT_TRUE(space != nullptr && space + size <= end);
    ring.writer.commit(0, size);
    ASSERT_EQ(ring.reader.bytes_of(ring.reader.peek()), space);
    ring.reader.pop(ring.reader.peek());
  }
}

TEST(Ring, CarriesMessagesWholeAndInOrderToAnotherThread) {
  constexpr std::uint32_t count = 5000;
  TestRing ring{{slot_count, 1U << 15U}};
  const auto size_of = [](std::uint32_t number) { return number % 3 == 0 ? number % 1500 : 40; };
  const std::jthread writer([&] {
    for (std::uint32_t number = 0; number < count; ++number)
      while (!ring.write(number, size_of(number)))
        if (!ring.writer.look_for_space()) std::this_thread::yield();
  });
  std::uint32_t intact = 0;
  for (std::uint32_t number = 0; number < count; ++number) {
    while (!ring.reader.peek()) std::this_thread::yield();
    intact += static_cast<std::uint32_t>(ring.read(number, size_of(number)));
  }
  EXPECT_EQ(intact, count);
}

} // namespace
} // namespace weft::btl_sm
