#include "link_table.hpp"

#include <weft/failures.h>
#include <weft/params.hpp>
#include <weft/report.h>

#include <rdma/fi_errno.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace weft::btl_ofi {
namespace {

using namespace std::chrono_literals;

// How often the service thread looks whether the program still polls. If it does not, and the
// provider has no descriptor, the pauses between looks grow from the shortest to the longest.
constexpr auto look_interval = 4ms;
constexpr std::chrono::nanoseconds shortest_pause = 50us, longest_pause = 10ms;

constexpr const char *address_key = "ofi", *provider_key = "ofi provider";

std::uint64_t draw_key() {
  std::uint64_t key = 0;
  while (getrandom(&key, sizeof key, 0) < 0) continue;
  return key;
}

} // namespace

LinkTable::LinkTable(Info provider, std::size_t max_message, int receive_buffers, int send_buffers)
    : endpoint_(std::move(provider), sizeof(wire::Header) + max_message, receive_buffers,
                send_buffers),
      provider_name_(endpoint_.provider().fabric_attr->prov_name) {
  const std::string address = endpoint_.address();
  weft_publish(address_key, address.data(), address.size());
  weft_publish(provider_key, provider_name_.data(), provider_name_.size());
  weft_publish_key();
  timer_.start(look_interval);
}

// Waits up to a second for guests to get their last messages, since the launcher's last fence
// covers only this job.
LinkTable::~LinkTable() {
  const std::int64_t deadline_ns = weft_now() + Duration(1s).count();
  for (auto &[peer, link] : links_)
    while (weft_peer_is_guest(peer) && !link.has_all_arrived() && weft_now() < deadline_ns) {
      link.progress();
      read_completions(0);
      usleep(100);
    }
}

Link *LinkTable::link_to(weft_peer peer) {
  if (const auto found = links_.find(peer); found != links_.end()) return &found->second;
  std::size_t size = 0;
  const auto *name = static_cast<const char *>(weft_lookup(peer, provider_key, &size));
  if (const std::string theirs(name, size); theirs != provider_name_) {
    weft_because(WEFT_DECLINED, "one has the provider %s and the other has %s",
                 std::min(theirs, provider_name_).c_str(),
                 std::max(theirs, provider_name_).c_str());
    return nullptr;
  }
  const bool is_within_reach = weft_peer_is_local(peer) || provider_name_ != "shm";
  const auto address =
      is_within_reach ? endpoint_.add_peer(weft_lookup(peer, address_key, &size)) : std::nullopt;
  if (!address) {
    weft_because(WEFT_DECLINED, "the provider %s does not reach it", provider_name_.c_str());
    return nullptr;
  }
  has_had_guests_ |= weft_peer_is_guest(peer);
  Link &link = links_.try_emplace(peer, endpoint_, peer, *address, draw_key()).first->second;
  return links_by_key_[link.own_key()] = &link;
}

void LinkTable::forget(weft_peer guest) {
  const auto found = links_.find(guest);
  if (found == links_.end()) return;
  links_by_key_.erase(found->second.own_key());
  std::erase(active_, &found->second);
  links_.erase(found);
}

// Ignores peers that have ended: they need no more messages, and can acknowledge none.
bool LinkTable::is_flushed() {
  bool flushed = true;
  for (auto &[peer, link] : links_) {
    if (link.has_all_arrived() || !weft_peer_is_presumed_alive(peer)) continue;
    activate(link);
    flushed = false;
  }
  return flushed;
}

void LinkTable::activate(Link &link) {
  if ((link.has_work() || link.has_next_message()) && !std::exchange(link.is_active, true))
    active_.push_back(&link);
  if (!timer_.running()) timer_.start(look_interval);
}

// ---- Polling ----

bool LinkTable::poll() { return progress(++round_); }

bool LinkTable::progress(std::uint64_t round) {
  bool busy = read_completions(round);
  if (active_.empty()) return busy;
  // By index, since progress on one link can activate another.
  for (std::size_t index = 0; index < active_.size(); ++index) { // NOLINT(modernize-loop-convert)
    if (round != 0) busy |= active_[index]->give_turn(round);
    busy |= active_[index]->progress();
  }
  std::erase_if(active_, [](Link *link) {
    return !(link->is_active = link->has_work() || link->has_next_message());
  });
  return busy;
}

bool LinkTable::read_completions(std::uint64_t round) {
  constexpr int most_batches = 64;
  // NOLINTNEXTLINE(*-member-init): zeroing would cost every poll.
  std::array<Endpoint::Completion, 16> space;
  for (int batch = 0; batch < most_batches; ++batch) {
    const std::span completions = endpoint_.read_completions(space);
    for (const Endpoint::Completion &completion : completions) complete(completion, round);
    if (completions.size() < space.size()) return batch != 0 || !completions.empty();
  }
  return true;
}

void LinkTable::complete(const Endpoint::Completion &completion, std::uint64_t round) {
  const bool peer_is_unknown =
      completion.operation == nullptr || completion.operation->kind == Operation::Kind::receive;
  // Only a stranger's message can be too long.
  if (peer_is_unknown && completion.error != 0 && completion.error != -FI_ETRUNC)
    note_lost_message(completion.error);
  if (completion.operation == nullptr) return;
  Operation &operation = *completion.operation;
  weft_copy *const copy = operation.copy;
  if (operation.kind == Operation::Kind::receive) {
    take(operation.bytes.first(completion.size), round);
  } else if (completion.error != 0) {
    if (const auto link = links_.find(operation.peer); link != links_.end())
      link->second.fail(completion.error);
  }
  endpoint_.release(operation);
  if (copy != nullptr && completion.error == 0) copy->done(copy, WEFT_OK);
}

// A message has failed, and the provider does not say whose. That is harmless if a guest has ended,
// or if the job is ending. Otherwise it ends the job, after a delay in which the launcher can name
// a rank that has died.
void LinkTable::note_lost_message(int error) {
  if (has_had_guests_ || loss_timer_.running()) return;
  loss_ = error;
  loss_timer_.start(3s);
}

void LinkTable::fail_for_lost_message() {
  // In a job that tolerates failures, the message may be one of a rank that has died.
  for (weft_peer rank = 0; rank < weft_peer_count(); ++rank)
    if (weft_peer_has_failed(rank)) return;
  weft_fatal("rank %d on %s has lost a message: libfabric's provider %s says: %s",
             weft_peer_rank(weft_self()), weft_peer_hostname(weft_self()), provider_name_.c_str(),
             error_in_words(loss_).c_str());
}

// Hands a packet to its link. One that has no link's key and is no peer's Hello is dropped.
void LinkTable::take(std::span<const std::byte> packet, std::uint64_t round) {
  wire::Header header{};
  if (packet.size() < sizeof header) return;
  std::memcpy(&header, packet.data(), sizeof header);
  packet = packet.subspan(sizeof header);
  Link *link = nullptr;
  if (wire::Hello hello{};
      header.kind == wire::Header::Kind::hello && packet.size() == sizeof hello) {
    std::memcpy(&hello, packet.data(), sizeof hello);
    const weft_peer peer = weft_verify(hello.statement.sender, &hello.statement,
                                       sizeof hello.statement, hello.proof.data());
    link = peer != WEFT_STRANGER && !weft_peer_has_failed(peer) ? link_to(peer) : nullptr;
    if (link != nullptr) link->take_hello(hello.statement.key);
  } else if (const auto found = links_by_key_.find(header.key); found != links_by_key_.end()) {
    link = found->second;
    link->take(header, packet, round);
  }
  link != nullptr ? activate(*link) : weft_log("btl", 1, "ofi: dropped a stranger's message");
}

// ---- The service thread ----

void LinkTable::serve() {
  // Stops watching while the program polls, since each of its messages would wake this thread.
  if (std::exchange(round_at_last_look_, round_) != round_ && sleepers_ == 0) {
    weft_found_nothing();
    watch_.reset(); // Even one that is not armed costs the kernel time for each message.
    return timer_.start(look_interval);
  }
  if (progress(0))
    pause_ = {};
  else
    weft_found_nothing();
  await_work();
}

void LinkTable::await_work() {
  const bool descriptor_will_tell = endpoint_.wait_descriptor() >= 0 && endpoint_.may_wait();
  if (descriptor_will_tell && !watch_)
    watch_ = watch<&LinkTable::on_event>(*this, endpoint_.wait_descriptor(), EPOLLONESHOT);
  if (descriptor_will_tell) weft_watch_change(watch_.get(), EPOLLIN | EPOLLONESHOT);
  pause_ = std::clamp(pause_ + pause_ / 2, shortest_pause, longest_pause);
  if (!descriptor_will_tell || endpoint_.has_operations() ||
      std::ranges::any_of(active_, &Link::has_work))
    timer_.start(pause_);
  else
    timer_.cancel();
}

void LinkTable::arm() {
  ++sleepers_;
  pause_ = {};
  await_work();
}

} // namespace weft::btl_ofi
