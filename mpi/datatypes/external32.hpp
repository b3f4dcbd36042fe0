// The standard's portable representation: big-endian, IEEE, with fixed sizes and no padding.
#pragma once

#include "mpi/data.hpp"

namespace weft::mpi::external32 {

// Of one element. It is never more than the native size.
Count size(const Datatype &type);

void pack(const Data &from, unsigned char *to);
void unpack(const Data &to, const unsigned char *from);

} // namespace weft::mpi::external32
