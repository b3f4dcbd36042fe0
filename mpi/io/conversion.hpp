// The program's data, converted to or from a file's representation one part at a time.
#pragma once

#include "mpi/collectives/host_mirror.hpp"
#include "mpi/data.hpp"
#include "mpi/datatypes/signature.hpp"
#include "mpi/io/representation.hpp"

namespace weft::mpi {

// A part is whole scalars, so it may begin and end within an element of the datatype.
class Conversion {
public:
  Conversion(const Data &data, Representation &representation, Count part_limit_bytes)
      : data_(data), representation_(representation), part_limit_(part_limit_bytes),
        unconverted_(data.type, data.buffer.count) {}

  // Both give the next part as it is in the file: converted, or as room to read it into.
  weft_buffer encode_part();
  weft_buffer room_for_part();
  // Converts the whole scalars among the first `size` bytes of the buffer from `room_for_part`.
  void decode_part(Count size);

  // Call this when the last part has been decoded.
  void store_on_device() const {
    if (mirror_) mirror_->store_outputs();
  }

  // How much of the program's data has been converted.
  Count native_bytes() const { return native_bytes_; }

private:
  void convert(Count size, bool writes);
  void call_program(bool writes, Count first_scalar, unsigned char *in_file);

  Data data_;
  std::optional<HostMirror> mirror_; // For the program's functions, if the data are on a device.
  Representation &representation_;
  Count part_limit_;
  Signature unconverted_;
  Count native_bytes_ = 0, scalars_ = 0;
  std::vector<unsigned char> part_;
};

} // namespace weft::mpi
