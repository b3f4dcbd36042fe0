#include "link.hpp"

namespace weft::btl_openib {
namespace {

template <class Record> Record load(const std::byte *bytes) {
  Record record{};
  std::memcpy(&record, bytes, sizeof record);
  return record;
}

} // namespace

bool Link::make_room(std::size_t size) {
  if (sends.is_open()) sends.adapter().reap();
  if (sends.can_send(size)) return true;
  refused_ = std::min(size, refused_.value_or(size));
  return false;
}

void Link::on_own_record(const ibv_wc &completion, weft_handler_id handler,
                         const std::byte *bytes) {
  if (completion.status != IBV_WC_SUCCESS)
    failure.report_soon(completion.status);
  else if (handler == WriteRequest::handler)
    exposures.on(load<WriteRequest>(bytes));
  else if (handler == WriteAck::handler)
    copies.on(load<WriteAck>(bytes));
  else
    has_received_fin_ = true;
}

void Link::give_up(const std::string &cause) {
  if (sends.was_ever_open() || copies.pending()) return failure.report(cause);
  refused_.reset();
  weft_btl_unreachable(peer, failure.in_full(cause).c_str());
}

} // namespace weft::btl_openib
