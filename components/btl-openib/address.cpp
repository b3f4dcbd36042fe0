#include "address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <bit>
#include <tuple>

namespace weft::btl_openib {

std::span<const std::uint8_t> bytes_of(const sockaddr &address) {
  const auto view = [](const auto &part) {
    return std::span(reinterpret_cast<const std::uint8_t *>(&part), sizeof part);
  };
  return address.sa_family == AF_INET
             ? view(reinterpret_cast<const sockaddr_in &>(address).sin_addr)
             : view(reinterpret_cast<const sockaddr_in6 &>(address).sin6_addr);
}

std::string Address::describe() const {
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(socket.any.sa_family, bytes_of(socket.any).data(), text, sizeof text);
  return std::string(name) + " (" + text + ")";
}

bool Address::shares_subnet(const Address &other) const {
  if (socket.any.sa_family != other.socket.any.sa_family) return false;
  const auto own = bytes_of(socket.any), others = bytes_of(other.socket.any);
  const auto differ = std::mismatch(own.begin(), own.end(), others.begin());
  return differ.first == own.end() ||
         8 * (differ.first - own.begin()) +
                 std::countl_zero(static_cast<std::uint8_t>(*differ.first ^ *differ.second)) >=
             prefix_bits;
}

std::pair<int, int> choose_addresses(std::span<const Address> lower,
                                     std::span<const Address> higher) {
  std::pair<int, int> chosen{-1, -1};
  using Merit = std::tuple<bool, int, std::int64_t>;
  Merit best_merit{false, -1, 0};
  for (int one = 0; one < std::ssize(lower); ++one)
    for (int other = 0; other < std::ssize(higher); ++other) {
      const Address &near = lower[one], &far = higher[other];
      if (near.link_layer != far.link_layer ||
          near.socket.any.sa_family != far.socket.any.sa_family)
        continue;
      const Merit merit{near.shares_subnet(far), std::min(near.gigabits_per_s, far.gigabits_per_s),
                        -std::int64_t{near.preference} - far.preference};
      if (merit <= best_merit) continue;
      best_merit = merit;
      chosen = {one, other};
    }
  return chosen;
}

} // namespace weft::btl_openib
