#include "components/btl-tcp/addresses.hpp"
#include "components/btl-tcp/sent_log.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <random>

namespace weft::btl_tcp {
namespace {

Address address(const char *host, std::uint32_t megabits_per_s) {
  Address made{.megabits_per_s = megabits_per_s, .prefix_bits = 24};
  made.socket_address.v4.sin_family = AF_INET;
  inet_pton(AF_INET, host, &made.socket_address.v4.sin_addr);
  return made;
}

TEST(TcpAddresses, TheFastestLinkWithACarrierComesFirstWhateverIsListedFirst) {
  const std::array own{address("10.0.1.1", 1000), address("10.0.2.1", 400'000),
                       address("10.0.3.1", 10'000), address("10.0.4.1", 100'000)};
  const std::array theirs{address("10.0.1.2", 1000), address("10.0.2.2", 0),
                          address("10.0.3.2", 200'000), address("10.0.4.2", 100'000)};
  std::string order;
  for (const SocketAddress &each : in_order_of_preference(theirs, own, false))
    order += each.host() + ' ';
  EXPECT_EQ(order, "10.0.4.2 10.0.3.2 10.0.1.2 10.0.2.2 ");
}

std::vector<std::byte> contents(const SentLog &log) {
  std::vector<iovec> parts(1 << 12);
  std::vector<std::byte> bytes;
  for (const iovec &part : log.bytes_from(log.begin(), parts))
    std::copy_n(static_cast<const std::byte *>(part.iov_base), part.iov_len,
                std::back_inserter(bytes));
  return bytes;
}

TEST(SentLog, HoldsJustTheUnacknowledgedBytesThoughConcealedMemoryChanges) {
  std::mt19937 random(1); // NOLINT(cert-msc51-cpp)
  SentLog::Spares spares;
  SentLog log(spares);
  std::array<std::vector<std::byte>, 3> memory; // By key; what has none changes at once.
  std::vector<std::byte> model;
  const auto refill = [&](weft_key key) {
    memory.at(key).assign(20'000, static_cast<std::byte>(random()));
  };
  for (weft_key key = 0; key < memory.size(); ++key) refill(key);
  for (int step = 0; step < 2000; ++step) {
    const weft_key key = random() % memory.size();
    const std::span bytes = std::span(memory.at(key)).first(random() % (20'000 >> random() % 12));
    if (key == 0 && step % 3 == 0 && !bytes.empty())
      log.append_to_splice(bytes.first(1), bytes.subspan(1));
    else
      log.append({bytes, key});
    model.insert(model.end(), bytes.begin(), bytes.end());
    if (key != 0 && step % 5 == 0) log.copy_bytes_of(key);
    if (key == 0 || step % 5 == 0) refill(key);
    const std::size_t dropped = step % 7 == 0 ? random() % (model.size() + 1) : 0;
    log.drop_first(dropped);
    model.erase(model.begin(), model.begin() + static_cast<std::ptrdiff_t>(dropped));
    ASSERT_EQ(contents(log), model) << step;
  }
  log.drop_first(model.size());
  EXPECT_EQ(log.bytes_held(), 0U);
}

TEST(SentLog, TheHeadersBetweenExposedBytesShareTheirMemory) {
  SentLog::Spares spares;
  SentLog log(spares);
  const std::array<std::byte, 64> bytes{};
  for (int frame = 0; frame < 1024; ++frame) {
    log.append({bytes});
    log.append({bytes, 1});
  }
  EXPECT_EQ(log.bytes_held(), 1024 * bytes.size());
}

} // namespace
} // namespace weft::btl_tcp
