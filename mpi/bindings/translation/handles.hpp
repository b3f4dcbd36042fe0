// Translates handles between an ABI and the standard one. A handle of an object that the program
// made is its address, or its id where handles are integers. Predefined ones are looked up.
#pragma once

#include "mpi/ids.hpp"
#include "values.hpp"

#include <bit>

namespace weft::mpi::abi {

// A hash table from a member of each predefined handle to its standard value. It never follows an
// address, since an argument that the call ignores may hold anything.
template <Kind kind, auto member> class Directory {
public:
  using Key = std::remove_cvref_t<decltype(Predefined{}.*member)>;

  constexpr Directory() {
    for (const Predefined &handle : predefined<kind>)
      slots_[place(handle.*member)] = {handle.*member, handle.standard};
  }

  // Returns 0 if no predefined handle has that key.
  int operator[](Key key) const { return slots_[place(key)].standard; }

private:
  static constexpr int bits = std::bit_width(2 * predefined<kind>.size());

  static constexpr std::uint32_t number(int key) { return key; }
  static std::uint32_t number(const void *key) { return reinterpret_cast<std::uintptr_t>(key); }

  constexpr std::size_t place(Key key) const {
    constexpr std::uint32_t golden_ratio = 0x9e3779b1;
    std::size_t index = number(key) * golden_ratio >> (32 - bits);
    while (slots_[index].key != key && slots_[index].standard != 0)
      [[unlikely]] index = (index + 1) % slots_.size();
    return index;
  }

  struct Slot {
    Key key;
    int standard;
  };
  std::array<Slot, 1 << bits> slots_{};
};

template <Kind kind, auto member> inline const Directory<kind, member> directory;

// The standard handle of the predefined one whose `member` is `key`, or null.
template <Kind kind, auto member, class Key> inline void *find_predefined(Key key) {
  const auto as_handle = [](std::intptr_t value) { return reinterpret_cast<void *>(value); };
  if constexpr (predefined<kind>.size() > 4) {
    return as_handle(directory<kind, member>[key]);
  } else {
#pragma GCC unroll 4
    for (const Predefined &handle : predefined<kind>)
      if (handle.*member == key) return as_handle(handle.standard);
    return nullptr;
  }
}

// These two also serve Fortran. An invalid handle becomes one that every call refuses.
[[gnu::visibility("default")]] void *inward_integer(Kind kind, int integer);
[[gnu::visibility("default")]] int outward_integer(Kind kind, const void *standard);
// The address by which this ABI knows a predefined handle.
[[gnu::visibility("default")]] void *outward_address(Kind kind, const void *standard);

template <Kind kind> inline void *inward_integer(int integer) {
  if (void *handle = find_predefined<kind, &Predefined::integer>(integer)) return handle;
  if constexpr (!is_for_any_thread(kind)) return object_ids.find(integer);
  return integer < int{detail::predefined_limit} ? nullptr : Object::with_id(integer);
}

template <Kind kind> struct AsHandle {
  using Outer = Handle<kind>;
  using Inner = StandardHandle<kind>;
  static constexpr Inner untouched = nullptr;

  static Inner inward(Outer handle) {
    if constexpr (is_standard) {
      return handle;
    } else if constexpr (std::is_pointer_v<Outer>) {
      void *known = find_predefined<kind, &Predefined::address>(handle);
      return static_cast<Inner>(known != nullptr ? known : handle);
    } else {
      return static_cast<Inner>(inward_integer<kind>(handle));
    }
  }

  static Outer outward(void *handle) {
    if constexpr (is_standard)
      return static_cast<Outer>(handle);
    else if constexpr (!std::is_pointer_v<Outer>)
      return outward_integer(kind, handle);
    else if (reinterpret_cast<std::uintptr_t>(handle) < detail::predefined_limit)
      return outward_address(kind, handle);
    else
      return handle;
  }

  // The generator lists the null handle last.
  static Outer null() {
    constexpr Predefined handle = predefined<kind>.back();
    if constexpr (is_standard)
      return static_cast<Outer>(null_handle(kind));
    else if constexpr (std::is_pointer_v<Outer>)
      return static_cast<Outer>(const_cast<void *>(handle.address));
    else
      return handle.integer;
  }
};

template <Kind kind> int to_integer(Handle<kind> handle) {
  if constexpr (std::is_pointer_v<Handle<kind>>)
    return outward_integer(kind, AsHandle<kind>::inward(handle));
  else
    return handle;
}

template <Kind kind> Handle<kind> from_integer(int integer) {
  if constexpr (std::is_pointer_v<Handle<kind>>)
    return AsHandle<kind>::outward(inward_integer<kind>(integer));
  else
    return integer;
}

} // namespace weft::mpi::abi
