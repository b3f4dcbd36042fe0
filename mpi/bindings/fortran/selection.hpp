// Lets a call work on an array section in place, through a datatype that selects its elements.
#pragma once

#include "mpi/bindings/fortran/array.hpp"
#include "mpi/bindings/fortran/symbols.hpp"

namespace weft::mpi::fortran {

class SelectingType {
public:
  SelectingType(const SelectingType &) = delete;
  SelectingType &operator=(const SelectingType &) = delete;

  int datatype; // As a Fortran handle.

protected:
  explicit SelectingType(int given) : datatype(given) {}
  ~SelectingType();

  // Replaces `datatype` with one that describes where `count` items of it lie in the section.
  // Returns false if there are no data or the arguments are bad, which the call itself then
  // reports.
  bool select(const Array &array, Count count, const char *name);

private:
  Object *made_ = nullptr;
};

// The count and datatype to pass with the address of the array's first element.
template <class Number> class Selection : public SelectingType {
public:
  WEFT_SHARED Selection(const Array *array, Number given_count, int given_type, const char *name)
      : SelectingType(given_type),
        count(!array->is_contiguous() && select(*array, given_count, name) ? 1 : given_count) {}

  Number count;
};

} // namespace weft::mpi::fortran
