#include "mpi/environment/memory_kinds.hpp"

#include "framework/base/params/params.hpp"
#include "framework/base/params/text.hpp"
#include "framework/memory/device/accelerators.hpp"
#include "framework/progress/lock.hpp"
#include "mpi/sessions/api.hpp"

#include <weft/params.hpp>
#include <weft/report.h>

#include <algorithm>

namespace weft::mpi {
namespace {

constexpr const char *assertion_key = "mpi_assert_memory_alloc_kinds";

const Param<List> kinds_at_start{
    "mpi_memory_alloc_kinds", "",
    "Kinds of memory, such as cuda:device, that the program asks for as it starts. That only "
    "changes the info key of this name: Weft takes all the kinds that it can anyway."};

bool are_among(const params::Texts &restrictors, std::string_view known) {
  return std::ranges::all_of(restrictors, [all = params::split(known)](const std::string &each) {
    return params::contains(all, each);
  });
}

// A kind is a name, with any restrictors after colons.
bool is_supported(const std::string &kind) {
  params::Texts restrictors = params::split(kind, ":");
  if (restrictors.empty()) return false;
  const std::string name = restrictors.front();
  restrictors.erase(restrictors.begin());
  if (name == "system") return restrictors.empty();
  if (name == "mpi") return are_among(restrictors, "alloc_mem,win_allocate,win_allocate_shared");
  return std::ranges::any_of(device::usable_accelerators(), [&](const device::Accelerator &each) {
    return each.name == name &&
           are_among(restrictors, each.restrictors != nullptr ? each.restrictors : "");
  });
}

} // namespace

std::string requested_memory_kinds(const Info *session_info) {
  if (const auto value = hint(session_info, memory_kinds_key)) return std::string(*value);
  return params::join(*kinds_at_start, ",");
}

std::string supported_memory_kinds(std::string_view requested) {
  params::Texts kinds{"mpi", "system"};
  const auto add = [&kinds](const std::string &kind) {
    if (!params::contains(kinds, kind)) kinds.push_back(kind);
  };
  for (const std::string &kind : params::split(requested))
    if (is_supported(kind)) add(kind);
  for (const device::Accelerator &accelerator : device::accelerators_in_use())
    add(accelerator.name);
  return params::join(kinds, ",");
}

void MemoryAssertion::update(const Info *info) {
  if (const auto value = hint(info, assertion_key))
    kinds_ = std::ranges::all_of(params::split(*value), is_supported) ? *value : "";
}

void MemoryAssertion::describe(Info &info, const Group &group) const {
  const auto *session = static_cast<const Session *>(group.session());
  info.set(memory_kinds_key,
           supported_memory_kinds(session != nullptr ? session->requested_memory_kinds
                                                     : requested_memory_kinds()));
  if (!kinds_.empty()) info.set(assertion_key, kinds_);
}

bool has_accelerator(std::string_view name) try {
  const progress::Locked locked("MPIX_Query_cuda_support");
  params::load();
  return std::ranges::count(device::usable_accelerators(), name, &device::Accelerator::name) != 0;
} catch (const std::exception &error) {
  weft_warn("%s", error.what());
  return false;
}

} // namespace weft::mpi
