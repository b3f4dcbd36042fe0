// The cells that two processes of btl-sm pass to and fro, driven with no process.
#include "components/btl-sm/cells.hpp"

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <random>
#include <set>

namespace weft::btl_sm {
namespace {

constexpr std::uint32_t pool_cells = 32;

struct Side {
  std::vector<std::byte> memory{pool_cells * cell_size};
  std::atomic<std::uint32_t> taken = 0;
  CellPool pool{memory.data(), &taken, pool_cells};
  CellStock stock{pool};
};

struct Pair {
  Pair() {
    for (const int side : {0, 1}) sides[side].stock.connect(sides[1 - side].pool, pool_cells);
  }

  // Returns where the message lay, or null if the sender had no cells for it.
  std::byte *pass(int from, std::size_t size, bool rests = false) {
    std::byte *cells = sides[from].stock.choose(size);
    if (cells != nullptr)
      sides[1 - from].stock.keep(sides[from].stock.hand_over(size), size, rests);
    return cells;
  }

  std::array<Side, 2> sides;
};

TEST(Cells, AReplyGoesBackInTheCellsThatHaveJustCome) {
  Pair pair;
  const std::byte *first = pair.pass(0, 20'000);
  ASSERT_NE(first, nullptr);
  for (int turn = 1; turn < 100; ++turn) EXPECT_EQ(pair.pass(turn % 2, 20'000), first);
}

TEST(Cells, ThoseThatRestAreNotUsedForTheReplyButForALaterMessage) {
  Pair pair;
  std::set<const std::byte *> places;
  const std::byte *last = nullptr;
  for (int turn = 0; turn < 100; ++turn) {
    const std::byte *place = pair.pass(turn % 2, 4 * cell_size, true);
    ASSERT_NE(place, nullptr);
    EXPECT_NE(place, std::exchange(last, place)) << "turn " << turn;
    places.insert(place);
  }
  EXPECT_LE(places.size(), 10U);
}

TEST(Cells, FragmentsAdjoinAndComeBackAsOneRun) {
  Pair pair;
  const std::byte *first = pair.pass(0, 2 * cell_size);
  EXPECT_EQ(pair.pass(0, 2 * cell_size), first + 2 * cell_size);
  EXPECT_EQ(pair.pass(0, 100), first + 4 * cell_size);
  EXPECT_EQ(pair.pass(1, 5 * cell_size), first);
}

TEST(Cells, ASenderThatIsNeverAnsweredRunsOut) {
  Pair pair;
  for (std::uint32_t count = 0; count < pool_cells; ++count) ASSERT_NE(pair.pass(0, 600), nullptr);
  EXPECT_EQ(pair.pass(0, 600), nullptr);
  ASSERT_NE(pair.pass(1, 3 * cell_size), nullptr);
  EXPECT_EQ(pair.sides[0].stock.room_for(cell_size + 1), 1U);
}

TEST(Cells, AFragmentIsCutToTheLongestRunUnlessThatIsMuchShorter) {
  Pair pair;
  CellStock &stock = pair.sides[0].stock;
  ASSERT_NE(pair.pass(0, (pool_cells - 5) * cell_size), nullptr);
  EXPECT_EQ(stock.fit(2 * cell_size), 2 * cell_size);
  EXPECT_EQ(stock.fit(20 * cell_size), 5 * cell_size);
  EXPECT_EQ(stock.fit(21 * cell_size), 21 * cell_size);
  ASSERT_NE(pair.pass(0, 2 * cell_size), nullptr);
  EXPECT_EQ(stock.fit(4 * cell_size), 4 * cell_size);
}

TEST(Cells, SendersShareAPoolUntilItIsEmpty) {
  Side receiver;
  std::array<Side, 3> senders;
  std::array<std::size_t, 3> got{};
  for (std::size_t index = 0; index < senders.size(); ++index) {
    senders[index].stock.connect(receiver.pool, 20);
    senders[index].stock.choose(1);
    got[index] = senders[index].stock.room_for(cell_size);
  }
  EXPECT_EQ(got, (std::array<std::size_t, 3>{20, pool_cells - 20, 0}));
}

TEST(Cells, RunsThatMessagesHaveCutUpJoinAgainOnceReturned) {
  constexpr std::size_t whole = pool_cells * cell_size;
  std::mt19937 random(1);
  Pair pair;
  for (int step = 0; step < 1000; ++step) {
    // Both send before either receives, as in an exchange.
    std::array<std::size_t, 2> sizes{};
    std::array<CellId, 2> sent{};
    for (const int side : {0, 1}) {
      CellStock &stock = pair.sides[side].stock;
      sizes[side] = 1 + random() % (whole / 2);
      if (stock.choose(sizes[side]) != nullptr) sent[side] = stock.hand_over(sizes[side]);
    }
    for (const int side : {0, 1})
      if (sent[side] != 0) pair.sides[1 - side].stock.keep(sent[side], sizes[side], false);
  }
  ASSERT_EQ(pair.sides[0].stock.room_for(whole) + pair.sides[1].stock.room_for(whole), 0U);

  for (const int side : {0, 1})
    while (const std::size_t size = pair.sides[side].stock.choose_to_return(whole))
      pair.sides[1 - side].stock.keep(pair.sides[side].stock.hand_over(size), size, false);
  for (Side &side : pair.sides) EXPECT_NE(side.stock.choose(whole), nullptr);
}

TEST(Cells, NoneIsLostOrUsedTwiceWhileMessagesAreUnderWay) {
  struct Message {
    CellId first;
    std::size_t size;
    std::byte filling;
  };
  std::mt19937 random(1);
  Pair pair;
  std::array<std::deque<Message>, 2> coming_to;
  const auto receive = [&](int side) {
    const auto [first, size, filling] = coming_to[side].front();
    coming_to[side].pop_front();
    const std::byte *bytes = pair.sides[side].stock.address_of(first);
    EXPECT_EQ(static_cast<std::size_t>(std::count(bytes, bytes + size, filling)), size);
    pair.sides[side].stock.keep(first, size, random() % 2 == 0);
  };
  for (int step = 0; step < 5000 && !HasFailure(); ++step) {
    const int side = static_cast<int>(random() % 2);
    const std::size_t size = 1 + random() % (6 * cell_size);
    CellStock &stock = pair.sides[side].stock;
    if (std::byte *cells = stock.choose(size)) {
      std::fill_n(cells, size, static_cast<std::byte>(step));
      coming_to[1 - side].push_back({stock.hand_over(size), size, static_cast<std::byte>(step)});
    }
    while (!coming_to[side].empty() && random() % 2 == 0) receive(side);
  }
  for (const int side : {0, 1})
    while (!coming_to[side].empty()) receive(side);
  EXPECT_EQ(pair.sides[0].stock.room_for(1) + pair.sides[1].stock.room_for(1), 2 * pool_cells);
}

} // namespace
} // namespace weft::btl_sm
