#include "mpi/datatypes/external32.hpp"

#include "mpi/datatypes/named.hpp"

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

// Visits the signature in order, in batches of one scalar type that fit the staging area.
template <class Visit> void for_each_batch(const Datatype &type, Count count, Visit &visit) {
  const std::span<const Member> members = type.members();
  if (type.size() == 0) return;
  if (members.empty()) {
    const Count batch = Count{sizeof(Staging)} / type.size();
    for (; count > 0; count -= batch) visit(*type.basic(), std::min(count, batch));
  } else if (members.size() == 1) {
    for_each_batch(*members.front().type, count * members.front().count, visit);
  } else {
    for (; count > 0; --count)
      for (const Member &member : members) for_each_batch(*member.type, member.count, visit);
  }
}

} // namespace

Count size(const Datatype &type) {
  if (type.size() == 0) return 0;
  if (type.members().empty()) return type.basic()->external_size;
  Count total = 0;
  for (const Member &member : type.members()) total += member.count * size(*member.type);
  return total;
}

void pack(const Data &from, unsigned char *to) {
  Staging staging;
  size_t offset = 0;
  auto visit = [&](const BasicType &type, Count count) {
    weft_pack(&from.buffer, offset, staging.data(), count * type.size);
    Encoding(type).encode(staging.data(), count, to);
    offset += count * type.size;
  };
  for_each_batch(from.type, from.buffer.count, visit);
}

void unpack(const Data &to, const unsigned char *from) {
  Staging staging;
  size_t offset = 0;
  auto visit = [&](const BasicType &type, Count count) {
    Encoding(type).decode(staging.data(), count, from);
    weft_unpack(&to.buffer, offset, staging.data(), count * type.size);
    offset += count * type.size;
  };
  for_each_batch(to.type, to.buffer.count, visit);
}

} // namespace weft::mpi::external32
