// libfabric, which is opened only when it is needed, since loading all its providers takes long.
// Most of its calls go through the objects that these few return. Failures throw
// std::runtime_error.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <string>

namespace weft::btl_ofi {

struct FreeInfo {
  void operator()(fi_info *info) const;
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

struct Close {
  template <class Object> void operator()(Object *object) const { fi_close(&object->fid); }
};
template <class Object> using Owned = std::unique_ptr<Object, Close>;

// Whether the kernel has an adapter of EFA, Slingshot or Omni-Path, which verbs serve badly or not
// at all.
bool host_needs_libfabric();

// The best provider that FI_PROVIDER and btl_ofi_domain leave. Unless `any_will_do`, it must be one
// for such an adapter. With `is_for_this_rank` it takes the nearest adapter, else the first.
Info choose_provider(bool any_will_do, bool is_for_this_rank);
std::string version_in_words();
Owned<fid_fabric> open_fabric(fi_info &provider);

// Takes what a call has returned, which is a negative error number.
std::string error_in_words(ssize_t result);
void check(ssize_t result, const char *call);

} // namespace weft::btl_ofi
