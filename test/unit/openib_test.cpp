#include "components/btl-openib/address.hpp"
#include "components/btl-openib/limits.hpp"
#include "components/btl-openib/queue_pair_budget.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace weft::btl_openib {
namespace {

constexpr Limits wanted{.receive_buffers = 256,
                        .send_buffers = 96,
                        .send_depth = 64,
                        .total_depth = 2048,
                        .reads_issued = 8,
                        .reads_served = 8};

TEST(OpenibLimits, NothingExceedsWhatASmallDeviceOffers) {
  ibv_device_attr device{};
  device.max_qp_wr = 16;
  device.max_cqe = 100;
  device.max_qp_rd_atom = 2;
  device.max_qp_init_rd_atom = 1;
  device.max_srq_wr = 80;
  const Limits fitted = wanted.within(device);
  EXPECT_EQ(fitted.completions(), 100U);
  EXPECT_EQ(fitted.receive_buffers, 50U);
  EXPECT_EQ(fitted.send_depth, 16U);
  EXPECT_EQ(fitted.reads_served, 2);
  EXPECT_EQ(fitted.reads_issued, 1);
}

TEST(OpenibLimits, HalvingTheBuffersEndsWithTwoOfEach) {
  Limits limits = wanted;
  ASSERT_TRUE(limits.halve_buffers());
  EXPECT_EQ(limits.receive_buffers, 128U);
  EXPECT_EQ(limits.send_buffers, 48U);
  while (limits.halve_buffers()) continue;
  EXPECT_EQ(limits.receive_buffers, 2U);
  EXPECT_EQ(limits.send_buffers, 2U);
}

TEST(OpenibLimits, UnsignalledSendsToManyPeersLeaveRoomForMore) {
  std::vector<std::uint32_t> unsignalled(1000);
  std::uint32_t in_flight = 0, signals = 0;
  for (std::size_t send = 0; send < 100'000; ++send) {
    std::uint32_t &to_peer = unsignalled[send % unsignalled.size()];
    if (wanted.must_signal(to_peer, in_flight)) {
      in_flight -= to_peer;
      to_peer = 0;
      ++signals;
    } else {
      ++to_peer;
      ++in_flight;
    }
    ASSERT_LT(to_peer, wanted.send_depth);
    ASSERT_LT(in_flight, wanted.total_depth);
  }
  EXPECT_LT(signals, 50'000U);
}

TEST(OpenibLimits, StalledPeersLeaveSendBuffersToOthers) {
  std::size_t free = wanted.send_buffers;
  for (int peer = 0; peer < 6; ++peer)
    for (std::size_t held = 0; Limits::may_take_send_buffer(held, free); ++held) --free;
  EXPECT_TRUE(Limits::may_take_send_buffer(0, free));
  EXPECT_FALSE(Limits::may_take_send_buffer(0, 0));
}

Address port(const char *ip, std::uint16_t link_layer, std::uint16_t gigabits_per_s) {
  Address address{.prefix_bits = 24, .gigabits_per_s = gigabits_per_s, .link_layer = link_layer};
  address.socket.v4 = {.sin_family = AF_INET, .sin_addr = {inet_addr(ip)}};
  return address;
}

constexpr std::uint16_t roce = IBV_LINK_LAYER_ETHERNET, infiniband = IBV_LINK_LAYER_INFINIBAND;

TEST(OpenibAddresses, TheFastestPairOnASharedSubnetWins) {
  const std::vector lower{port("10.0.0.1", roce, 25), port("10.0.1.1", infiniband, 200),
                          port("10.0.2.1", roce, 400)};
  const std::vector higher{port("10.0.3.2", roce, 400), port("10.0.0.2", roce, 25),
                           port("10.0.1.2", infiniband, 100)};
  EXPECT_EQ(choose_addresses(lower, higher), std::pair(1, 2));
}

TEST(OpenibAddresses, InfiniBandIsNeverPairedWithEthernet) {
  const std::vector lower{port("10.0.0.1", infiniband, 200)};
  EXPECT_EQ(choose_addresses(lower, std::vector{port("10.0.1.2", roce, 25)}), std::pair(-1, -1));
  EXPECT_EQ(choose_addresses(lower, std::vector{port("10.0.1.2", infiniband, 25)}),
            std::pair(0, 0));
}

TEST(OpenibAddresses, EachRankUsesTheDeviceThatItPrefers) {
  std::vector lower{port("10.0.0.1", roce, 100), port("10.0.0.2", roce, 100)}, higher = lower;
  lower[0].preference = higher[1].preference = 1;
  EXPECT_EQ(choose_addresses(lower, higher), std::pair(1, 0));
}

TEST(OpenibBudget, TheRanksOfAHostTogetherStayWithinTheDevicesLimit) {
  constexpr std::size_t connect_x = 131'072;
  for (const std::size_t ranks : {1, 7, 128, 384}) {
    EXPECT_LT(ranks * QueuePairBudget::share_of(connect_x, ranks), connect_x);
    EXPECT_GT(ranks * QueuePairBudget::share_of(connect_x, ranks), connect_x / 2);
  }
}

// In each step, every dial and every close that is under way ends.
TEST(OpenibBudget, ARankReachesAHundredThousandPeersWithinItsShare) {
  QueuePairBudget budget{QueuePairBudget::share_of(131'072, 128)};
  std::size_t waiting = 100'000;
  for (int step = 0; step < 5000 && waiting != 0; ++step) {
    for (; waiting != 0 && budget.may_dial(); --waiting) ++budget.used, ++budget.dials;
    ASSERT_LE(budget.used, 131'072 / 128);
    while (budget.must_close_one()) ++budget.closes;
    budget.used -= std::exchange(budget.closes, 0);
    budget.dials = 0;
  }
  EXPECT_EQ(waiting, 0U);
}

TEST(OpenibBudget, DialsThatAreRefusedForEverLeaveRoomForAPeersRequest) {
  for (std::size_t capacity = QueuePairBudget::smallest; capacity < 2000; ++capacity) {
    QueuePairBudget budget{.capacity = capacity, .used = capacity};
    while (budget.may_dial() || budget.must_close_one()) {
      if (budget.may_dial())
        ++budget.used, ++budget.dials;
      else
        ASSERT_GT(budget.used--, budget.dials) << "no open connection is left to close";
    }
    ASSERT_TRUE(budget.may_accept());
  }
}

} // namespace
} // namespace weft::btl_openib
