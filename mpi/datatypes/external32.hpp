// The standard's portable representation: big-endian, IEEE, with fixed sizes and no padding.
#pragma once

#include "mpi/data.hpp"
#include "mpi/datatypes/signature.hpp"

namespace weft::mpi::external32 {

void pack(const Data &from, unsigned char *to);
void unpack(const Data &to, const unsigned char *from);

// The same for one stretch, which begins `position` bytes into the buffer's stream.
void pack(const weft_buffer &from, Count position, Stretch stretch, unsigned char *to);
void unpack(const weft_buffer &to, Count position, Stretch stretch, const unsigned char *from);

} // namespace weft::mpi::external32
