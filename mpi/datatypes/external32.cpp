#include "mpi/datatypes/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

using Staging = std::array<unsigned char, 4096>;

// Visits a stretch in batches that fit the staging area, each with its position and its count.
template <class Visit> void for_each_batch(Count position, Stretch stretch, Visit visit) {
  const Count batch = Count{sizeof(Staging)} / stretch.scalar.size;
  for (Count done = 0; done < stretch.count; done += batch)
    visit(position + done * stretch.scalar.size, std::min(batch, stretch.count - done));
}

// Visits each stretch, with its position in the native stream and in the external one.
template <class Visit> void for_each_stretch(const Data &data, Visit visit) {
  Count native = 0, external = 0;
  for (Signature rest(data.type, data.buffer.count); !rest.empty();) {
    const Stretch stretch = rest.front();
    visit(stretch, native, external);
    native += stretch.count * stretch.scalar.size;
    external += stretch.count * stretch.scalar.external_size;
    rest.skip(stretch.count);
  }
}

} // namespace

void pack(const weft_buffer &from, Count position, Stretch stretch, unsigned char *to) {
  Staging staging;
  for_each_batch(position, stretch, [&](Count start, Count count) {
    weft_pack(&from, start, staging.data(), count * stretch.scalar.size);
    Encoding(stretch.scalar).encode(staging.data(), count, to);
  });
}

void unpack(const weft_buffer &to, Count position, Stretch stretch, const unsigned char *from) {
  Staging staging;
  for_each_batch(position, stretch, [&](Count start, Count count) {
    Encoding(stretch.scalar).decode(staging.data(), count, from);
    weft_unpack(&to, start, staging.data(), count * stretch.scalar.size);
  });
}

void pack(const Data &from, unsigned char *to) {
  for_each_stretch(from, [&](Stretch stretch, Count native, Count external) {
    pack(from.buffer, native, stretch, to + external);
  });
}

void unpack(const Data &to, const unsigned char *from) {
  for_each_stretch(to, [&](Stretch stretch, Count native, Count external) {
    unpack(to.buffer, native, stretch, from + external);
  });
}

} // namespace weft::mpi::external32
