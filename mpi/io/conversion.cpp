#include "mpi/io/conversion.hpp"

#include "mpi/datatypes/external32.hpp"

#include <weft/buffers.hpp>

#include <climits>

namespace weft::mpi {
namespace {

// Takes as many scalars as fit in `limit` bytes of the file, and returns how many bytes they are.
// `visit` gets each stretch of one type, and where it begins among those bytes.
template <class Visit>
Count take(Signature &signature, Representation &representation, Count limit, Visit visit) {
  Count size = 0;
  while (!signature.empty()) {
    const Stretch next = signature.front();
    const Count each = representation.size_of(next.scalar);
    const Count count = std::min(next.count, (limit - size) / each);
    if (count == 0) break;
    visit(Stretch{next.scalar, count}, size);
    signature.skip(count);
    size += count * each;
  }
  return size;
}

} // namespace

weft_buffer Conversion::room_for_part() {
  Signature ahead = unconverted_;
  const Count first = ahead.empty() ? 0 : representation_.size_of(ahead.front().scalar);
  const Count size = take(ahead, representation_, std::max(part_limit_, first), [](auto...) {});
  if (size > std::ssize(part_)) part_.resize(size);
  return bytes(part_.data(), size);
}

weft_buffer Conversion::encode_part() {
  const weft_buffer part = room_for_part();
  convert(part.count, true);
  return part;
}

void Conversion::decode_part(Count size) { convert(size, false); }

void Conversion::convert(Count size, bool writes) {
  const bool external = representation_.form() == Representation::Form::external32;
  unsigned char *next = part_.data();
  external32::Encoder encoder(data_.buffer, native_bytes_);
  external32::Decoder decoder(data_.buffer, native_bytes_);
  const auto visit = [&](Stretch stretch, Count start) {
    if (external && writes) encoder.encode(stretch, next + start);
    if (external && !writes) decoder.decode(stretch, next + start);
    native_bytes_ += stretch.count * stretch.scalar.size;
    scalars_ += stretch.count;
  };
  for (;;) {
    const Count first_scalar = scalars_;
    // The program's function may count its scalars in an int.
    const Count taken = take(unconverted_, representation_, std::min<Count>(size, INT_MAX), visit);
    if (taken == 0) return decoder.flush();
    if (!external) call_program(writes, first_scalar, next);
    next += taken;
    size -= taken;
  }
}

void Conversion::call_program(bool writes, Count first_scalar, unsigned char *in_file) {
  const Representation::Functions &functions = representation_.functions();
  const DatarepConversion &function = writes ? functions.write : functions.read;
  if (data_.buffer.layout->on_device && !mirror_) {
    const std::span all(&data_.buffer, 1);
    mirror_.emplace(all, all.first(writes ? 0 : 1), HostMirror::Form::same_layout).fetch_inputs();
    mirror_->raise_failure(nullptr);
  }
  void *base = mirror_ ? mirror_->mirrored(data_.buffer).base : data_.buffer.base;
  if (const int code = function(base, data_.type, scalars_ - first_scalar, in_file, first_scalar,
                                functions.extra_state))
    fail(MPI_ERR_CONVERSION, "the {} function of datarep \"{}\" returned {}",
         writes ? "write" : "read", representation_.name(), code);
}

} // namespace weft::mpi
