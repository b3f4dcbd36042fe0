#include "mpi/tools/arguments.hpp"

#include "mpi/environment/info.hpp"

namespace weft::mpi::tools {

void refuse(int code) { throw Refusal(code); }

void set_text_output(char *to, int *length, std::string_view text) {
  if (length == nullptr) return;
  if (to != nullptr && *length > 0) {
    text = text.substr(0, *length - 1);
    to[text.copy(to, text.size())] = '\0';
  }
  *length = static_cast<int>(text.size()) + 1;
}

void set_info_output(MPI_Info *to) {
  if (to == nullptr) return;
  const Ref<Info> info = make<Info>();
  info->id(); // As in store_handle.
  info->add_handle();
  *to = static_cast<MPI_Info>(info->handle());
}

void check_info(MPI_Info info) {
  if (info != MPI_INFO_NULL && find<Info>(info) == nullptr) refuse(MPI_T_ERR_INVALID);
}

std::uintptr_t fresh_handle() {
  static std::uintptr_t last = detail::predefined_limit;
  return ++last;
}

} // namespace weft::mpi::tools
