// Wraps the program's callbacks, as the standard ABI declares them, for the engine to call.
#pragma once

#include "mpi/callbacks.hpp"

namespace weft::mpi::bindings {

template <class Function> ProgramFunction erased(Function *function) {
  return reinterpret_cast<ProgramFunction>(function);
}

template <class Function> Function *restored(ProgramFunction function) {
  return reinterpret_cast<Function *>(function);
}

template <class Handle> using CopyFunction = int(Handle, int, void *, void *, void *, int *);
template <class Handle> using DeleteFunction = int(Handle, int, void *, void *);
template <class Handle> using ErrorFunction = void(Handle *, int *, ...);

template <class Handle> AttributeCopy attribute_copy(CopyFunction<Handle> *function) {
  return {[](ProgramFunction stored, Object &owner, int keyval, void *extra, void *value,
             void *&copy, bool &keep) {
            keep = stored == erased(MPI_DUP_FN);
            if (keep) copy = value;
            if (keep || stored == nullptr) return MPI_SUCCESS;
            int flag = 0;
            const int code = restored<CopyFunction<Handle>>(stored)(
                static_cast<Handle>(owner.handle()), keyval, extra, value, &copy, &flag);
            keep = flag != 0;
            return code;
          },
          erased(function)};
}

template <class Handle> AttributeDelete attribute_delete(DeleteFunction<Handle> *function) {
  return {[](ProgramFunction stored, Object &owner, int keyval, void *value, void *extra) {
            if (stored == nullptr) return MPI_SUCCESS;
            return restored<DeleteFunction<Handle>>(stored)(static_cast<Handle>(owner.handle()),
                                                            keyval, value, extra);
          },
          erased(function)};
}

template <class Handle> ErrorCallback error_callback(ErrorFunction<Handle> *function) {
  return {[](ProgramFunction stored, Object &on, int &code) {
            auto *handle = static_cast<Handle>(on.handle());
            restored<ErrorFunction<Handle>>(stored)(&handle, &code);
          },
          erased(function)};
}

inline RequestQuery request_query(MPI_Grequest_query_function *function) {
  return {[](ProgramFunction stored, void *extra, MPI_Status &status) {
            if (stored == nullptr) return MPI_SUCCESS;
            return restored<MPI_Grequest_query_function>(stored)(extra, &status);
          },
          erased(function)};
}

inline RequestFree request_free(MPI_Grequest_free_function *function) {
  return {[](ProgramFunction stored, void *extra) {
            if (stored == nullptr) return MPI_SUCCESS;
            return restored<MPI_Grequest_free_function>(stored)(extra);
          },
          erased(function)};
}

inline RequestCancel request_cancel(MPI_Grequest_cancel_function *function) {
  return {[](ProgramFunction stored, void *extra, bool complete) {
            if (stored == nullptr) return MPI_SUCCESS;
            return restored<MPI_Grequest_cancel_function>(stored)(extra, complete ? 1 : 0);
          },
          erased(function)};
}

} // namespace weft::mpi::bindings
