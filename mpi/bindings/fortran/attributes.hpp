// Attributes between the languages. Fortran reads as an integer what C has stored as a pointer.
#pragma once

#include "mpi/bindings/fortran/dialect.hpp"
#include "mpi/bindings/translation/translation.hpp"
#include "mpi/environment/attributes.hpp"

namespace weft::mpi::fortran {

inline void *as_pointer(MPI_Aint integer) { return reinterpret_cast<void *>(integer); }

inline MPI_Aint as_integer(const void *pointer) { return reinterpret_cast<MPI_Aint>(pointer); }

inline MPI_Aint attribute_integer(const void *value) {
  const std::shared_ptr<Count> held = integer_held_by(value);
  return held ? *held : as_integer(value);
}

inline bool is_predefined_key(int key) {
  const int standard = abi::inward(abi::family::keyval, key);
  return (standard >= MPI_TAG_UB && standard <= MPI_UNIVERSE_SIZE) || standard == MPIX_FT ||
         (standard >= MPI_WIN_BASE && standard <= MPI_WIN_MODEL);
}

inline int c_key(int number) {
  const int shifted = number - dialect.predefined_key_shift;
  return is_predefined_key(shifted) ? shifted : number;
}

template <class Integer> class FoundAttribute {
public:
  FoundAttribute(Integer *integer, int keyval) : integer_(integer), key_(c_key(keyval)) {}
  ~FoundAttribute() {
    if (value_ != this) *integer_ = static_cast<Integer>(found());
  }

  operator void *() { return static_cast<void *>(&value_); }

private:
  // For a predefined attribute, C gets the address of the value. MPI_WIN_BASE is the exception.
  MPI_Aint found() const {
    if (key_ == abi::win_base) return as_integer(value_);
    if (key_ == abi::win_size) return *static_cast<const MPI_Aint *>(value_);
    return is_predefined_key(key_) ? *static_cast<const int *>(value_) : attribute_integer(value_);
  }

  Integer *integer_;
  int key_;
  void *value_ = this; // Until the call finds one.
};

} // namespace weft::mpi::fortran
