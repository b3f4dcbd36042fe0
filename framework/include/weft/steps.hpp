// What a collective algorithm awaits: messages, and other collectives.
#pragma once

#include <weft/buffers.hpp>

#include <memory>
#include <span>
#include <stdexcept>

namespace weft {

// A send or a receive that has not begun. Await it alone, in `all`, or in a Batch.
struct Message {
  Buffer buffer;
  weft_context *context;
  int rank, tag;
  weft_transfer_kind kind;
  weft_result *outcome; // Told of truncation, unless null.
  bool must_fill;       // A receive of less than the buffer holds counts as truncated too.
};

namespace detail {

// Transfers under way, in slots that a subclass provides. The waiter resumes after the last.
class Transfers : public Step {
protected:
  struct Slot : weft_transfer {
    Transfers *owner;
    weft_result *outcome;
    bool must_fill;
  };
  ~Transfers() = default;

  bool finished() const { return pending_ == 0; }

  // Returns whether the slot is now in use.
  bool begin(const Message &message, Slot &slot) {
    static const weft_pml *const pml = weft_the_pml();
    Buffer buffer = message.buffer;
    if (buffer.layout == nullptr) buffer = bytes(nullptr, 0);
    if (message.kind == WEFT_SEND && buffer.layout->dense &&
        pml->try_send(message.context, message.rank, message.tag, weft_buffer_run(&buffer),
                      size_of(buffer), 0))
      return false;
    slot.completion = {completed, nullptr};
    slot.buffer = buffer;
    slot.context = message.context;
    slot.rank = message.rank;
    slot.tag = message.tag;
    slot.kind = message.kind;
    slot.owner = this;
    slot.outcome = message.outcome;
    slot.must_fill = message.must_fill;
    if (pml->start(&slot)) {
      note_outcome(slot);
      return false;
    }
    ++pending_;
    return true;
  }

  static void list_pending(std::span<const Slot> slots, weft_need_visitor visit, void *context) {
    for (const Slot &slot : slots)
      if (slot.result == WEFT_PENDING) visit(context, {&slot, slot.context->peers[slot.rank]});
  }

private:
  static void note_outcome(const Slot &slot) {
    if (slot.outcome == nullptr) return;
    if (slot.result != WEFT_OK)
      *slot.outcome = slot.result;
    else if (slot.must_fill && slot.matched_size < size_of(slot.buffer))
      *slot.outcome = WEFT_TRUNCATED;
  }

  static void completed(weft_task *completion) {
    const auto &slot = static_cast<Slot &>(*reinterpret_cast<weft_transfer *>(completion));
    note_outcome(slot);
    if (--slot.owner->pending_ == 0 && slot.owner->is_awaited()) slot.owner->resume_waiter();
  }

  int pending_ = 0;
};

} // namespace detail

template <std::size_t Count> class [[nodiscard]] All final : public detail::Transfers {
public:
  explicit All(const std::array<Message, Count> &messages) : messages_(messages) {}

  bool await_ready() {
    for (const Message &message : messages_) used_ += begin(message, slots_[used_]) ? 1 : 0;
    return finished();
  }
  void list_needs(weft_need_visitor visit, void *context) const override {
    list_pending({slots_.data(), used_}, visit, context);
  }

private:
  std::array<Message, Count> messages_;
  std::array<Slot, Count> slots_;
  std::size_t used_ = 0;
};

// Begins the messages in order, and awaits them all.
template <class... Messages> auto all(const Messages &...messages) {
  return All<sizeof...(Messages)>({messages...});
}

inline All<1> operator co_await(const Message &message) { return all(message); }

// Messages that begin as they are added. Await it before it is destroyed; it is then empty again.
class Batch final : public detail::Transfers {
public:
  explicit Batch(std::size_t capacity)
      : slots_(static_cast<Slot *>(Pool::take(capacity * sizeof(Slot)))), capacity_(capacity) {
    std::uninitialized_default_construct_n(slots_, capacity);
  }
  ~Batch() { Pool::give_back(slots_, capacity_ * sizeof(Slot)); }
  Batch(const Batch &) = delete;
  Batch &operator=(const Batch &) = delete;

  void add(const Message &message) { used_ += begin(message, slots_[used_]) ? 1 : 0; }

  bool await_ready() const { return finished(); }
  void await_resume() { used_ = 0; }
  void list_needs(weft_need_visitor visit, void *context) const override {
    list_pending({slots_, used_}, visit, context);
  }

private:
  Slot *slots_;
  std::size_t capacity_, used_ = 0;
};

// A collective that is part of a longer task. It starts when it is awaited.
class [[nodiscard]] Collective final : public Step {
public:
  Collective(const weft_coll_call &call, weft_result *outcome) : call_(call), outcome_(outcome) {}

  bool await_ready() {
    call_.caller_state = this;
    call_.done = [](weft_coll_call *call) {
      static_cast<Collective *>(call->caller_state)->resume_waiter();
    };
    return weft_coll_start(&call_) != WEFT_PENDING;
  }
  void await_resume() const {
    if (call_.result == WEFT_FAILED) throw std::runtime_error(weft_last_error());
    if (call_.result != WEFT_OK && outcome_ != nullptr) *outcome_ = call_.result;
  }
  void list_needs(weft_need_visitor visit, void *context) const override {
    call_.needs(&call_, visit, context);
  }

private:
  weft_coll_call call_;
  weft_result *outcome_;
};

static_assert(std::is_trivially_destructible_v<Message> &&
              std::is_trivially_destructible_v<All<2>> &&
              std::is_trivially_destructible_v<Collective>);

} // namespace weft
