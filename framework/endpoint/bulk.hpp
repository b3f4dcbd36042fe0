// The bulk transfers with one peer, and the buffers that are exposed to it.
//
// The transport copies a transfer if it can. Otherwise the bytes go as messages:
//
//   write:  Fragment + bytes, ... ->
//   read:   ReadRequest ->   <- Fragment + bytes, ...
//
// A read is a write in the other direction: the reader exposes its own buffer, and asks the peer to
// write there. Fragments are packed straight into the transport, so nothing is held for them.
//
// Bytes on a device pass through a device::Pipeline at either end. But between two devices of one
// host, the reader maps the owner's memory and copies by itself:
//
//   read:   ReadRequest (may_map) ->   <- ReadRequest (exported)   ReadRequest (copied) ->
#pragma once

#include "framework/endpoint/backlog.hpp"
#include "framework/endpoint/id_table.hpp"
#include "framework/memory/device/pipeline.hpp"

#include <cstring>
#include <list>
#include <map>

namespace weft::endpoint {

namespace wire {

struct ReadRequest {
  static constexpr weft_handler_id handler = 13;
  std::uint64_t source_id, offset, size;
  std::uint64_t destination_id, destination_offset;
  enum class Step : std::uint64_t { wants_fragments, may_map, exported, copied } step;
};

struct Fragment {
  static constexpr weft_handler_id handler = 14;
  std::uint64_t destination_id, offset;
};

// The peer has sent what no endpoint would.
struct Malformed {
  const char *what;
};

} // namespace wire

class BulkTransfers {
public:
  BulkTransfers(weft_endpoint &endpoint, Backlog &backlog)
      : endpoint_(endpoint), backlog_(backlog) {}
  ~BulkTransfers();
  BulkTransfers(const BulkTransfers &) = delete;
  BulkTransfers &operator=(const BulkTransfers &) = delete;

  // These four are as in <weft/endpoint.h>. `access` says whether `start` reads or writes.
  weft_region expose(const weft_exposure &exposure);
  const weft_exposure *exposure_of(std::uint64_t id);
  void conceal(std::uint64_t id);
  bool start(weft_bulk &bulk, unsigned access, std::uint32_t skipped = 0);

  void visit_exposures(void (*visit)(void *, const weft_exposure *), void *context);
  // Drops the transfers under way, without calling back. What is exposed stays so.
  void abandon();

  // Handles a message of one of the two kinds above. Throws wire::Malformed.
  template <class Header> void deliver(Bytes message) {
    Header header;
    if (message.size() < sizeof header) throw wire::Malformed{"a message shorter than its header"};
    std::memcpy(&header, message.data(), sizeof header);
    on(header, message.subspan(sizeof header));
  }

private:
  struct Region {
    weft_exposure exposure;
    weft_key key = 0;
    bool has_key = false;
    weft_bulk *read = nullptr; // If it is the destination of a read by fragments.
    std::size_t missing_bytes = 0;
  };
  // Fragments on their way out: those of a write, or the answer to a ReadRequest.
  struct FragmentSender {
    weft_sender sender;      // First, so that it converts to its FragmentSender.
    weft_bulk *write;        // Null for an answer.
    std::uint64_t source_id; // Of an answer.
    std::size_t offset, end; // What is left to send of the source.
    wire::Fragment next_header;
    std::list<FragmentSender>::iterator place;
    std::shared_ptr<device::Pipeline> pipeline; // Null unless the source is on a device.
  };

  void on(wire::ReadRequest request, Bytes rest);
  void post(const wire::ReadRequest &request, Bytes rest = {});
  bool offer_mapping(wire::ReadRequest request, const weft_buffer &source);
  void copy_from_mapping(wire::ReadRequest request, Bytes exported);
  void store_on_device(const wire::Fragment &fragment, const Region &region, Bytes bytes);
  void end_read(std::uint64_t destination_id);
  void on(const wire::Fragment &fragment, Bytes bytes);
  unsigned make_key(const weft_exposure &exposure, weft_key &key) const;
  weft_result copy_directly(weft_bulk &bulk);
  static void on_copied(weft_copy *copy, weft_result result);
  bool start_fragments(weft_bulk &bulk);
  // Each returns whether all fragments have left.
  bool begin(FragmentSender fragments);
  bool send_fragments(FragmentSender &fragments);
  bool send_fragment(FragmentSender &fragments, const weft_buffer &source, std::size_t &size);
  static void resume(weft_sender *sender);
  void finish(const FragmentSender &fragments);
  Region &accessed(std::uint64_t id, unsigned access, std::uint64_t offset, std::uint64_t size);

  weft_endpoint &endpoint_;
  Backlog &backlog_;
  IdTable<Region> regions_;
  std::list<FragmentSender> fragment_senders_; // Those that have had to wait for room.
  // By destination, for reads into a device's memory.
  std::map<std::uint64_t, std::unique_ptr<device::Pipeline>> pipelines_;
};

} // namespace weft::endpoint
