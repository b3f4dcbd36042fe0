#include "mpi/datatypes/external32.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace weft::mpi::external32 {
namespace {

using layout::Scalar;

static_assert(std::endian::native == std::endian::little);

// How each number in a scalar is written. A complex scalar holds two.
class Encoding {
public:
  explicit Encoding(const BasicType &type)
      : numbers_(type.family == complex_number ? 2 : 1), native_size_(type.size / numbers_),
        external_size_(type.external_size / numbers_), signed_(type.scalar == Scalar::int64),
        long_double_(type.scalar == Scalar::long_double ||
                     type.scalar == Scalar::complex_long_double) {}

  // An integer that is too wide loses its high bytes, as the standard prescribes.
  void encode(unsigned char *native, Count scalars, unsigned char *&external) const {
    for (Count i = 0; i < scalars * numbers_; ++i, native += native_size_) {
      if (long_double_) convert<long double, layout::Float128>(native);
      external = std::reverse_copy(native, native + external_size_, external);
    }
  }

  void decode(unsigned char *native, Count scalars, const unsigned char *&external) const {
    for (Count i = 0; i < scalars * numbers_; ++i, native += native_size_) {
      const unsigned char extension = signed_ && *external >= 0x80 ? 0xff : 0;
      std::fill(std::reverse_copy(external, external + external_size_, native),
                native + native_size_, extension);
      if (long_double_) convert<layout::Float128, long double>(native);
      external += external_size_;
    }
  }

private:
  template <class From, class To> static void convert(unsigned char *number) {
    From from;
    std::memcpy(&from, number, sizeof from);
    const auto to = static_cast<To>(from);
    std::memcpy(number, &to, sizeof to);
  }

  int numbers_;
  int native_size_;
  int external_size_;
  bool signed_;
  bool long_double_;
};

constexpr Count staging_bytes = sizeof(Staging);

// Visits each stretch, with its position in the external32 data.
template <class Visit> void for_each_stretch(const Data &data, Visit visit) {
  Count position = 0;
  for (Signature rest(data.type, data.buffer.count); !rest.empty();) {
    const Stretch stretch = rest.front();
    visit(stretch, position);
    position += stretch.count * stretch.scalar.external_size;
    rest.skip(stretch.count);
  }
}

} // namespace

void Encoder::encode(Stretch stretch, unsigned char *to) {
  const Count size = stretch.scalar.size;
  for (Count left = stretch.count; left > 0;) {
    if (packed_ - used_ < size) {
      position_ += std::exchange(used_, 0);
      packed_ = std::min(staging_bytes, static_cast<Count>(weft_buffer_size(&from_)) - position_);
      weft_pack(&from_, position_, staging_.data(), packed_);
    }
    const Count count = std::min(left, (packed_ - used_) / size);
    Encoding(stretch.scalar).encode(staging_.data() + used_, count, to);
    used_ += count * size;
    left -= count;
  }
}

void Decoder::decode(Stretch stretch, const unsigned char *from) {
  const Count size = stretch.scalar.size;
  for (Count left = stretch.count; left > 0;) {
    if (staging_bytes - used_ < size) flush();
    const Count count = std::min(left, (staging_bytes - used_) / size);
    Encoding(stretch.scalar).decode(staging_.data() + used_, count, from);
    used_ += count * size;
    left -= count;
  }
}

void Decoder::flush() {
  weft_unpack(&to_, position_, staging_.data(), used_);
  position_ += std::exchange(used_, 0);
}

void pack(const Data &from, unsigned char *to) {
  Encoder encoder(from.buffer, 0);
  for_each_stretch(from,
                   [&](Stretch stretch, Count start) { encoder.encode(stretch, to + start); });
}

void unpack(const Data &to, const unsigned char *from) {
  Decoder decoder(to.buffer, 0);
  for_each_stretch(to,
                   [&](Stretch stretch, Count start) { decoder.decode(stretch, from + start); });
  decoder.flush();
}

} // namespace weft::mpi::external32
