// Stands between Weft and the verbs libraries, by LD_PRELOAD, and makes Soft-RoCE as demanding as
// a real adapter. What such a device would punish aborts the process. Variables give the profile:
//
//   STRICT_INLINE            grants only so many bytes inline, as Omni-Path grants none
//   STRICT_REFUSE_INLINE     refuses to make a queue pair with more than that, as ConnectX does
//   STRICT_MAX_QP, _MAX_WR, _MAX_CQE, _MAX_SRQ_WR    the device's attributes
//   STRICT_FREE_QP           the queue pairs that this process really gets
//   STRICT_NO_SRQ            has no room for a shared receive queue
//   STRICT_REGISTRATION_US   the time that a registration takes
//   STRICT_REFUSE_MR         refuses every Nth registration
//   STRICT_REJECT            rejects this process's first N requests to connect
//   STRICT_SYSFS             a folder that takes the place of /sys/class/infiniband
//
// At exit, the process writes what it has done to strict-RANK.json. Weft calls verbs under its
// lock.
#define _GNU_SOURCE
#include <rdma/rdma_cma.h>

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function, version) ((__typeof__(&(function)))dlvsym(RTLD_NEXT, #function, version))

enum { most_queue_pairs = 64, most_requests = 4096 };

// A real device frees a place in the send queue only when a completion after it has been polled.
static struct send_queue {
  struct ibv_qp *pair;
  struct ibv_qp_cap granted;
  unsigned posted, retired;
  bool is_signalled[most_requests];
} queues[most_queue_pairs];

static struct {
  int queue_pairs, peak_queue_pairs, registrations, relaxed_registrations, rejected;
  int traffic_class;
  const char *device;
} done = {.traffic_class = -1, .device = ""};

static struct ibv_context_ops real_operations;
static struct ibv_qp *with_long_pause; // Accepted, and its pause for lack of buffers is 655 ms.

static int setting(const char *name, int otherwise) {
  const char *value = getenv(name);
  return value ? atoi(value) : otherwise;
}

static void require(bool holds, const char *rule) {
  if (holds) return;
  fprintf(stderr, "strict verbs: %s\n", rule);
  abort();
}

static void lower(int *value, const char *name) {
  if (setting(name, INT_MAX) < *value) *value = setting(name, INT_MAX);
}

__attribute__((destructor)) static void write_what_was_done(void) {
  char name[32];
  snprintf(name, sizeof name, "strict-%d.json", setting("PMI_RANK", 0));
  FILE *file = fopen(name, "w");
  require(file, "cannot write its record");
  fprintf(file,
          "{\"peak_queue_pairs\": %d, \"registrations\": %d, \"relaxed_registrations\": %d, "
          "\"rejected\": %d, \"traffic_class\": %d, \"device\": \"%s\"}\n",
          done.peak_queue_pairs, done.registrations, done.relaxed_registrations, done.rejected,
          done.traffic_class, done.device);
  fclose(file);
}

// ---- The device ----

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attributes) {
  const int error = REAL(ibv_query_device, "IBVERBS_1.1")(context, attributes);
  lower(&attributes->max_qp, "STRICT_MAX_QP");
  lower(&attributes->max_qp_wr, "STRICT_MAX_WR");
  lower(&attributes->max_cqe, "STRICT_MAX_CQE");
  lower(&attributes->max_srq_wr, "STRICT_MAX_SRQ_WR");
  return error;
}

// The libraries have read what they need of the device's folder by now.
int rdma_listen(struct rdma_cm_id *id, int backlog) {
  struct ibv_device *device = id->verbs->device;
  const char *folder = getenv("STRICT_SYSFS");
  if (folder)
    snprintf(device->ibdev_path, sizeof device->ibdev_path, "%s/%s", folder, device->name);
  return REAL(rdma_listen, "RDMACM_1.0")(id, backlog);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *own,
                             struct ibv_comp_channel *channel, int vector) {
  require(size <= setting("STRICT_MAX_CQE", INT_MAX), "a completion queue exceeds max_cqe");
  return REAL(ibv_create_cq, "IBVERBS_1.1")(context, size, own, channel, vector);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *domain, struct ibv_srq_init_attr *wanted) {
  require((int)wanted->attr.max_wr <= setting("STRICT_MAX_SRQ_WR", INT_MAX),
          "a receive queue exceeds max_srq_wr");
  if (setting("STRICT_NO_SRQ", 0)) return errno = ENOMEM, NULL;
  return REAL(ibv_create_srq, "IBVERBS_1.1")(domain, wanted);
}

// The macro ibv_reg_mr calls this.
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *domain, void *base, size_t size, uint64_t address,
                                unsigned access) {
  usleep(setting("STRICT_REGISTRATION_US", 0));
  done.relaxed_registrations += (access & IBV_ACCESS_RELAXED_ORDERING) != 0;
  if (++done.registrations % setting("STRICT_REFUSE_MR", INT_MAX) != 0)
    return REAL(ibv_reg_mr_iova2, "IBVERBS_1.8")(domain, base, size, address, access);
  errno = ENOMEM;
  return NULL;
}

// ---- Work requests ----

static struct send_queue *queue_numbered(const struct ibv_context *context, uint32_t number) {
  for (struct send_queue *queue = queues; queue != queues + most_queue_pairs; ++queue)
    if (queue->pair && queue->pair->context == context && queue->pair->qp_num == number)
      return queue;
  return NULL;
}

static int post_send(struct ibv_qp *pair, struct ibv_send_wr *first, struct ibv_send_wr **refused) {
  struct send_queue *queue = queue_numbered(pair->context, pair->qp_num);
  for (const struct ibv_send_wr *request = first; request; request = request->next) {
    require(queue->posted - queue->retired < queue->granted.max_send_wr, "a send queue overflows");
    queue->is_signalled[queue->posted++ % most_requests] = request->send_flags & IBV_SEND_SIGNALED;
    if (request->num_sge == 0) continue;
    require(request->sg_list->length != 0, "a length of zero means 2 GiB");
    require(!(request->send_flags & IBV_SEND_INLINE) ||
                request->sg_list->length <= queue->granted.max_inline_data,
            "more is sent inline than was granted");
  }
  return real_operations.post_send(pair, first, refused);
}

static int poll_cq(struct ibv_cq *completions, int most, struct ibv_wc *polled) {
  const int count = real_operations.poll_cq(completions, most, polled);
  for (int index = 0; index < count; ++index) {
    struct send_queue *queue = queue_numbered(completions->context, polled[index].qp_num);
    if (!queue || polled[index].status != IBV_WC_SUCCESS || (polled[index].opcode & IBV_WC_RECV))
      continue;
    while (!queue->is_signalled[queue->retired++ % most_requests]) continue;
  }
  return count;
}

// ---- Connections ----

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *domain, struct ibv_qp_init_attr *wanted) {
  const struct ibv_qp_cap asked = wanted->cap;
  const unsigned most_inline = setting("STRICT_INLINE", INT_MAX);
  require((int)asked.max_send_wr <= setting("STRICT_MAX_WR", most_requests),
          "a send queue exceeds max_qp_wr");
  const bool is_refused = getenv("STRICT_REFUSE_INLINE") && asked.max_inline_data > most_inline;
  if (is_refused || done.queue_pairs == setting("STRICT_FREE_QP", most_queue_pairs)) {
    errno = is_refused ? EINVAL : ENOMEM;
    return -1;
  }
  if (REAL(rdma_create_qp, "RDMACM_1.0")(id, domain, wanted) != 0) return -1;

  wanted->cap = asked; // Soft-RoCE rounds up.
  if (asked.max_inline_data > most_inline) wanted->cap.max_inline_data = most_inline;
  struct send_queue *queue = queues;
  while (queue->pair) ++queue;
  *queue = (struct send_queue){.pair = id->qp, .granted = wanted->cap};
  if (++done.queue_pairs > done.peak_queue_pairs) done.peak_queue_pairs = done.queue_pairs;
  if (!*done.device) done.device = strdup(id->verbs->device->name);
  if (!real_operations.post_send) real_operations = id->verbs->ops;
  id->verbs->ops.post_send = post_send;
  id->verbs->ops.poll_cq = poll_cq;
  return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id) {
  queue_numbered(id->verbs, id->qp->qp_num)->pair = NULL;
  --done.queue_pairs;
  REAL(rdma_destroy_qp, "RDMACM_1.0")(id);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *parameters) {
  if (done.rejected < setting("STRICT_REJECT", 0)) {
    ++done.rejected;
    rdma_reject(id, NULL, 0);
    errno = ECONNABORTED;
    return -1;
  }
  const int result = REAL(rdma_accept, "RDMACM_1.0")(id, parameters);
  if (result == 0) with_long_pause = id->qp;
  return result;
}

int ibv_modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *attributes, int mask) {
  if (pair == with_long_pause && (mask & IBV_QP_MIN_RNR_TIMER)) with_long_pause = NULL;
  return REAL(ibv_modify_qp, "IBVERBS_1.1")(pair, attributes, mask);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event) {
  require(!with_long_pause, "a peer may be sending, and would pause 655 ms for lack of a buffer");
  return REAL(rdma_get_cm_event, "RDMACM_1.0")(channel, event);
}

int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t size) {
  if (level == RDMA_OPTION_ID && name == RDMA_OPTION_ID_TOS) done.traffic_class = *(uint8_t *)value;
  return REAL(rdma_set_option, "RDMACM_1.0")(id, level, name, value, size);
}
