// What a pml needs of the process around it. A simulation supplies its own.
#pragma once

#include <weft/endpoint.h>

#include <cstdint>
#include <string>

namespace weft::pml {

// Credit is in bytes of the receiver's memory.
struct Settings {
  std::uint64_t window;      // What every stream starts with.
  std::uint64_t peer_window; // What all the streams of one peer start with together.
  std::uint64_t budget;      // For widening windows, over all streams.
  std::uint64_t limit; // On overdrafts, in bytes held. Zero means a quarter of memory_bytes().
  std::uint64_t trickle_per_second;
  std::uint32_t lead_limit; // On the leads of the unanswered sends to one peer.
};

// The earlier of two deadlines, of which zero is none.
inline std::int64_t sooner(std::int64_t one_ns, std::int64_t other_ns) {
  return one_ns == 0 || (other_ns != 0 && other_ns < one_ns) ? other_ns : one_ns;
}

class Environment {
public:
  virtual weft_peer self() const = 0;
  virtual std::uint64_t id_of(weft_peer peer) const { return peer; }
  virtual std::string name_of(weft_peer peer) const { return "rank " + std::to_string(peer); }
  virtual weft_endpoint &endpoint_to(weft_peer peer) = 0;
  // This process's share of its host's memory.
  virtual std::uint64_t memory_bytes() const { return UINT64_MAX; }
  // As weft_endpoint_interrupt(). Processes that never leave Weft need none.
  virtual void interrupt(weft_endpoint & /*to*/) {}
  virtual bool poll() = 0;
  virtual void defer(weft_task &task) = 0;
  virtual std::int64_t now_ns() = 0;
  virtual void warn(const std::string &text) = 0;
  // The peer has broken the protocol.
  [[noreturn]] virtual void reject(weft_peer peer, const char *what) = 0;

protected:
  ~Environment() = default;
};

} // namespace weft::pml
