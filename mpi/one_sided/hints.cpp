#include "mpi/one_sided/hints.hpp"

#include "mpi/environment/api.hpp"

#include <weft/params.hpp>

#include <array>

namespace weft::mpi {
namespace {

bool is_boolean(std::string_view value) { return value == "true" || value == "false"; }

bool is_ordering(std::string_view value) {
  const auto is_one = [](const std::string &word) {
    return word == "rar" || word == "raw" || word == "war" || word == "waw";
  };
  return value == "none" || (!value.empty() && std::ranges::all_of(split_list(value), is_one));
}

bool is_mix_of_operations(std::string_view value) {
  return value == "same_op" || value == "same_op_no_op";
}

bool is_number(std::string_view value) {
  return !value.empty() && value.find_first_not_of("0123456789") == std::string_view::npos;
}

struct Promise {
  const char *key, *initial;
  bool (*is_valid)(std::string_view value);
};

constexpr std::array known_promises{
    Promise{"no_locks", "false", is_boolean},
    Promise{"accumulate_ordering", "rar,raw,war,waw", is_ordering},
    Promise{"accumulate_ops", "same_op_no_op", is_mix_of_operations},
    Promise{"mpi_accumulate_granularity", "0", is_number},
    Promise{"same_size", "false", is_boolean},
    Promise{"same_disp_unit", "false", is_boolean},
};

} // namespace

WinHints::WinHints(const Info *info)
    : alignment(alignment_bytes(info)),
      noncontiguous(info != nullptr && info->get_boolean("alloc_shared_noncontig") == true) {
  for (const Promise &promise : known_promises) promises.push_back({promise.key, promise.initial});
  update(info);
}

void WinHints::update(const Info *info) {
  if (info == nullptr) return;
  for (std::size_t index = 0; index < known_promises.size(); ++index) {
    const Promise &promise = known_promises[index];
    const auto value = info->get(promise.key);
    if (value && promise.is_valid(*value)) promises[index].value = *value;
  }
}

Ref<Info> WinHints::as_info(int flavor) const {
  Ref<Info> info = make<Info>(promises);
  if (flavor == MPI_WIN_FLAVOR_ALLOCATE)
    info->set("mpi_minimum_memory_alignment", std::to_string(alignment));
  if (flavor == MPI_WIN_FLAVOR_SHARED)
    info->set("alloc_shared_noncontig", noncontiguous ? "true" : "false");
  return info;
}

} // namespace weft::mpi
