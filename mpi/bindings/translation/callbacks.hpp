// Wraps the program's callbacks, as this ABI declares them, for the core to call.
#pragma once

#include "mpi/bindings/trampolines.hpp"
#include "mpi/bindings/translation/translation.hpp"
#include "mpi/datatypes/datatype.hpp"

#include <algorithm>
#include <limits>

namespace weft::mpi::abi {

using bindings::erased;
using bindings::restored;

template <Kind kind> using CopyFunction = int(Handle<kind>, int, void *, void *, void *, int *);
template <Kind kind> using DeleteFunction = int(Handle<kind>, int, void *, void *);
template <Kind kind> using ErrorFunction = void(Handle<kind> *, int *, ...);
template <class Length> using ReduceFunction = void(void *, void *, Length *, Datatype *);
template <class Length>
using ConversionFunction = int(void *, Datatype, Length, void *, MPI_Offset, void *);
using ExtentFunction = int(Datatype, MPI_Aint *, void *);
using QueryFunction = int(void *, Status *);

template <Kind kind> Handle<kind> handle_of(Object &object) {
  return AsHandle<kind>::outward(object.handle());
}

template <Kind kind> AttributeCopy attribute_copy(CopyFunction<kind> *function) {
  return {[](ProgramFunction stored, Object &owner, int keyval, void *extra, void *value,
             void *&copy, bool &keep) {
            keep = stored == erased(MPI_DUP_FN);
            if (keep) copy = value;
            if (keep || stored == nullptr) return MPI_SUCCESS;
            int flag = 0;
            const int code = restored<CopyFunction<kind>>(stored)(handle_of<kind>(owner), keyval,
                                                                  extra, value, &copy, &flag);
            keep = flag != 0;
            return inward_code(code);
          },
          erased(function)};
}

template <Kind kind> AttributeDelete attribute_delete(DeleteFunction<kind> *function) {
  return {[](ProgramFunction stored, Object &owner, int keyval, void *value, void *extra) {
            if (stored == nullptr) return MPI_SUCCESS;
            return inward_code(restored<DeleteFunction<kind>>(stored)(handle_of<kind>(owner),
                                                                      keyval, value, extra));
          },
          erased(function)};
}

template <Kind kind> ErrorCallback error_callback(ErrorFunction<kind> *function) {
  return {[](ProgramFunction stored, Object &on, int &code) {
            Handle<kind> handle = handle_of<kind>(on);
            int outer_code = outward_code(code);
            // Handlers that were written for Open MPI expect a text and a null pointer to follow.
            restored<ErrorFunction<kind>>(stored)(&handle, &outer_code, "", nullptr);
            if (outer_code != outward_code(code)) code = inward_code(outer_code);
          },
          erased(function)};
}

template <class Length> UserFunction user_function(ReduceFunction<Length> *function) {
  return {
      [](ProgramFunction stored, const void *in, void *inout, Count count, mpi::Datatype &type) {
        Datatype handle = handle_of<Kind::datatype>(type);
        bindings::in_pieces<Length>(in, inout, count, type.layout().extent, [&](auto... piece) {
          restored<ReduceFunction<Length>>(stored)(piece..., &handle);
        });
      },
      erased(function)};
}

inline RequestQuery request_query(QueryFunction *function) {
  return {[](ProgramFunction stored, void *extra, MPI_Status &standard) {
            if (stored == nullptr) return MPI_SUCCESS;
            Status status = outward_status(standard);
            const int code = restored<QueryFunction>(stored)(extra, &status);
            standard = inward_status(status);
            return inward_code(code);
          },
          erased(function)};
}

inline RequestFree request_free(MPI_Grequest_free_function *function) {
  return {[](ProgramFunction stored, void *extra) {
            if (stored == nullptr) return MPI_SUCCESS;
            return inward_code(restored<MPI_Grequest_free_function>(stored)(extra));
          },
          erased(function)};
}

inline RequestCancel request_cancel(MPI_Grequest_cancel_function *function) {
  return {[](ProgramFunction stored, void *extra, bool complete) {
            if (stored == nullptr) return MPI_SUCCESS;
            return inward_code(restored<MPI_Grequest_cancel_function>(stored)(extra, complete));
          },
          erased(function)};
}

inline DatarepExtent datarep_extent(ExtentFunction *function) {
  return {[](ProgramFunction stored, mpi::Datatype &type, Count &file_extent, void *extra) {
            MPI_Aint extent = 0;
            const int code =
                restored<ExtentFunction>(stored)(handle_of<Kind::datatype>(type), &extent, extra);
            file_extent = extent;
            return inward_code(code);
          },
          erased(function)};
}

// The core converts a bounded number of items at a time, so the count fits an int.
template <class Length> DatarepConversion datarep_conversion(ConversionFunction<Length> *function) {
  if (function == nullptr) return {};
  return {[](ProgramFunction stored, void *user_buffer, mpi::Datatype &type, Count count,
             void *file_buffer, Count position, void *extra) {
            return inward_code(restored<ConversionFunction<Length>>(stored)(
                user_buffer, handle_of<Kind::datatype>(type), static_cast<Length>(count),
                file_buffer, position, extra));
          },
          erased(function)};
}

// A tool's callbacks differ between ABIs only in the numbers for their levels of safety.
template <class Wrapped, class... Arguments> Wrapped tool_callback(void (*function)(Arguments...)) {
  return {[](ProgramFunction stored, Arguments... arguments) {
            const auto translated = []<class T>(T value) {
              if constexpr (std::is_same_v<T, MPI_T_cb_safety>)
                return static_cast<T>(outward(family::safety, value));
              else
                return value;
            };
            restored<void(Arguments...)>(stored)(translated(arguments)...);
          },
          erased(function)};
}

} // namespace weft::mpi::abi
