#include "mpi/point_to_point/buffered.hpp"

#include "framework/failures/poison.hpp"
#include "mpi/fault_tolerance/errors.hpp"
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/transfer.hpp"
#include "mpi/sessions/api.hpp"

#include <algorithm>
#include <deque>
#include <list>
#include <set>

namespace weft::mpi {
namespace {

// The request of a buffered send. It is complete from its start, but becomes pending again while a
// cancel tries to withdraw the copy of its message.
class BufferedSend final : public Request {
public:
  BufferedSend(const Data &data, int dest, int tag, Comm &comm, Life life)
      : Request(comm, life), data_(data), type_(data.type), dest_(dest), tag_(tag) {}

  void start() override;
  void cancel() override {
    if (leaving_ == nullptr || pending()) return;
    begin();
    leaving_->cancel();
  }
  void needs(weft_need_visitor visit, void *context) override { leaving_->needs(visit, context); }
  void report(MPI_Status *status) override {
    set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, cancelled_);
  }

  void follow(Transfer &transfer) { leaving_ = &transfer; }
  void on_end(const Transfer &transfer) {
    if (&transfer != leaving_) return; // It belongs to an earlier start.
    leaving_ = nullptr;
    cancelled_ = transfer.result == WEFT_CANCELLED;
    if (pending()) complete();
  }

private:
  Data data_;
  Ref<Datatype> type_;
  int dest_, tag_;
  Transfer *leaving_ = nullptr; // Null once the copy has left.
  bool cancelled_ = false;
};

} // namespace

// An attached buffer, which serves only as a quota. The copies are on the heap, so free space never
// fragments, and the program's own pages stay untouched.
class SendBuffer : public std::enable_shared_from_this<SendBuffer> {
public:
  explicit SendBuffer(Attachment attachment) : attachment_(attachment) { all().insert(this); }
  ~SendBuffer() { all().erase(this); }
  SendBuffer(const SendBuffer &) = delete;
  SendBuffer &operator=(const SendBuffer &) = delete;

  static std::set<SendBuffer *> &all() {
    static auto *const buffers = new std::set<SendBuffer *>;
    return *buffers;
  }

  Attachment attachment() const { return attachment_; }
  bool empty() const { return messages_.empty(); }

  void send(const weft_buffer &data, int dest, int tag, Comm &comm, BufferedSend *request) {
    const auto size = static_cast<Count>(weft_buffer_size(&data));
    require_room(size);
    if (send_at_once(data, dest, tag, comm)) return;
    if (const weft_result fate = failures::fate_of(*comm.context(), dest); fate != WEFT_OK)
      throw error_of_poison(fate, &comm);
    BufferedMessage &message = messages_.emplace_back(*this, data, dest, tag, comm);
    message.place = std::prev(messages_.end());
    message.request = request;
    if (request != nullptr) request->follow(message.transfer);
    used_bytes_ += size;
    message.transfer.call_at_end();
    if (message.transfer.start()) remove(message);
  }

  // Returns when every message that is here now has left.
  void flush() {
    progress::Waiter([this, last = last_serial_] { return has_left(last); },
                     [this](weft_need_visitor visit, void *context) { needs(visit, context); })
        .wait();
  }

  void flush(const std::function<bool(const Comm &)> &is_chosen) {
    const auto counts = [&is_chosen](const BufferedMessage &message) {
      return is_chosen(*message.comm);
    };
    progress::Waiter([&] { return std::none_of(messages_.begin(), messages_.end(), counts); },
                     [&](weft_need_visitor visit, void *context) {
                       for (const BufferedMessage &message : messages_)
                         if (counts(message)) message.transfer.needs(visit, context);
                     })
        .wait();
  }

  Ref<Request> start_flush(Object *owner) {
    const auto flush = make<Flush>(owner, *this);
    flushes_.push_back(flush.get());
    end_flushes();
    return flush;
  }

private:
  struct BufferedMessage {
    BufferedMessage(SendBuffer &home, const weft_buffer &data, int dest, int tag, Comm &comm)
        : home(home), serial(++home.last_serial_), comm(comm), copy(data),
          transfer(*this, WEFT_SEND, copy.buffer(), dest, tag, comm.context()) {
      weft_stand_in_begin(); // The program has no request to wait for.
    }
    ~BufferedMessage() { weft_stand_in_end(); }
    BufferedMessage(const BufferedMessage &) = delete;
    BufferedMessage &operator=(const BufferedMessage &) = delete;
    void leave() { home.remove(*this); }

    SendBuffer &home;
    std::uint64_t serial;
    Ref<Comm> comm;
    PackedCopy copy;
    CallingTransfer<BufferedMessage, &BufferedMessage::leave> transfer;
    std::list<BufferedMessage>::iterator place;
    Ref<BufferedSend> request; // Null for a blocking call.
  };

  struct Flush final : Request {
    Flush(Object *owner, SendBuffer &home) : Request(owner), home(home), serial(home.last_serial_) {
      begin();
    }
    void needs(weft_need_visitor visit, void *context) override { home.needs(visit, context); }
    using Request::complete;

    SendBuffer &home;
    std::uint64_t serial;
  };

  void require_room(Count size) {
    const auto fits = [this, size] { return size <= attachment_.size - used_bytes_; };
    if (attachment_.base == MPI_BUFFER_AUTOMATIC || fits()) return;
    if (progress::Waiter(fits, [this](weft_need_visitor visit, void *context) {
          needs(visit, context);
        }).test())
      return;
    fail(MPI_ERR_BUFFER,
         "the message has {} bytes, but only {} of the attached buffer's {} are free: attach a "
         "larger one, or MPI_BUFFER_AUTOMATIC",
         size, attachment_.size - used_bytes_, attachment_.size);
  }

  bool has_left(std::uint64_t serial) const { return empty() || messages_.front().serial > serial; }

  void needs(weft_need_visitor visit, void *context) const {
    for (const BufferedMessage &message : messages_) message.transfer.needs(visit, context);
  }

  void remove(const BufferedMessage &message) {
    if (message.request) message.request->on_end(message.transfer);
    used_bytes_ -= message.copy.buffer().count;
    messages_.erase(message.place);
    end_flushes();
  }

  void end_flushes() {
    for (; !flushes_.empty() && has_left(flushes_.front()->serial); flushes_.pop_front())
      flushes_.front()->complete();
  }

  Attachment attachment_;
  Count used_bytes_ = 0;
  std::uint64_t last_serial_ = 0;
  std::list<BufferedMessage> messages_; // Oldest first.
  std::deque<Flush *> flushes_;         // Likewise.
};

namespace {

// Where a buffer is attached. It is shared, because a thread may detach one that another is
// flushing.
using Slot = std::shared_ptr<SendBuffer>;
Slot &process_buffer = *new Slot;

void attach(Slot &slot, void *base, Count size) {
  if (slot) fail(MPI_ERR_BUFFER, "a buffer is attached already: detach it first");
  if (base == MPI_BUFFER_AUTOMATIC) size = 0;
  if (not_negative(size, "size", MPI_ERR_ARG) > 0) not_null(base, "buffer", MPI_ERR_BUFFER);
  slot = std::make_shared<SendBuffer>(Attachment{base, size});
}

Attachment detach(Slot &slot) {
  const Slot buffer = std::exchange(slot, nullptr);
  if (!buffer) return {nullptr, 0};
  buffer->flush();
  return buffer->attachment();
}

void flush(const Slot &slot) {
  if (const Slot buffer = slot) buffer->flush();
}

Ref<Request> start_flush(const Slot &slot, Object *owner) {
  return slot ? slot->start_flush(owner) : Request::already_complete();
}

const Slot &buffer_for(const Comm &comm) {
  if (comm.send_buffer) return comm.send_buffer;
  const auto *session = static_cast<const Session *>(comm.group().session());
  return session != nullptr && session->send_buffer ? session->send_buffer : process_buffer;
}

void send_buffered(const Data &data, int dest, int tag, Comm &comm, BufferedSend *request) {
  if (dest == MPI_PROC_NULL) return;
  const Slot buffer = buffer_for(comm);
  if (!buffer) fail(MPI_ERR_BUFFER, "no buffer is attached: call MPI_Buffer_attach first");
  buffer->send(data.buffer, dest, tag, comm, request);
}

void BufferedSend::start() {
  leaving_ = nullptr;
  cancelled_ = false;
  try {
    send_buffered(data_, dest_, tag_, static_cast<Comm &>(*owner()), this);
  } catch (const Error &error) {
    throw Error(error.code(), error.what(), owner());
  }
  begin();
  complete();
}

} // namespace

void bsend(const Data &data, int dest, int tag, Comm &comm) {
  send_buffered(data, dest, tag, comm, nullptr);
}

Ref<Request> ibsend(const Data &data, int dest, int tag, Comm &comm) {
  Ref<Request> request = make<BufferedSend>(data, dest, tag, comm, Request::Life::once);
  request->start();
  return request;
}

Ref<Request> bsend_init(const Data &data, int dest, int tag, Comm &comm) {
  return make<BufferedSend>(data, dest, tag, comm, Request::Life::persistent);
}

void buffer_attach(void *base, Count size) { attach(process_buffer, base, size); }
Attachment buffer_detach() { return detach(process_buffer); }
void buffer_flush() { flush(process_buffer); }
Ref<Request> buffer_iflush() { return start_flush(process_buffer, nullptr); }

void comm_attach_buffer(Comm &comm, void *base, Count size) {
  attach(comm.send_buffer, base, size);
}
Attachment comm_detach_buffer(Comm &comm) { return detach(comm.send_buffer); }
void comm_flush_buffer(Comm &comm) { flush(comm.send_buffer); }
Ref<Request> comm_iflush_buffer(Comm &comm) { return start_flush(comm.send_buffer, &comm); }

void session_attach_buffer(Session &session, void *base, Count size) {
  attach(session.send_buffer, base, size);
}
Attachment session_detach_buffer(Session &session) { return detach(session.send_buffer); }
void session_flush_buffer(Session &session) { flush(session.send_buffer); }
Ref<Request> session_iflush_buffer(Session &session) {
  return start_flush(session.send_buffer, &session);
}

void release_send_buffer(Comm &comm) { detach(comm.send_buffer); }

void flush_send_buffers(const std::function<bool(const Comm &)> &is_chosen) {
  // Other threads may attach and detach buffers meanwhile.
  std::vector<Slot> buffers;
  for (SendBuffer *buffer : SendBuffer::all()) buffers.push_back(buffer->shared_from_this());
  for (const Slot &buffer : buffers) buffer->flush(is_chosen);
}

} // namespace weft::mpi
