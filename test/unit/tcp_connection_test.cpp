// Streams that are spliced from a connection's log, over real sockets.
#include "components/btl-tcp/connection.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <random>

namespace weft::btl_tcp {
namespace {

using Bytes = std::vector<std::byte>;

// A connection, the socket at its other end, and what each has seen.
class Pair {
public:
  Pair(Splicer &splicer, SentLog::Spares &spares) : sender(std::in_place, splicer, spares) {
    reconnect();
  }

  // Whatever the old sockets hold is lost.
  void reconnect() {
    SocketAddress address{};
    address.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const Socket listener = Socket::listen(address);
    sender->detach();
    sender->attach(Socket::connect(address), received.size());
    pollfd caller{listener.fd(), POLLIN, 0};
    ASSERT_EQ(poll(&caller, 1, 5000), 1);
    receiver_ = listener.accept();
  }

  // The message's own memory is freed at once.
  void stream(std::size_t size) {
    Bytes message(size);
    for (std::size_t index = 0; index < size; ++index)
      message[index] = static_cast<std::byte>((sent.size() + index) % 251);
    sender->expect_stream();
    const std::size_t taken =
        sender->send(std::span(message).first(8), {std::span(message).subspan(8)});
    sent.insert(sent.end(), message.begin(), message.begin() + static_cast<std::ptrdiff_t>(taken));
  }
  void fill_socket() {
    while (!sender->is_behind()) stream(100'000);
  }

  // Acknowledges what it gets.
  void receive(std::size_t most) {
    Bytes bytes(most);
    bytes.resize(receiver_.receive(bytes.data(), most));
    received.insert(received.end(), bytes.begin(), bytes.end());
    if (sender)
      sender->take(wire::Acknowledgement::of_at_most(received.size() - sender->log().begin()));
  }
  void drain() {
    while (received.size() < sent.size() && !receiver_.failed()) {
      if (sender) sender->resend();
      receive(1 << 20);
    }
  }

  std::optional<Connection> sender;
  Bytes sent, received;

private:
  Socket receiver_;
};

class TcpStream : public testing::Test {
protected:
  Splicer splicer_;
  SentLog::Spares spares_;
};

TEST_F(TcpStream, AllArrivesInOrderDespiteFullSocketsASharedPipeAndBreaks) {
  std::mt19937 random(1); // NOLINT(cert-msc51-cpp)
  std::array<Pair, 2> pairs{Pair(splicer_, spares_), Pair(splicer_, spares_)};
  for (int step = 0; step < 400; ++step) {
    Pair &pair = pairs.at(random() % pairs.size());
    if (step % 100 == 0) pair.fill_socket();
    pair.stream(8 + random() % 200'000);
    pair.receive(1 + random() % 400'000);
    pair.sender->resend();
    if (random() % 40 == 0) pair.reconnect();
  }
  for (Pair &pair : pairs) {
    pair.drain();
    EXPECT_TRUE(pair.received == pair.sent);
  }
}

TEST_F(TcpStream, WhatTheKernelHasTakenOutlivesItsConnection) {
  Pair first(splicer_, spares_), second(splicer_, spares_);
  first.stream(30'000);
  ASSERT_FALSE(first.sender->is_behind());
  first.sender.reset();
  second.stream(9);
  second.stream(30'000); // Other bytes, in whatever memory has been freed.
  first.drain();
  EXPECT_TRUE(first.received == first.sent);
}

TEST_F(TcpStream, AConnectionThatEndsWithAFullSocketLeavesNothingInThePipe) {
  Pair pair(splicer_, spares_);
  pair.fill_socket();
  ASSERT_TRUE(splicer_.holds_bytes_for(pair.sender->socket()));
  pair.sender.emplace(splicer_, spares_); // At the same address.
  EXPECT_FALSE(splicer_.holds_bytes_for(pair.sender->socket()));
}

} // namespace
} // namespace weft::btl_tcp
