#include "libfabric.hpp"

#include <weft/adapters.h>
#include <weft/params.hpp>

#include <dlfcn.h>
#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

namespace weft::btl_ofi {
namespace {

const Param<std::string> wanted_domain{"domain", "",
                                       "The libfabric domain to use, which is an adapter or an "
                                       "interface as fi_info lists it. Empty for "
                                       "the nearest adapter, or else the provider's first."};

// The oldest interface that has all that is used here.
constexpr std::uint32_t interface_version = FI_VERSION(1, 9);

void *symbol(const char *name) {
  static void *const library = [] {
    // The libraries for Omni-Path would otherwise take over the program's signals as they load.
    for (const char *variable : {"IPATH_NO_BACKTRACE", "HFI_NO_BACKTRACE"})
      setenv(variable, "1", 0);
    // The cache of registrations may patch munmap(), and Weft registers for one transfer alone.
    setenv("FI_MR_CACHE_MAX_COUNT", "0", 0);
    setenv("FI_MR_CACHE_MONITOR", "disabled", 0);
    void *handle = dlopen("libfabric.so.1", RTLD_NOW);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    return handle;
  }();
  void *found = dlsym(library, name);
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

#define IN_LIBFABRIC(function) reinterpret_cast<decltype(&(function))>(symbol(#function))

// What to ask of a provider. The mode bits list the requirements that this transport can meet, and
// a provider leaves set those that it has.
Info hints() {
  Info wanted(IN_LIBFABRIC(fi_dupinfo)(nullptr));
  if (!wanted) throw std::bad_alloc();
  wanted->caps = FI_MSG | FI_TAGGED;
  wanted->mode = FI_CONTEXT | FI_CONTEXT2;
  wanted->ep_attr->type = FI_EP_RDM;
  wanted->tx_attr->msg_order = wanted->rx_attr->msg_order = FI_ORDER_SAS;
  fi_domain_attr &domain = *wanted->domain_attr;
  domain.threading = FI_THREAD_DOMAIN;
  domain.control_progress = domain.data_progress = FI_PROGRESS_MANUAL;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  return wanted;
}

bool drives_special_adapter(std::string_view provider) {
  constexpr std::array<std::string_view, 4> names{"efa", "cxi", "opx", "psm2"};
  return std::ranges::count(names, provider) != 0;
}

// Where the domain's adapter is in sysfs, or empty.
std::string folder_of(const fi_info &domain) {
  const fi_bus_attr *bus = domain.nic != nullptr ? domain.nic->bus_attr : nullptr;
  if (bus == nullptr || bus->bus_type != FI_BUS_PCI) return "";
  const fi_pci_attr &pci = bus->attr.pci;
  return fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}", pci.domain_id, pci.bus_id,
                     pci.device_id, pci.function_id);
}

// Chooses among the adapters of `first`'s provider. That lists each domain several times, the best
// way to use it first, so only an adapter's first entry counts.
const fi_info *nearest_adapter(const fi_info &first) {
  std::vector<const fi_info *> adapters;
  std::vector<std::string> folders;
  for (const fi_info *each = &first; each != nullptr; each = each->next) {
    const std::string folder = folder_of(*each);
    if (std::string_view(each->fabric_attr->prov_name) != first.fabric_attr->prov_name ||
        folder.empty() || std::ranges::count(folders, folder) != 0)
      continue;
    adapters.push_back(each);
    folders.push_back(folder);
  }
  const std::vector<std::uint32_t> places = order_adapters(folders);
  return places.empty() ? &first : adapters[std::ranges::min_element(places) - places.begin()];
}

} // namespace

void FreeInfo::operator()(fi_info *info) const { IN_LIBFABRIC(fi_freeinfo)(info); }

// The drivers' folders list their devices by PCI address.
bool host_needs_libfabric() {
  glob_t found{};
  const int result =
      glob("/sys/bus/pci/drivers/{efa,cxi_core,cxi_ss1,hfi1}/*:*", GLOB_BRACE, nullptr, &found);
  globfree(&found);
  return result == 0;
}

Info choose_provider(bool any_will_do, bool is_for_this_rank) {
  fi_info *first = nullptr;
  IN_LIBFABRIC(fi_getinfo)(interface_version, nullptr, nullptr, 0, hints().get(), &first);
  const Info all(first);
  for (const fi_info *each = first; each != nullptr; each = each->next) {
    const bool has_adapters = drives_special_adapter(each->fabric_attr->prov_name);
    const bool any_domain = (*wanted_domain).empty();
    if ((any_will_do || has_adapters) && (any_domain || *wanted_domain == each->domain_attr->name))
      return Info(IN_LIBFABRIC(fi_dupinfo)(
          is_for_this_rank && has_adapters && any_domain ? nearest_adapter(*each) : each));
  }
  const char *filter = std::getenv("FI_PROVIDER");
  throw std::runtime_error(fmt::format(
      "libfabric has no provider of reliable messages{}{}{}; see what fi_info -t FI_EP_RDM lists",
      any_will_do ? "" : " for this host's adapter",
      filter != nullptr ? fmt::format(" with FI_PROVIDER={}", filter) : "",
      (*wanted_domain).empty() ? "" : fmt::format(" in btl_ofi_domain {}", *wanted_domain)));
}

Owned<fid_fabric> open_fabric(fi_info &provider) {
  fid_fabric *fabric = nullptr;
  check(IN_LIBFABRIC(fi_fabric)(provider.fabric_attr, &fabric, nullptr), "fi_fabric");
  return Owned<fid_fabric>(fabric);
}

std::string version_in_words() {
  const std::uint32_t version = IN_LIBFABRIC(fi_version)();
  return fmt::format("{}.{}", FI_MAJOR(version), FI_MINOR(version));
}

std::string error_in_words(ssize_t result) {
  return IN_LIBFABRIC(fi_strerror)(static_cast<int>(-result));
}

void check(ssize_t result, const char *call) {
  if (result < 0)
    throw std::runtime_error(fmt::format("{} has failed: {}", call, error_in_words(result)));
}

} // namespace weft::btl_ofi
