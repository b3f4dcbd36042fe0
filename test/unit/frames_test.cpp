#include "tools/mpiexec/remote/frames.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace weft::mpiexec::frames {
namespace {

struct Collector final : Decoder::Observer {
  void on_frame(int rank, Stream stream, std::string_view bytes) override {
    streams[{rank, stream}] += bytes;
  }
  void on_text(std::string_view more) override { text += more; }

  std::map<std::pair<int, Stream>, std::string> streams;
  std::string text;
};

std::string random_bytes(std::mt19937 &random) {
  std::string bytes;
  for (auto runs = random() % 40 + 1; runs-- > 0;)
    bytes.append(random() % 300 + 1, static_cast<char>(random() % 3 == 0 ? 0 : random()));
  return bytes;
}

TEST(Frames, AnyBytesComeThroughAmongAnEnginesTextHoweverTheyAreCut) {
  std::mt19937 random(1); // NOLINT(cert-msc51-cpp)
  Collector sent, received;
  std::string wire;
  for (int count = 0; count < 300; ++count) {
    const int rank = static_cast<int>(random() % 3) * 99'999;
    const Stream stream = random() % 2 == 0 ? Stream::output : Stream::notes;
    const std::string bytes = random_bytes(random);
    encode(wire, rank, stream, bytes);
    sent.on_frame(rank, stream, bytes);
    const std::string text = count % 2 == 0 ? "half a line" : "\x1e is no frame\n";
    wire += text;
    sent.on_text(text);
  }
  Decoder decoder(received);
  for (std::string_view rest = wire; !rest.empty();) {
    const std::string_view piece = rest.substr(0, random() % 2000 + 1);
    decoder.add(piece);
    rest.remove_prefix(piece.size());
  }
  EXPECT_EQ(received.streams, sent.streams);
  EXPECT_EQ(received.text, sent.text);
}

TEST(Frames, AreShortLinesThatNoTerminalAlters) {
  std::mt19937 random(2); // NOLINT(cert-msc51-cpp)
  std::string wire;
  for (int count = 0; count < 300; ++count) encode(wire, 7, Stream::errors, random_bytes(random));
  EXPECT_EQ(wire.find_first_of(std::string("\r\t\x03\x04\0", 5)), std::string::npos);
  for (std::size_t start = 0; start < wire.size(); start = wire.find('\n', start) + 1)
    ASSERT_LT(wire.find('\n', start) - start, longest);
}

} // namespace
} // namespace weft::mpiexec::frames
