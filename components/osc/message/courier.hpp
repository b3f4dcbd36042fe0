// All windows' traffic to one peer.
#pragma once

#include "wire.hpp"

#include <weft/buffers.hpp>

#include <deque>
#include <vector>

namespace weft::osc_message {

// A request that finds no room stays with its sender. An answer cannot, since a handler may not
// wait, so it is copied; the peer's limit on what it fetches at once bounds those copies.
class Courier {
public:
  class Sender {
  public:
    // There may be room again.
    virtual void resume() = 0;

  protected:
    ~Sender() = default;
  };

  // Part of a buffer's stream.
  struct Payload {
    Buffer buffer;
    std::size_t offset, size;
  };

  static Courier &to(weft_peer peer);
  static void on_room(weft_peer peer);
  static void dismiss(weft_peer peer);
  static void dismiss_all();

  explicit Courier(weft_peer peer);
  ~Courier();
  Courier(const Courier &) = delete;
  Courier &operator=(const Courier &) = delete;

  const weft_route &route() const { return route_; }
  std::uint64_t transport() const { return transport_; }
  // The longest message that is worth sending in one piece.
  std::size_t room() const { return room_; }

  // Returns false if there is no room, and then resumes the sender later, unless it withdraws.
  bool request(Sender &sender, Span head, const Payload &payload, unsigned flags);
  void withdraw(Sender &sender) { std::erase(refused_, &sender); }

  void answer(const wire::Answer &answer, Span data = {});

private:
  bool send(weft_handler_id handler, Span head, const Payload &payload, unsigned flags);
  void catch_up();

  const weft_route &route_;
  std::uint64_t transport_;
  std::size_t room_;
  std::deque<std::vector<std::byte>> unsent_answers_;
  std::vector<Sender *> refused_;
};

} // namespace weft::osc_message
