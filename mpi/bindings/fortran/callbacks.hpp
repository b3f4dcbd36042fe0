// Wraps the program's Fortran subroutines for the core to call.
#pragma once

#include "mpi/bindings/fortran/attributes.hpp"
#include "mpi/bindings/fortran/handles.hpp"
#include "mpi/bindings/fortran/predefined_callbacks.hpp"
#include "mpi/bindings/trampolines.hpp"
#include "mpi/datatypes/datatype.hpp"

#include <limits>

namespace weft::mpi::fortran {

// Fortran takes every argument by address.
template <class... Arguments> void call(ProgramFunction subroutine, Arguments *...arguments) {
  bindings::restored<void(Arguments * ...)>(subroutine)(arguments...);
}

template <class... Arguments>
int call_with_ierror(ProgramFunction subroutine, Arguments *...arguments) {
  int ierror = MPI_SUCCESS;
  call(subroutine, arguments..., &ierror);
  return abi::inward_code(ierror);
}

inline int integer_of_owner(Object &owner) {
  return abi::outward_integer(owner.actual_kind(), owner.handle());
}

// `Integer` is int for the keys of MPI_KEYVAL_CREATE.
template <class Integer> AttributeCopy attribute_copy(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, Object &owner, int keyval, void *extra, void *value,
             void *&copy, bool &keep) {
            int handle = integer_of_owner(owner), flag = 0;
            const auto original = static_cast<Integer>(attribute_integer(value));
            Integer state = as_integer(extra), in = original, out = 0;
            const int code = call_with_ierror(stored, &handle, &keyval, &state, &in, &out, &flag);
            keep = flag != 0 && code == MPI_SUCCESS;
            // A value that is merely duplicated stays in the language that stored it.
            copy = !keep || out == original ? value : attribute_to_be_held(out);
            return code;
          },
          subroutine};
}

template <class Integer> AttributeDelete attribute_delete(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, Object &owner, int keyval, void *value, void *extra) {
            int handle = integer_of_owner(owner);
            Integer integer = attribute_integer(value), state = as_integer(extra);
            return call_with_ierror(stored, &handle, &keyval, &integer, &state);
          },
          subroutine};
}

template <Kind kind> ErrorCallback error_callback(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, Object &on, int &code) {
            int handle = integer_of<kind>(on), outer_code = abi::outward_code(code);
            call(stored, &handle, &outer_code);
            if (outer_code != abi::outward_code(code)) code = abi::inward_code(outer_code);
          },
          subroutine};
}

template <class Length> UserFunction user_function(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, const void *in, void *inout, Count count, Datatype &type) {
            int handle = integer_of<Kind::datatype>(type);
            bindings::in_pieces<Length>(in, inout, count, type.extent(),
                                        [&](auto... piece) { call(stored, piece..., &handle); });
          },
          subroutine};
}

// In the three callbacks of a generalized request, `extra` is the address of the program's
// variable.
inline RequestQuery request_query(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, void *extra, MPI_Status &standard) {
            abi::Status status = abi::outward_status(standard);
            const int code = call_with_ierror(stored, extra, &status);
            standard = abi::inward_status(status);
            return code;
          },
          subroutine};
}

inline RequestFree request_free(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, void *extra) { return call_with_ierror(stored, extra); },
          subroutine};
}

inline RequestCancel request_cancel(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, void *extra, bool complete) {
            int logical = complete ? 1 : 0;
            return call_with_ierror(stored, extra, &logical);
          },
          subroutine};
}

inline DatarepExtent datarep_extent(ProgramFunction subroutine) {
  return {[](ProgramFunction stored, Datatype &type, Count &file_extent, void *extra) {
            int handle = integer_of<Kind::datatype>(type);
            MPI_Aint extent = 0, state = as_integer(extra);
            const int code = call_with_ierror(stored, &handle, &extent, &state);
            file_extent = extent;
            return code;
          },
          subroutine};
}

// The core converts a bounded number of items at a time, so the count fits a default integer.
template <class Length> DatarepConversion datarep_conversion(ProgramFunction subroutine) {
  if (is_null_conversion(subroutine)) return {};
  return {[](ProgramFunction stored, void *user_buffer, Datatype &type, Count count,
             void *file_buffer, Count position, void *extra) {
            int handle = integer_of<Kind::datatype>(type);
            auto length = static_cast<Length>(count);
            MPI_Aint state = as_integer(extra);
            return call_with_ierror(stored, user_buffer, &handle, &length, file_buffer, &position,
                                    &state);
          },
          subroutine};
}

} // namespace weft::mpi::fortran
