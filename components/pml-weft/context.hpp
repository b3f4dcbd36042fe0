// Matching. A context has a stream for each peer that it has traffic with, and each stream has its
// own queues; so a named source costs nothing to find, and a tag one hash at most.
//
// Receives from any source queue on the context. Each receive gets a stamp as it is posted, and a
// message that both kinds accept goes to the earlier. Receives from any source take senders in
// turn: each tag pattern has a line of the streams that hold a match for it, which newcomers and
// the one just served join at the back.
#pragma once

#include "credit.hpp"
#include "peer.hpp"
#include "transfer_state.hpp"
#include "unexpected_message.hpp"

#include <weft/params.hpp>

#include <list>
#include <unordered_map>

namespace weft::pml {

class Context;
struct HoldingMessages;
struct RequestingCredit;

inline Level posted_receives{"posted_receives", "Receives that wait for a message."};
inline Level unexpected_messages{"unexpected_messages", "Messages that wait for a receive."};
inline Level waiting_sends{"waiting_sends",
                           "Sends that wait for credit, or for room in their transport."};

inline std::size_t posted_wildcards = 0; // Receives from any source, on all contexts.

// Receives that wait for a message.
class PostedQueue {
public:
  PostedQueue() = default;
  ~PostedQueue() { posted_receives -= size(); }
  PostedQueue(const PostedQueue &) = delete;
  PostedQueue &operator=(const PostedQueue &) = delete;

  bool empty() const { return queue_.empty(); }
  std::size_t size() const { return queue_.size(); }
  TransferState *front() { return static_cast<TransferState *>(queue_.front()); }

  void push_back(TransferState &receive) {
    any_tag_count_ += receive.tag == WEFT_ANY_TAG;
    queue_.push_back(receive);
    posted_receives += 1;
  }
  void remove(TransferState &receive) {
    any_tag_count_ -= receive.tag == WEFT_ANY_TAG;
    queue_.remove(receive);
    posted_receives -= 1;
  }

  // Takes the first if it names this tag, which is a message's and so no wildcard.
  TransferState *take_first(std::int32_t tag) {
    TransferState *first = front();
    if (first == nullptr || first->tag != tag) [[unlikely]]
      return nullptr;
    queue_.pop_front();
    posted_receives -= 1;
    return first;
  }

  // The earliest that accepts this tag, or null.
  TransferState *find(std::int32_t tag) {
    auto *head = static_cast<TransferState *>(queue_.front());
    if (head == nullptr || head->tag == tag || head->tag == WEFT_ANY_TAG) [[likely]]
      return head;
    auto *exact = static_cast<TransferState *>(queue_.find(tag));
    if (any_tag_count_ == 0) return exact;
    return earlier(exact, static_cast<TransferState *>(queue_.find(WEFT_ANY_TAG)));
  }

  static TransferState *earlier(TransferState *one, TransferState *other) {
    return one == nullptr || (other != nullptr && other->stamp < one->stamp) ? other : one;
  }

private:
  TagQueue queue_;
  std::size_t any_tag_count_ = 0;
};

// The traffic with one peer on one context, in both directions. As a weft_sender, it stands in the
// endpoint's backlog while its sends wait for room.
struct Stream : weft_sender,
                QueueLink<HoldingMessages>,
                QueueLink<WaitingForPeerCredit>,
                QueueLink<RequestingCredit> {
  Stream(Context &context, Peer &peer, std::uint64_t window);
  ~Stream();

  // The oldest unexpected message that a receive of this tag accepts, or null.
  UnexpectedMessage *find_unexpected(std::int32_t tag) {
    return static_cast<UnexpectedMessage *>(tag == WEFT_ANY_TAG ? unexpected.front()
                                                                : unexpected.find(tag));
  }

  // The unexpected message of this send, or null if it has been matched.
  UnexpectedMessage *find_cancellable(std::uint64_t send_id);

  const std::uint64_t context_id;
  Context &context;
  Peer &peer;

  SendWindow send_window;
  TagQueue queued_sends;
  std::uint32_t unanswered_sends = 0; // They await a Finish, or a read.
  std::uint32_t deferred_sends = 0;   // Those of them that credit would have made eager.

  ReceiveWindow receive_window;
  PostedQueue posted;
  TagQueue unexpected; // It owns its members.
  // The unexpected messages that their sender can cancel, by their sends' ids. The index lasts from
  // the sender's first cancel until nothing is held, so programs that cancel nothing do not pay for
  // it.
  std::unique_ptr<std::unordered_map<std::uint64_t, UnexpectedMessage *>> cancellable;

  Stream **recent_entry = nullptr; // Where the Directory may be remembering this stream.

  // What Overdrafts saw at its last look, to tell whether anything is being matched.
  struct {
    std::uint64_t matched = 0;
    std::int64_t quiet_since_ns = 0;
  } look;
};

class Context : public weft_context {
public:
  explicit Context(std::uint64_t context_id) : weft_context{.id = context_id} {}
  ~Context() { posted_wildcards -= from_anyone_.size(); }
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;

  void post(TransferState &receive) {
    receive.stamp = ++last_stamp_;
    if (receive.stream == nullptr) ++posted_wildcards;
    queue_of(receive).push_back(receive);
  }
  void unpost(TransferState &receive) {
    if (receive.stream == nullptr) --posted_wildcards;
    queue_of(receive).remove(receive);
  }

  // Takes the receive that a message arriving on `stream` matches, if there is one.
  TransferState *take_posted(Stream &stream, std::int32_t tag) {
    TransferState *receive = stream.posted.find(tag);
    if (!from_anyone_.empty()) receive = PostedQueue::earlier(receive, from_anyone_.find(tag));
    if (receive != nullptr) unpost(*receive);
    return receive;
  }
  // The same, but only if it is the stream's first and names the tag, as it mostly does.
  TransferState *take_first_posted(Stream &stream, std::int32_t tag) {
    return from_anyone_.empty() ? stream.posted.take_first(tag) : nullptr;
  }
  bool holds_messages() const { return !any_tag_line_.empty(); }
  std::size_t wildcard_count() const { return from_anyone_.size(); }
  TransferState *first_wildcard() { return from_anyone_.front(); }

  void hold(Stream &stream, UnexpectedMessage::Owned &&message) {
    if (!tag_lines_.empty() || stream.cancellable) [[unlikely]]
      index(stream, *message);
    any_tag_line_.admit(stream);
    stream.unexpected.push_back(*message.release());
    unexpected_messages += 1;
  }

  // A stream keeps its place in a line unless this message was its first for that line. So the
  // sender that a probe has named stays first until its message is received.
  UnexpectedMessage::Owned release(Stream &stream, UnexpectedMessage &message) {
    const bool was_first = stream.unexpected.front() == &message;
    if (!tag_lines_.empty() || stream.cancellable) [[unlikely]]
      remove_indexed(stream, message);
    else
      stream.unexpected.remove(message);
    unexpected_messages -= 1;
    if (stream.unexpected.empty())
      any_tag_line_.remove(stream);
    else if (was_first)
      any_tag_line_.move_to_back(stream);
    return UnexpectedMessage::Owned(&message);
  }

  // The stream whose turn it is, of those that hold a message for this tag pattern; or null.
  Stream *next_in_line(std::int32_t tag) {
    if (any_tag_line_.empty()) return nullptr;
    return tag == WEFT_ANY_TAG ? &any_tag_line_.front() : next_in_tag_line(tag);
  }

  // Whether any unexpected message is one that its sender can still cancel.
  bool holds_cancellable() const;

  struct Addressed {
    Stream *stream = nullptr;
    std::int32_t rank = -1;
  };
  Addressed &recently_addressed(std::uint32_t rank) { return addressed_[rank % addressed_.size()]; }

  // The stream must hold nothing.
  void erase(const Stream &stream) {
    addressed_ = {};
    streams.erase(stream.peer.number());
  }

  std::unordered_map<weft_peer, Stream> streams;
  bool closed = false; // It lasts only for messages that may yet be cancelled.
  weft_result cancelled_result = WEFT_CANCELLED; // Or the fate of a poisoned context.

private:
  struct Line {
    std::list<Stream *> order;
    std::unordered_map<Stream *, std::list<Stream *>::iterator> places;

    void admit(Stream &stream);
    void remove(Stream &stream);
  };

  PostedQueue &queue_of(const TransferState &receive) {
    return receive.stream != nullptr ? receive.stream->posted : from_anyone_;
  }
  Line *existing_line(std::int32_t tag);
  Stream *next_in_tag_line(std::int32_t tag);
  // These two keep the lines of single tags, and the stream's index for cancels.
  void index(Stream &stream, UnexpectedMessage &message);
  void remove_indexed(Stream &stream, UnexpectedMessage &message);

  std::array<Addressed, 4> addressed_;
  PostedQueue from_anyone_;
  std::uint64_t last_stamp_ = 0;
  IntrusiveQueue<Stream, HoldingMessages> any_tag_line_;
  std::unordered_map<std::int32_t, Line> tag_lines_; // Only for tags that were asked about.
  std::size_t tag_lines_to_tidy_at_ = 0;
};

} // namespace weft::pml
