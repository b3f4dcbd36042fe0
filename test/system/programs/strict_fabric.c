// A libfabric.so.1 that passes calls on to the real one's tcp provider, but demands what providers
// for hardware do, and aborts at the first breach. STRICT lists any of:
//
//   registers   local registration, with keys from the provider and memory bound to the endpoint
//   scarce      a registration fails unless it is the first
//   no-inject   nothing can be injected
//   full        a third of all sends and receives find their queue full
//   no-wait     there is no descriptor to wait on
//   efa         the provider has that name, until its fabric is opened
//   adapters    each domain is an adapter, on the PCI bus that is its interface's index
#define _GNU_SOURCE
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <assert.h>
#include <dlfcn.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef REAL_LIBRARY // The test names it by its path, since this library has the same name.
#define REAL_LIBRARY "libfabric.so.1"
#endif
#define REAL(function) ((__typeof__(&(function)))dlsym(dlopen(REAL_LIBRARY, RTLD_NOW), #function))

enum { MODES = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT };

static bool is(const char *profile) { return strstr(getenv("STRICT"), profile) != NULL; }

// Each object has its calls replaced by a copy, in which some lead here first.
static struct fi_ops_fabric real_fabric, strict_fabric;
static struct fi_ops_domain real_domain, strict_domain;
static struct fi_ops_msg real_messages, strict_messages;
static struct fi_ops_tagged real_tagged, strict_tagged;
static char *real_name;

// ---- Memory ----

struct region {
  struct fid_mr public;
  const char *start;
  size_t size;
  uint64_t access;
  bool is_bound, is_enabled;
};

static int close_region(struct fid *region) {
  ((struct region *)region)->is_enabled = false; // It stays, so that a later use is noticed.
  return 0;
}

static int bind_region(struct fid *region, struct fid *endpoint, uint64_t flags) {
  ((struct region *)region)->is_bound = endpoint->fclass == FI_CLASS_EP && flags == 0;
  return 0;
}

static int enable_region(struct fid *region, int command, void *argument) {
  assert(command == FI_ENABLE && argument == NULL && ((struct region *)region)->is_bound);
  ((struct region *)region)->is_enabled = true;
  return 0;
}

static int register_region(struct fid *domain, const void *start, size_t size, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **made,
                           void *context) {
  static struct fi_ops calls = {
      .close = close_region, .bind = bind_region, .control = enable_region};
  static int count;
  (void)domain, (void)key, (void)context;
  assert(offset == 0 && flags == 0);
  if (count++ > 0 && is("scarce")) return -FI_ENOMEM;
  struct region *region = malloc(sizeof *region);
  *region = (struct region){
      .public = {.fid.ops = &calls, .mem_desc = region}, start, size, access, false, false};
  *made = &region->public;
  return 0;
}

// ---- Transfers ----

static bool is_full(void) {
  static unsigned seed = 1;
  return is("full") && rand_r(&seed) % 3 == 0;
}

// Returns whether the operation may start. Its context is then the provider's to write in.
static bool admit(const char *start, size_t size, const struct region *region, uint64_t access,
                  void *context) {
  if (is("registers"))
    assert(region != NULL && region->is_enabled && (region->access & access) != 0 &&
           start >= region->start && start + size <= region->start + region->size);
  memset(context, 0xaa, sizeof(struct fi_context2));
  return !is_full();
}

static ssize_t send_message(struct fid_ep *own, const void *bytes, size_t size, void *region,
                            fi_addr_t to, void *context) {
  if (!admit(bytes, size, region, FI_SEND, context)) return -FI_EAGAIN;
  return real_messages.send(own, bytes, size, NULL, to, context);
}

static ssize_t receive_message(struct fid_ep *own, void *bytes, size_t size, void *region,
                               fi_addr_t from, void *context) {
  if (!admit(bytes, size, region, FI_RECV, context)) return -FI_EAGAIN;
  return real_messages.recv(own, bytes, size, NULL, from, context);
}

static ssize_t inject_message(struct fid_ep *own, const void *bytes, size_t size, fi_addr_t to) {
  assert(!is("no-inject"));
  return is_full() ? -FI_EAGAIN : real_messages.inject(own, bytes, size, to);
}

static ssize_t send_tagged(struct fid_ep *own, const void *bytes, size_t size, void *region,
                           fi_addr_t to, uint64_t tag, void *context) {
  assert(tag >> 48 == 0);
  if (!admit(bytes, size, region, FI_SEND, context)) return -FI_EAGAIN;
  return real_tagged.send(own, bytes, size, NULL, to, tag, context);
}

static ssize_t receive_tagged(struct fid_ep *own, void *bytes, size_t size, void *region,
                              fi_addr_t from, uint64_t tag, uint64_t ignored, void *context) {
  if (!admit(bytes, size, region, FI_RECV, context)) return -FI_EAGAIN;
  return real_tagged.recv(own, bytes, size, NULL, from, tag, ignored, context);
}

// ---- Objects ----

static struct fi_info *as_it_was(const struct fi_info *info) {
  struct fi_info *copy = REAL(fi_dupinfo)(info);
  copy->domain_attr->mr_mode &= ~MODES;
  if (is("no-inject")) copy->tx_attr->inject_size = 64;
  return copy;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **made,
                         void *context) {
  const int result = real_domain.endpoint(domain, as_it_was(info), made, context);
  assert(result == 0);
  strict_messages = real_messages = *(*made)->msg;
  strict_messages.send = send_message;
  strict_messages.recv = receive_message;
  strict_messages.inject = inject_message;
  (*made)->msg = &strict_messages;
  strict_tagged = real_tagged = *(*made)->tagged;
  strict_tagged.send = send_tagged;
  strict_tagged.recv = receive_tagged;
  (*made)->tagged = &strict_tagged;
  return 0;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *wanted, struct fid_cq **made,
                      void *context) {
  if (is("no-wait") && wanted->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
  return real_domain.cq_open(domain, wanted, made, context);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **made,
                       void *context) {
  static struct fi_ops_mr memory = {.size = sizeof memory, .reg = register_region};
  const int result = real_fabric.domain(fabric, as_it_was(info), made, context);
  assert(result == 0);
  strict_domain = real_domain = *(*made)->ops;
  strict_domain.endpoint = open_endpoint;
  strict_domain.cq_open = open_queue;
  (*made)->ops = &strict_domain;
  (*made)->mr = &memory;
  return 0;
}

int fi_fabric(struct fi_fabric_attr *wanted, struct fid_fabric **made, void *context) {
  if (is("efa")) wanted->prov_name = strdup(real_name);
  const int result = REAL(fi_fabric)(wanted, made, context);
  assert(result == 0);
  strict_fabric = real_fabric = *(*made)->ops;
  strict_fabric.domain = open_domain;
  (*made)->ops = &strict_fabric;
  return 0;
}

static int keep_open(struct fid *adapter) { return adapter == NULL; }

// The real library copies an adapter with this.
static int share(struct fid *adapter, int command, void *copy) {
  *(struct fid **)copy = adapter;
  return command == FI_DUP ? 0 : -FI_ENOSYS;
}

static struct fid_nic *adapter_of(const char *interface) {
  static struct fi_ops operations = {sizeof operations, .close = keep_open, .control = share};
  static struct fi_bus_attr buses[256];
  static struct fid_nic adapters[256];
  const uint8_t index = if_nametoindex(interface);
  buses[index] = (struct fi_bus_attr){FI_BUS_PCI, .attr.pci.bus_id = index};
  adapters[index] = (struct fid_nic){.fid.ops = &operations, .bus_attr = &buses[index]};
  return &adapters[index];
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **found) {
  if ((hints->mode & FI_CONTEXT2) == 0 || (hints->domain_attr->mr_mode & MODES) != MODES)
    return -FI_ENODATA;
  const int result = REAL(fi_getinfo)(version, node, service, flags, hints, found);
  for (struct fi_info *each = *found; result == 0 && each != NULL; each = each->next) {
    if (is("registers")) each->domain_attr->mr_mode |= MODES;
    if (is("no-inject")) each->tx_attr->inject_size = 0;
    if (is("adapters")) each->nic = adapter_of(each->domain_attr->name);
    if (!is("efa")) continue;
    if (each == *found) real_name = each->fabric_attr->prov_name;
    each->fabric_attr->prov_name = strdup("efa");
  }
  return result;
}

struct fi_info *fi_dupinfo(const struct fi_info *info) {
  return REAL(fi_dupinfo)(info);
}
void fi_freeinfo(struct fi_info *info) { REAL(fi_freeinfo)(info); }
uint32_t fi_version(void) { return REAL(fi_version)(); }
const char *fi_strerror(int error) { return REAL(fi_strerror)(error); }
