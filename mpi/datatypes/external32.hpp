// The standard's portable representation: big-endian, IEEE, with fixed sizes and no padding.
#pragma once

#include "mpi/data.hpp"
#include "mpi/datatypes/signature.hpp"

#include <array>

namespace weft::mpi::external32 {

void pack(const Data &from, unsigned char *to);
void unpack(const Data &to, const unsigned char *from);

// Encoder and Decoder convert a buffer's data one stretch after the other, from packed byte
// `position` on. They pack and unpack many stretches at once, since finding a place in a layout
// costs more than converting a scalar.
using Staging = std::array<unsigned char, 4096>;

class Encoder {
public:
  Encoder(const weft_buffer &from, Count position) : from_(from), position_(position) {}
  void encode(Stretch stretch, unsigned char *to);

private:
  weft_buffer from_;
  Count position_;              // Of the first byte in `staging_`.
  Count used_ = 0, packed_ = 0; // Bytes of it.
  Staging staging_;
};

class Decoder {
public:
  Decoder(const weft_buffer &to, Count position) : to_(to), position_(position) {}
  void decode(Stretch stretch, const unsigned char *from);
  // Writes the rest of the decoded data to the buffer. Call it at the end.
  void flush();

private:
  weft_buffer to_;
  Count position_; // Of the first byte in `staging_`.
  Count used_ = 0; // Bytes of it.
  Staging staging_;
};

} // namespace weft::mpi::external32
