// Packing into a buffer of the program. The native form is the data's bytes in order, with no
// header.
#include "mpi/bounded_memory.hpp"
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/external32.hpp"

#include <weft/buffers.hpp>

namespace weft::mpi {
namespace {

Count total_bytes(Count count, Count element_bytes) {
  Count total = 0;
  if (__builtin_mul_overflow(count, element_bytes, &total))
    fail(MPI_ERR_COUNT, "the size of {} elements of {} bytes does not fit in 64 bits", count,
         element_bytes);
  return total;
}

// Takes the next `bytes` of a packed buffer.
template <class Byte>
Byte *advance(Byte *buffer, const char *name, Count capacity, Count &position, Count bytes) {
  if (capacity < 0) fail(MPI_ERR_COUNT, "the size of {} is negative ({})", name, capacity);
  not_negative(position, "position", MPI_ERR_ARG);
  if (bytes == 0) return buffer;
  not_null(buffer, name, MPI_ERR_BUFFER);
  if (bytes > capacity - position)
    fail(MPI_ERR_TRUNCATE, "the data take {} bytes from position {}, but {} has only {}", bytes,
         position, name, capacity);
  bounded_memory::require_inside(weft::bytes(buffer, position + bytes), name);
  return buffer + std::exchange(position, position + bytes);
}

void copy_and_check(const Buffer &to, const Buffer &from) {
  const DeviceFailures failures;
  weft_buffer_copy(&to, &from);
  failures.raise(to);
  failures.raise(from);
}

} // namespace

Count pack_size(Count count, Datatype &type, Comm &) { return total_bytes(count, type.size()); }

void pack(const Data &data, void *to, Count capacity, Count &position, Comm &comm) {
  const Count bytes = pack_size(data.buffer.count, data.type, comm);
  char *place = advance(static_cast<char *>(to), "outbuf", capacity, position, bytes);
  copy_and_check(located_bytes(place, bytes), data.buffer);
}

void unpack(const void *from, Count capacity, Count &position, const Data &data, Comm &comm) {
  const Count bytes = pack_size(data.buffer.count, data.type, comm);
  const char *place = advance(static_cast<const char *>(from), "inbuf", capacity, position, bytes);
  copy_and_check(data.buffer, located_bytes(place, bytes));
}

Count pack_external_size(std::string_view representation, Count count, Datatype &type) {
  if (representation != "external32")
    fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"{}\", but must be \"external32\"",
         representation);
  return total_bytes(count, type.external_size());
}

void pack_external(std::string_view representation, const Data &data, void *to, Count capacity,
                   Count &position) {
  const Count bytes = pack_external_size(representation, data.buffer.count, data.type);
  auto *place = advance(static_cast<unsigned char *>(to), "outbuf", capacity, position, bytes);
  const Buffer packed = located_bytes(place, bytes);
  const Scratch staging(packed.layout->on_device ? bytes : 0);
  const DeviceFailures failures;
  external32::pack(data, staging.count != 0 ? static_cast<unsigned char *>(staging.base) : place);
  copy_and_check(packed, staging);
  failures.raise(data.buffer);
}

void unpack_external(std::string_view representation, const void *from, Count capacity,
                     Count &position, const Data &data) {
  const Count bytes = pack_external_size(representation, data.buffer.count, data.type);
  auto *place =
      advance(static_cast<const unsigned char *>(from), "inbuf", capacity, position, bytes);
  const Buffer packed = located_bytes(place, bytes);
  const Scratch staging(packed.layout->on_device ? bytes : 0);
  copy_and_check(staging, packed);
  const DeviceFailures failures;
  external32::unpack(data, staging.count != 0 ? static_cast<unsigned char *>(staging.base) : place);
  failures.raise(data.buffer);
}

} // namespace weft::mpi
