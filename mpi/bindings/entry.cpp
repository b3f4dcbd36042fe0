#include "mpi/bindings/entry.hpp"

#include "framework/base/report/reserve.hpp"
#include "mpi/environment/errhandler.hpp"
#include "mpi/fault_tolerance/errors.hpp"

#include <weft/coll.hpp>

#include <new>

namespace weft::mpi::bindings {

int raise_current(const char *call, Kind kind, const void *handle) {
  const progress::Locked locked(call);
  Ref<Object> given = find(kind, handle);
  if (!given && kind == Kind::file) given = no_file();
  try {
    throw;
  } catch (Error &error) {
    // The exception is destroyed after the lock is released, so it must not keep the reference.
    const Ref<Object> named = error.take_target();
    return raise_error(named ? named.get() : given.get(), error.code(), call, error.what(),
                       error.code_in_status);
  } catch (const Poisoned &poisoned) {
    return raise_error(given.get(), error_of_poison(poisoned.fate).code(), call, poisoned.what());
  } catch (const std::bad_alloc &) {
    report::release_reserve();
    return raise_error(given.get(), MPI_ERR_NO_MEM, call, "out of memory");
  } catch (const std::exception &error) {
    return raise_error(given.get(), MPI_ERR_OTHER, call, error.what());
  }
}

void store_string(char *to, std::size_t room, int *length, std::string_view text) {
  const std::size_t size = text.copy(to, room - 1);
  to[size] = '\0';
  if (length != nullptr) *length = static_cast<int>(size);
}

} // namespace weft::mpi::bindings
