// This process's one libfabric endpoint, through which it reaches all peers, and its buffers.
#pragma once

#include "libfabric.hpp"

#include <weft/btl.h>

#include <list>
#include <optional>
#include <span>
#include <vector>

namespace weft::btl_ofi {

// Null where the provider needs none. Shared, since a send may outlast the exposure of its bytes.
using Registration = std::shared_ptr<fid_mr>;

// What the provider is asked to do. It stays in place until its completion has been read.
struct Operation {
  enum class Kind { receive, send, receive_bulk, send_bulk };

  fi_context2 context{}; // First, since a completion points to it. It is the provider's to use.
  Kind kind{};
  weft_peer peer = 0; // Unless it is a `receive`.
  std::span<std::byte> bytes;

  // A bulk transfer goes straight between the program's buffers, and is matched by a tag of its
  // own.
  std::uint64_t tag = 0;
  weft_copy *copy = nullptr;
  Registration registration;
  std::list<Operation>::iterator place;
};

class Endpoint {
public:
  struct Completion {
    Operation *operation; // Null if an injected message has failed.
    std::size_t size;     // Of what was received.
    int error;            // Negative, or zero.
  };

  // Throws std::runtime_error.
  Endpoint(Info provider, std::size_t buffer_size, int receive_buffers, int send_buffers);

  const fi_info &provider() const { return *provider_; }
  std::string address() const;
  std::optional<fi_addr_t> add_peer(const void *address);
  void remove_peer(fi_addr_t address);

  // Null if all are in use. Its bytes are those of the whole buffer.
  Operation *take_send_buffer();
  bool has_send_buffer() const { return !idle_sends_.empty(); }
  // Returns an error if the provider cannot take the bytes as they are, and otherwise 0.
  ssize_t register_memory(std::span<std::byte> bytes, std::uint64_t access,
                          Registration &registration);
  Operation &keep(Operation bulk);
  // Ends an operation that has completed, or was never started. A `receive` starts again at the
  // next poll, so that the answer to its message need not wait for that.
  void release(Operation &operation);

  // Returns 0, -FI_EAGAIN or another error. A send that ends at once has been released.
  ssize_t start(Operation &operation, fi_addr_t to = FI_ADDR_UNSPEC);

  // Also makes the provider progress. Returns the completions that it has filled in.
  std::span<Completion> read_completions(std::span<Completion> space);
  bool has_operations() const {
    return !bulks_.empty() || !unposted_.empty() || idle_sends_.size() != send_count_;
  }

  // Readable when the provider wants to progress, or -1 if it cannot tell.
  int wait_descriptor() const { return wait_descriptor_; }
  // Must say yes before the descriptor is waited for.
  bool may_wait();

private:
  void open_queue();
  void post_receives();

  // In this order, so that the endpoint closes first, and nothing is written to freed memory.
  Info provider_;
  std::size_t buffer_size_, send_count_;
  std::unique_ptr<std::byte[]> buffers_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Registration registration_;
  std::vector<Operation> pooled_;
  std::list<Operation> bulks_;
  Owned<fid_ep> endpoint_;

  std::vector<Operation *> idle_sends_;
  std::vector<Operation *> unposted_; // Receives that have yet to start again.
  std::uint64_t next_key_ = 1;
  int wait_descriptor_ = -1;
};

} // namespace weft::btl_ofi
