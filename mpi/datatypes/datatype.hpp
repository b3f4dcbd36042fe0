// A datatype: where its data lie, what they are, and how the program made it.
#pragma once

#include "framework/memory/layout.hpp"
#include "mpi/datatypes/signature_hash.hpp"
#include "mpi/object.hpp"

#include <array>
#include <memory>
#include <span>

#pragma GCC visibility push(default)
namespace weft::mpi {

class Datatype;
struct BasicType;
struct Labels;
struct Recipe;

// The lower bound and extent are those that the standard defines.
struct TypeMap {
  layout::Layout layout = layout::run(0);
  Count lower = 0;
  Count alignment = 1;
  bool resized = false; // The bounds come from markers, which outrank data.
};

// A run of one type in a type signature. Its count and its type's size are never zero.
struct Member {
  const Datatype *type;
  Count count;
};

// A datatype. Only its committed flag, name and attributes change after it is made. A derived type
// keeps alive the types that it was made from, and its layout and members point into them.
//
// Types may be nested millions deep, and share their parts. So nothing recurses over members or
// recipes: what is often asked is computed when a type is made, and the rest by `bottom_up`.
class Datatype : public Object {
public:
  static constexpr Kind kind = Kind::datatype;

  const weft_layout &layout() const { return map_.layout; }
  weft_buffer buffer(const void *base, Count count) const {
    return {const_cast<void *>(base), count, &map_.layout};
  }
  // The layout of a buffer in a device's memory.
  const weft_layout &device_layout() const;
  const TypeMap &map() const { return map_; }
  Count size() const { return map_.layout.size; }
  Count extent() const { return map_.layout.extent; }

  bool committed() const { return committed_; }
  void commit() { committed_ = true; }

  // The predefined type that this is, or stands for as a duplicate does. Otherwise null.
  const BasicType *basic() const { return basic_; }
  // The signature, one level down. A single scalar has no members.
  std::span<const Member> members() const { return members_; }
  Count scalar_count() const { return scalar_count_; }
  // The one predefined type that this type is made of. Null if there are several, or none.
  const BasicType *element() const { return element_; }
  // The hash of the signature of the first `size` bytes of a row of elements.
  SignatureHash signature(Count size) const;
  // From 1 to 31, and the same for types whose scalars are represented in the same ways, such as
  // MPI_INT and MPI_INTEGER. Zero if the type has raw bytes, which may stand for anything.
  std::uint32_t representation() const { return representation_; }
  // For messages. The text is static.
  const char *short_name() const { return short_name_; }
  // The size of one element in external32, which is never more than the native size.
  Count external_size() const { return external_size_; }
  // The constructor's arguments. Null for a named type.
  virtual const Recipe *recipe() const { return nullptr; }

  // The type's name and attributes.
  Labels &labels();

protected:
  Datatype();
  ~Datatype() override;

  void define(const TypeMap &map, std::span<const Member> members, const BasicType *basic);

private:
  bool committed_ = false;
  TypeMap map_;
  const BasicType *basic_ = nullptr;
  std::span<const Member> members_;
  Count scalar_count_ = 0;
  const BasicType *element_ = nullptr;
  Count external_size_ = 0;
  SignatureHash signature_;
  std::uint32_t scalar_forms_ = 0; // A bit for each representation among its scalars.
  std::uint32_t representation_ = 0;
  const char *short_name_ = "a derived datatype";
  std::unique_ptr<Labels> labels_;
  mutable std::unique_ptr<layout::Layout> device_layout_;
};

namespace detail {
extern std::array<std::uint8_t, predefined_limit> plain_sizes; // By handle.
} // namespace detail

// A type is plain if it is predefined and has no gaps, as most that programs pass are. Returns the
// size of one, and zero for any other handle.
inline std::uint8_t plain_size(const void *handle) {
  const auto value = reinterpret_cast<std::uintptr_t>(handle);
  return __builtin_expect(value < detail::predefined_limit, true) ? detail::plain_sizes[value] : 0;
}

} // namespace weft::mpi
#pragma GCC visibility pop
