#include "mpi/tools/observation.hpp"

#include "framework/base/report/call_site.hpp"
#include "framework/job/tools.hpp"
#include "framework/progress/progress.hpp"
#include "mpi/collectives/operation.hpp"
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/named.hpp"
#include "mpi/environment/api.hpp"
#include "mpi/one_sided/win.hpp"
#include "mpi/point_to_point/status.hpp"

namespace weft::mpi {
namespace {

// Thread-local storage is slow in a shared library, so it is used only once several threads may
// call.
[[gnu::noinline]] Observation *&current_of_thread() {
  thread_local Observation *current = nullptr;
  return current;
}
Observation *current_of_process = nullptr;

// Set by begin(): the next call is the generated code's repeat of the one just described, and is
// not observed again. The lock is held in between.
bool is_repeating = false;

// Zeroes the struct in pieces that are small enough for the compiler to store them inline. A call
// of memset would add a tenth to the cost of observing.
void clear(weft_call &call) {
  constexpr std::size_t piece = 64;
#pragma GCC unroll 8
  for (std::size_t start = 0; start < sizeof call; start += piece)
    std::memset(reinterpret_cast<char *>(&call) + start, 0, std::min(piece, sizeof call - start));
}

weft_type *shown(const Datatype *type) {
  return reinterpret_cast<weft_type *>(const_cast<Datatype *>(type));
}
Datatype &datatype_of(const weft_type *type) {
  return *reinterpret_cast<Datatype *>(const_cast<weft_type *>(type));
}

weft_object_id shown(const void *handle) {
  const auto value = reinterpret_cast<weft_object_id>(handle);
  return value < detail::predefined_limit ? 0 : value;
}

weft_object object_of(Kind kind, const void *handle) {
  switch (kind) {
  case Kind::comm: return {"communicator", shown(handle)};
  case Kind::datatype: return {"datatype", shown(handle)};
  case Kind::group: return {"group", shown(handle)};
  case Kind::op: return {"operation", shown(handle)};
  case Kind::win: return {"window", shown(handle)};
  case Kind::file: return {"file", shown(handle)};
  default: return {};
  }
}

// Leaves `data` empty if the arguments are invalid.
[[gnu::always_inline]] inline void describe_data(weft_data &data, const void *base, Count count,
                                                 const void *handle, Ref<Datatype> &kept) {
  Datatype *type = find<Datatype>(handle);
  Count size = 0;
  if (type == nullptr || count < 0 || __builtin_mul_overflow(count, type->size(), &size)) return;
  kept = type;
  data.buffer = located(base, count, *type);
  data.type = shown(type);
}

int rank_in(const weft_context *context, int rank) {
  return context != nullptr && rank >= 0 && rank < context->size ? rank : WEFT_NO_RANK;
}

const Datatype *type_of(const Ref<Datatype> &type, const BlockList *list) {
  if (list != nullptr && list->types.size() == 1) return list->types.front().get();
  return list != nullptr && list->type ? list->type.get() : type.get();
}

const job::tools::TypeFunctions type_functions{
    .retain = [](weft_type *type) { datatype_of(type).retain(); },
    .release = [](weft_type *type) { datatype_of(type).release(); },
    .name =
        [](weft_type *type) {
          const std::string_view given = type_get_name(&datatype_of(type));
          return given.empty() ? datatype_of(type).short_name() : given.data();
        },
    .signature =
        [](const weft_type *type, std::uint64_t size) {
          const BasicType *element = datatype_of(type).element();
          if (element != nullptr && element->handle == MPI_PACKED) return WEFT_ANY_SIGNATURE;
          return datatype_of(type).signature(static_cast<Count>(size)).value();
        }};

} // namespace

bool Observation::is_due() {
  if (std::exchange(is_repeating, false)) return false;
  if (!running) fail_not_running();
  return true;
}

void Observation::describe(Operation &operation, unsigned flags) {
  const Operation::Lists *lists = operation.lists.get();
  const Reduction &reduction = operation.reduction;
  operation.call.flags = flags;
  const weft_collective collective{
      .struct_size = sizeof collective,
      .call = &operation.call,
      .send_type = shown(
          reduction.type ? reduction.type.get()
                         : type_of(operation.send_type, lists != nullptr ? &lists->send : nullptr)),
      .receive_type = shown(reduction.type ? reduction.type.get()
                                           : type_of(operation.receive_type,
                                                     lists != nullptr ? &lists->receive : nullptr)),
      .operation = reduction.op ? reduction.op->name() : nullptr,
      .has_two_sides = operation.comm->is_inter()};
  // The lock may have changed its mode since the call began.
  const Observation *current =
      current_of_process != nullptr ? current_of_process : current_of_thread();
  for (const weft_tool &tool : job::tools::in_use)
    if (tool.collective != nullptr && current != nullptr)
      tool.collective(&current->call_, &collective);
  operation.call.flags = 0;
}

Observation::Observation(const char *name, const void *return_address)
    : current_(progress::threads_may_overlap() ? current_of_thread() : current_of_process),
      outer_(std::exchange(current_, this)),
      // Within a callback, the place that has been noted is that of the outer call.
      caller_(outer_ == nullptr ? call_site::of_call_returning_to(return_address)
                                : call_site::search_stack()) {
  clear(call_);
  call_.struct_size = sizeof call_;
  call_.send.rank = call_.receive.rank = call_.target_rank = call_.partitioned_rank = WEFT_NO_RANK;
  call_.name = name;
  call_.caller = caller_;
  job::tools::types = &type_functions;
}

// An exception from one of the program's callbacks may pass through the call.
Observation::~Observation() {
  if (is_under_way_) [[unlikely]]
    end(MPI_ERR_OTHER);
  current_ = outer_;
}

// ---- Arguments ----

void Observation::on_comm(const void *comm) {
  Comm *found = find<Comm>(comm);
  if (found == nullptr || !found->is_open()) return;
  communicator_ = found;
  call_.context = found->context();
}

[[gnu::noinline]] void Observation::on_window(const void *window) {
  window_ = find<Win>(window);
  if (window_ == nullptr) return;
  call_.window = shown(window);
  communicator_ = window_->comm();
  call_.context = window_->comm().context();
  const int rank = call_.context->rank;
  if (const Count size = window_->members()[rank].size; window_->flavor() != MPI_WIN_FLAVOR_DYNAMIC)
    call_.window_memory = {window_->base_of(rank), size, weft_byte_layout()};
}

void Observation::sends(const void *base, Count count, const void *type) {
  describe_data(call_.send.data, base, count, type, types_[0]);
}

void Observation::receives(const void *base, Count count, const void *type) {
  describe_data(call_.receive.data, base, count, type, types_[1]);
}

// A call that replaces its data has named them only once.
void Observation::to(int rank, int tag) {
  if (call_.send.data.type == nullptr) call_.send.data = call_.receive.data;
  call_.send.rank = rank_in(call_.context, rank);
  call_.send.tag = tag;
}

void Observation::from(int rank, int tag) {
  call_.receive.rank = rank == MPI_ANY_SOURCE ? WEFT_ANY_SOURCE : rank_in(call_.context, rank);
  call_.receive.tag = tag == MPI_ANY_TAG ? WEFT_ANY_TAG : tag;
}

void Observation::in_partitions(int rank, Count partitions, Count count, const void *type) {
  const Datatype *element = find<Datatype>(type);
  if (element == nullptr || partitions < 0 || count < 0) return;
  call_.partitioned_rank = rank_in(call_.context, rank);
  call_.partitioned_size = static_cast<std::uint64_t>(partitions) * count * element->size();
}

void Observation::on_target(int rank) { call_.target_rank = rank_in(call_.context, rank); }

void Observation::accesses(Count displacement, Count count, const void *type) {
  Count offset = 0;
  if (call_.target_rank == WEFT_NO_RANK ||
      __builtin_mul_overflow(displacement, window_->members()[call_.target_rank].disp_unit,
                             &offset))
    return;
  describe_data(call_.target, nullptr, count, type, types_[2]);
  if (types_[2]) call_.target.buffer = types_[2]->buffer(reinterpret_cast<void *>(offset), count);
}

void Observation::takes_requests(HandleArray requests, int count) {
  has_requests_ = true;
  if (requests.array == nullptr || count <= 0) return;
  weft_object_id *ids = requests_.make_room(count);
  for (int place = 0; place < count; ++place)
    ids[place] = shown(requests.at(requests.array, place));
  call_.requests = ids;
  call_.request_count = count;
}

void Observation::takes_message(const void *message) { call_.message = shown(message); }

void Observation::frees(Kind kind, const void *handle) { call_.freed = object_of(kind, handle); }

MPI_Status *Observation::fills(MPI_Status *statuses, bool one_for_each_request) {
  if (statuses != nullptr) return statuses_ = statuses;
  const std::size_t count = one_for_each_request ? call_.request_count : 1;
  statuses_ = own_statuses_.make_room(count);
  std::fill_n(statuses_, count, MPI_Status{});
  return statuses_;
}

// ---- The call ----

void Observation::begin() {
  for (const weft_tool &tool : job::tools::in_use)
    if (tool.enter != nullptr) tool.enter(&call_);
  busy_rounds_ = progress::busy_rounds();
  is_repeating = is_under_way_ = true;
}

const void *Observation::Output::handle() const {
  const void *value = nullptr;
  if (address != nullptr) std::memcpy(&value, address, sizeof value);
  return value;
}

void Observation::list_completions() {
  // MPI_UNDEFINED is negative.
  const int count = !has_requests_        ? 1
                    : index != nullptr    ? static_cast<int>(*index >= 0)
                    : outcount != nullptr ? std::max(*outcount, 0)
                                          : static_cast<int>(call_.request_count);
  const int *places = index != nullptr ? index : indices;
  weft_completion *listed = completions_.make_room(count);
  call_.completions = listed;
  for (int each = 0; each < count; ++each) {
    const weft_object_id request =
        has_requests_ ? call_.requests[places != nullptr ? places[each] : each] : 0;
    if (request == 0 && has_requests_) continue;
    const MPI_Status &status = statuses_[each];
    const StatusDetail detail = detail_of(status);
    listed[call_.completion_count++] = {request,
                                        status.MPI_SOURCE >= 0 ? status.MPI_SOURCE : WEFT_NO_RANK,
                                        status.MPI_TAG, detail.size_bytes, detail.cancelled != 0};
  }
}

[[gnu::flatten]] int Observation::end(int error) {
  is_under_way_ = false;
  call_.failed = error != MPI_SUCCESS;
  if (!call_.failed &&
      ((flag != nullptr && *flag == 0) || (outcount != nullptr && *outcount == 0))) {
    call_.was_in_vain = progress::busy_rounds() == busy_rounds_;
  } else if (!call_.failed) {
    if (statuses_ != nullptr) list_completions();
    call_.new_request = shown(new_request_.handle());
    // Sends that are over at once share a request, so the next must get another.
    if (!job::tools::all_accept_shared_requests &&
        call_.new_request == shown(Request::already_complete().handle()))
      Request::renew_shared();
    if (made_.address != nullptr) call_.made = object_of(made_.kind, made_.handle());
    if (made_.kind == Kind::win) on_window(made_.handle());
    if (made_.kind == Kind::message) takes_message(made_.handle());
  }
  for (const weft_tool &tool : job::tools::in_use)
    if (tool.leave != nullptr) tool.leave(&call_);
  return error;
}

void pcontrol(int level) {
  if (job::tools::in_use.empty()) return;
  const progress::Locked lock("MPI_Pcontrol");
  job::tools::control(level);
}

} // namespace weft::mpi
