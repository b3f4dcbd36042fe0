#include "components/btl-openib/limits.hpp"

#include <gtest/gtest.h>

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

} // namespace
} // namespace weft::btl_openib
