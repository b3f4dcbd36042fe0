// Puts, gets and accumulates: their checks, and what keeps their datatypes alive.
#include "mpi/fault_tolerance/errors.hpp"
#include "mpi/one_sided/api.hpp"
#include "mpi/one_sided/arithmetic.hpp"
#include "mpi/point_to_point/request.hpp"

#include <weft/osc.hpp>

#include <atomic>

namespace weft::mpi {
namespace {

// The arguments that say where an access goes.
struct Target {
  int rank;
  Count disp, count;
  Datatype &type;

  std::size_t size() const { return count * type.size(); }
};

// What an access does at its target, and with which of the program's buffers.
struct Action {
  weft_rma_kind kind;
  std::size_t size;
  Datatype &origin_type, &result_type;
  Buffer origin, result;
  const weft_arithmetic *arithmetic;
  const void *compare;
};

using Types = std::array<Ref<Datatype>, 3>;

class PendingAccess final : public Request, weft_rma_completion {
public:
  PendingAccess(Win &win, int rank, Types types)
      : Request(win), weft_rma_completion{{.run = finish}, WEFT_OK}, types_(std::move(types)),
        rank_(rank), peer_(win.comm().group().peers()[rank]) {}

  static void *operator new(std::size_t size) { return Pool::take(size); }
  static void operator delete(void *memory, std::size_t size) { Pool::give_back(memory, size); }

  void launch(Win &win, weft_rma rma) {
    rma.completion = this;
    buffers_ = {rma.origin, rma.result};
    if (rma.compare != nullptr) {
      const Buffer compared = located_bytes(rma.compare, static_cast<Count>(rma.size));
      const DeviceFailures failures;
      weft_pack(&compared, 0, compared_.data(), rma.size);
      failures.raise(compared);
      rma.compare = compared_.data();
    }
    begin();
    const weft_result started = win.start(rma);
    if (started == WEFT_PENDING) return;
    result = started;
    std::atomic_thread_fence(std::memory_order_acquire); // A get's loads precede all that follows.
    complete();
  }

  void needs(weft_need_visitor visit, void *context) override {
    visit(context, {nullptr, peer_, WEFT_DEED_ANSWER});
  }

  void report(MPI_Status *status) override {
    Request::report(status);
    for (const Buffer &buffer : buffers_)
      if (buffer.layout != nullptr) device_failures_.raise(buffer, owner());
    if (result == WEFT_PEER_FAILED) throw error_of_poison(result, owner());
    if (result != WEFT_OK)
      throw Error(MPI_ERR_RMA_RANGE,
                  fmt::format("the access is to memory that rank {} has not attached", rank_),
                  owner());
  }

private:
  static void finish(weft_task *task) {
    static_cast<PendingAccess *>(reinterpret_cast<weft_rma_completion *>(task))->complete();
  }

  Types types_;
  std::array<Buffer, 2> buffers_{};
  DeviceFailures device_failures_;
  std::array<std::byte, 16> compared_{}; // The program's own may be on a device.
  int rank_;
  weft_peer peer_;
};

[[gnu::always_inline]] inline Target checked_target(int rank, Count disp, Count count,
                                                    Later<Datatype> later) {
  Datatype *found = find<Datatype>(later.handle);
  Datatype &type = found != nullptr ? *found : type_for_no_data(later.handle, count, later.name);
  if (!type.committed()) fail_uncommitted(later.name);
  if (Count bytes = 0; __builtin_mul_overflow(count, type.size(), &bytes))
    fail_too_long("target_count", count, type.size());
  return {rank, disp, count, type};
}

[[noreturn, gnu::cold]] void fail_range(const Win &win, Target target, const Win::Member &member) {
  if (target.disp < 0) fail(MPI_ERR_DISP, "target_disp is negative ({})", target.disp);
  if (win.flavor() == MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_RANGE, "the target data at {:#x} reach beyond all addresses", target.disp);
  fail(MPI_ERR_RMA_RANGE,
       "the {} bytes{} at target_disp {} do not lie within the window of rank {}, which has {} "
       "bytes in units of {}",
       target.size(), target.type.layout().dense ? "" : " and the gaps between them", target.disp,
       target.rank, member.size, member.disp_unit);
}

// Where the target's buffer begins, counted from the start of its window.
[[gnu::always_inline]] inline Count checked_offset(const Win &win, const Target &target,
                                                   const Win::Member &member) {
  const weft_layout &layout = target.type.layout();
  Count offset = 0, reach = 0, first = 0, last = 0;
  if (__builtin_mul_overflow(target.disp, member.disp_unit, &offset) ||
      __builtin_mul_overflow(target.count - 1, layout.extent, &reach) ||
      __builtin_add_overflow(offset, layout.true_lower, &first) ||
      __builtin_add_overflow(first, reach, &last) || (first | last) < 0 ||
      std::max(first, last) > member.size - layout.true_extent)
    fail_range(win, target, member);
  return offset;
}

// Checks the epoch and the bounds, and hands the access to `start` unless there is nothing to do.
template <class Start>
[[gnu::always_inline]] inline void aim(Win &win, const Target &target, const Action &action,
                                       Start start) {
  if (target.rank == MPI_PROC_NULL) [[unlikely]]
    return;
  const Win::Member &member = win.member(target.rank, "target_rank");
  win.require_access(member);
  if (action.size == 0) [[unlikely]]
    return;
  const auto *base = reinterpret_cast<void *>(checked_offset(win, target, member));
  start(weft_rma{sizeof(weft_rma), action.kind, target.rank, action.size,
                 target.type.buffer(base, target.count), action.origin, action.result,
                 action.arithmetic, action.compare, nullptr});
}

[[gnu::noinline]] Ref<Request> launch(Win &win, const weft_rma &rma, Datatype &target,
                                      Datatype &origin, Datatype &result) {
  auto request = make<PendingAccess>(win, rma.rank, Types{target, origin, result});
  request->launch(win, rma);
  return request;
}

// Starts an access. The program may free a derived type at once, so a request keeps such types
// alive.
[[gnu::always_inline]] inline void start_access(Win &win, const Target &target,
                                                const Action &action) {
  aim(
      win, target, action, [&](const weft_rma &rma) __attribute__((always_inline)) {
        if (target.type.is_predefined() && action.origin_type.is_predefined() &&
            action.result_type.is_predefined() &&
            (action.compare == nullptr || !device::may_be_in_use())) [[likely]] {
          if (win.start(rma) == WEFT_PEER_FAILED) win.fail_broken();
        } else {
          launch(win, rma, target.type, action.origin_type, action.result_type);
          win.require_unbroken();
        }
      });
}

// Does a put or get as a plain copy if both sides are contiguous and the target's memory is mapped
// here. Returns whether it did.
[[gnu::always_inline]] inline bool copy_directly(Win &win, const Target &target, weft_rma_kind kind,
                                                 const Data &own) {
  const weft_layout &layout = target.type.layout();
  const std::size_t size = target.size();
  if (!layout.dense || layout.true_lower != 0 || !own.buffer.layout->dense || size == 0 ||
      size != weft_buffer_size(&own.buffer) ||
      !win.is_mapped(target.rank, target.disp, static_cast<Count>(size)))
    return false;
  win.copy(kind, win.place_of(target.rank, target.disp), weft_buffer_run(&own.buffer), size);
  return true;
}

Request &completed_copy(Win &win) {
  std::atomic_thread_fence(std::memory_order_acquire); // A get's loads precede all that follows.
  win.make_progress_now_and_then();
  return Request::already_complete();
}

[[gnu::noinline]] Ref<Request> start_request(Win &win, const Target &target, const Action &action) {
  win.make_progress_now_and_then();
  Ref<Request> request = Request::already_complete();
  aim(win, target, action, [&](const weft_rma &rma) {
    request = launch(win, rma, target.type, action.origin_type, action.result_type);
  });
  return request;
}

// Returns `size`, and fails if it exceeds `room`: as in a message, the data must fit their
// receiver.
[[gnu::always_inline]] inline std::size_t fitting(const Target &target, std::size_t size,
                                                  const char *from, std::size_t room,
                                                  const char *to) {
  if (size > room && target.rank != MPI_PROC_NULL)
    fail(MPI_ERR_TRUNCATE, "the {} has {} bytes, but the {} only {}", from, size, to, room);
  return size;
}

[[gnu::always_inline]] inline Action writing(const Data &origin, const Target &target) {
  const std::size_t size =
      fitting(target, weft_buffer_size(&origin.buffer), "origin", target.size(), "target");
  return {WEFT_RMA_PUT, size, origin.type, origin.type, origin.by_fields(), {}, nullptr, nullptr};
}

[[gnu::always_inline]] inline Action reading(const Data &result, const Target &target) {
  const std::size_t size =
      fitting(target, target.size(), "target", weft_buffer_size(&result.buffer), "buffer for it");
  return {WEFT_RMA_GET, size, result.type, result.type, {}, result.by_fields(), nullptr, nullptr};
}

// Checks an accumulate's operation and types. Types that differ only in name, as MPI_LONG and
// MPI_INT64_T do, count as the same.
const weft_arithmetic &checked_arithmetic(Op &op, const Datatype &origin, const Datatype &target) {
  const BasicType *element = element_of(target);
  const weft_arithmetic &arithmetic = arithmetic_for(op, element);
  if (&origin == &target || op.handle() == MPI_REPLACE) return arithmetic;
  const BasicType *operand = element_of(origin);
  if (operand == nullptr || operand->scalar != element->scalar)
    fail(MPI_ERR_TYPE, "target_datatype is made of {}, but origin_datatype is not", element->name);
  return arithmetic;
}

Action accumulating(const Data &origin, const Target &target, Op &op) {
  if (op.handle() == MPI_NO_OP) fail(MPI_ERR_OP, "op is MPI_NO_OP, which is only for fetching");
  Action action = writing(origin, target);
  action.kind = WEFT_RMA_UPDATE;
  if (action.size != 0 && target.rank != MPI_PROC_NULL)
    action.arithmetic = &checked_arithmetic(op, origin.type, target.type);
  return action;
}

// Describes an MPI_Get_accumulate. An origin that is shorter than the target updates only the start
// of it. The whole target is then fetched first, and its start once more by the returned update.
Action fetching(const LaterData &origin, const Data &result, const Target &target, Op &op,
                Win &win) {
  Action fetch = reading(result, target);
  fetch.kind = WEFT_RMA_UPDATE;
  fetch.arithmetic = &arithmetic_for(*find<Op>(MPI_NO_OP), element_of(target.type));
  if (op.handle() == MPI_NO_OP) return fetch;

  const Action head = accumulating(origin.get(), target, op);
  if (head.size == 0) return fetch;
  if (head.size < fetch.size) start_access(win, target, fetch);
  return {head.kind,   head.size,     head.origin_type, result.type,
          head.origin, result.buffer, head.arithmetic,  nullptr};
}

// An update of one element.
[[gnu::always_inline]] inline void exchange(const void *origin, const void *compare, void *result,
                                            const Target &target, const weft_arithmetic &arithmetic,
                                            Win &win) {
  if (target.rank == MPI_PROC_NULL) [[unlikely]]
    return;
  if (origin == nullptr && arithmetic.apply != nullptr) fail_null(MPI_ERR_BUFFER, "origin_addr");
  not_null(result, "result_addr", MPI_ERR_BUFFER);
  Datatype &type = target.type;
  start_access(win, target,
               {WEFT_RMA_UPDATE, target.size(), type, type, located(origin, 1, type),
                located(result, 1, type), &arithmetic, compare});
}

[[gnu::noinline]] void start_copy(weft_rma_kind kind, const Data &own, int rank, Count disp,
                                  Count count, Datatype &type, Win &win) {
  const Target target{rank, disp, count, type};
  start_access(win, target, kind == WEFT_RMA_PUT ? writing(own, target) : reading(own, target));
}

} // namespace

void put(const Data &origin, int rank, Count disp, Count count, Later<Datatype> type, Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  if (!copy_directly(win, target, WEFT_RMA_PUT, origin))
    start_copy(WEFT_RMA_PUT, origin, rank, disp, count, target.type, win);
}

void get(const Data &origin, int rank, Count disp, Count count, Later<Datatype> type, Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  if (!copy_directly(win, target, WEFT_RMA_GET, origin))
    start_copy(WEFT_RMA_GET, origin, rank, disp, count, target.type, win);
}

void accumulate(const Data &origin, int rank, Count disp, Count count, Later<Datatype> type, Op &op,
                Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  start_access(win, target, accumulating(origin, target, op));
}

void get_accumulate(const LaterData &origin, const Data &result, int rank, Count disp, Count count,
                    Later<Datatype> type, Op &op, Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  start_access(win, target, fetching(origin, result, target, op, win));
}

Ref<Request> rput(const Data &origin, int rank, Count disp, Count count, Later<Datatype> type,
                  Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  if (copy_directly(win, target, WEFT_RMA_PUT, origin)) return completed_copy(win);
  return start_request(win, target, writing(origin, target));
}

Ref<Request> rget(const Data &origin, int rank, Count disp, Count count, Later<Datatype> type,
                  Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  if (copy_directly(win, target, WEFT_RMA_GET, origin)) return completed_copy(win);
  return start_request(win, target, reading(origin, target));
}

Ref<Request> raccumulate(const Data &origin, int rank, Count disp, Count count,
                         Later<Datatype> type, Op &op, Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  return start_request(win, target, accumulating(origin, target, op));
}

Ref<Request> rget_accumulate(const LaterData &origin, const Data &result, int rank, Count disp,
                             Count count, Later<Datatype> type, Op &op, Win &win) {
  const Target target = checked_target(rank, disp, count, type);
  return start_request(win, target, fetching(origin, result, target, op, win));
}

void fetch_and_op(const void *origin, void *result, Datatype &type, int rank, Count disp, Op &op,
                  Win &win) {
  if (type.basic() == nullptr) fail(MPI_ERR_TYPE, "datatype is derived, but must be predefined");
  exchange(origin, nullptr, result, {rank, disp, 1, type}, arithmetic_for(op, type.basic()), win);
}

void compare_and_swap(const void *origin, const void *compare, void *result, Datatype &type,
                      int rank, Count disp, Win &win) {
  if (!is_comparable(type))
    fail(MPI_ERR_TYPE, "datatype must be a predefined integer, logical or byte type");
  if (rank != MPI_PROC_NULL) not_null(compare, "compare_addr", MPI_ERR_BUFFER);
  exchange(origin, compare, result, {rank, disp, 1, type},
           arithmetic_for(*find<Op>(MPI_REPLACE), type.basic()), win);
}

} // namespace weft::mpi
