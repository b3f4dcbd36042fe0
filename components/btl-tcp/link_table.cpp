#include "link_table.hpp"

#include <weft/failures.h>
#include <weft/report.h>

#include <sys/epoll.h>

namespace weft::btl_tcp {
namespace {

LinkTable *current = nullptr;

// Outlives the link table, since a deferred task cannot be cancelled.
weft_task flush_task{};

// A job on one host opens no port to the network, unless that is all it may use.
std::vector<Address> addresses_to_listen_on(std::span<const Address> all) {
  std::vector<Address> selected = select(all);
  if (weft_local_count() == weft_peer_count() && std::ranges::any_of(selected, &Address::loopback))
    std::erase_if(selected, [](const Address &address) { return !address.loopback; });
  return selected;
}

template <class T> std::vector<T> look_up(weft_peer peer, const char *key) {
  std::size_t size = 0;
  const auto *bytes = static_cast<const char *>(weft_lookup(peer, key, &size));
  std::vector<T> items(size / sizeof(T));
  std::copy_n(bytes, items.size() * sizeof(T), reinterpret_cast<char *>(items.data()));
  return items;
}

} // namespace

LinkTable::LinkTable(std::uint32_t max_message)
    : max_message_(max_message), host_addresses_(host_addresses()),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      acceptor_(addresses_to_listen_on(host_addresses_), on_accepted) {
  if (!epoll_) fail_for_lack_of_descriptors();
  weft_wake_on(epoll_.get());
  publish_addresses();
  weft_publish_key();
  weft_publish("tcp size", &max_message, sizeof max_message);
  current = this;
}

LinkTable::~LinkTable() {
  current = nullptr;
  weft_wake_off(epoll_.get());
  // The launcher's last fence covers only this job, so a guest may not yet have this process's last
  // message.
  for (auto &[peer, link] : links_)
    if (weft_peer_is_guest(peer)) link.discard_unread();
}

void LinkTable::publish_addresses() const {
  weft_publish("tcp", acceptor_.addresses().data(), acceptor_.addresses().size_bytes());
}

void LinkTable::face_other_hosts() {
  if (!std::ranges::all_of(acceptor_.addresses(), &Address::loopback)) return;
  std::vector<Address> more = select(host_addresses_);
  std::erase_if(more, [](const Address &address) { return address.loopback; });
  acceptor_.listen(more);
  publish_addresses();
}

void LinkTable::forget(weft_peer guest) {
  const auto found = links_.find(guest);
  if (found == links_.end()) return;
  Link &link = found->second;
  remove_connection(link);
  std::erase(turns_, &link);
  std::erase(active_, &link);
  links_.erase(found);
}

bool LinkTable::is_flushed() const {
  return std::ranges::all_of(links_, [](const auto &entry) { return entry.second.is_flushed(); });
}

Link *LinkTable::link_to(weft_peer peer) {
  if (const auto found = links_.find(peer); found != links_.end()) return &found->second;
  const auto addresses = look_up<Address>(peer, "tcp");
  if (addresses.empty()) {
    weft_because(WEFT_DECLINED, "it does not use tcp");
    return nullptr;
  }
  auto candidates = in_order_of_preference(addresses, host_addresses_, weft_peer_is_local(peer));
  // A launcher may take one host for two, as Hydra does if it is listed twice.
  if (candidates.empty() &&
      std::strcmp(weft_peer_hostname(peer), weft_peer_hostname(weft_self())) == 0)
    candidates = in_order_of_preference(addresses, host_addresses_, true);
  if (candidates.empty()) {
    std::string hosts;
    for (const Address &address : addresses) hosts += " " + address.socket_address.host();
    weft_because(WEFT_DECLINED, "all of its addresses lead to this host:%s", hosts.c_str());
    return nullptr;
  }
  const std::size_t size = std::max(max_message_, look_up<std::uint32_t>(peer, "tcp size").at(0));
  return &links_.try_emplace(peer, *this, peer, std::move(candidates), size).first->second;
}

void LinkTable::on_accepted(weft_peer peer, Socket socket, const wire::Handshake &hello) {
  if (weft_peer_has_failed(peer)) return;
  if (Link *link = current->link_to(peer)) link->answer(std::move(socket), hello);
}

void LinkTable::add_to_epoll(Link &link) const {
  epoll_event event{.events = EPOLLIN, .data = {.ptr = &link}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, link.fd(), &event) != 0 && errno != EEXIST)
    weft_fatal("rank %d cannot watch a socket: %m", weft_peer_rank(weft_self()));
}

void LinkTable::add_connection(Link &link) {
  if (link.has_other_addresses())
    health_interval_ = std::min<Duration>(health_interval_, Link::failover_delay / 3);
  direct_.push_back(&link);
  many_ |= direct_.size() > most_read_directly;
  if (many_ || armed_)
    for (Link *each : direct_) add_to_epoll(*each);
  if (many_) direct_.clear();
}

void LinkTable::remove_connection(Link &link) {
  std::erase(direct_, &link);
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, link.fd(), nullptr);
}

void LinkTable::check_health() {
  for (auto &entry : links_)
    if (entry.second.check_health()) watch_health();
}

void LinkTable::flush_soon() {
  if (flush_task.run != nullptr) return;
  flush_task.run = [](weft_task *task) {
    task->run = nullptr;
    if (current == nullptr) return;
    for (Link *link : current->active_) link->flush();
  };
  weft_defer(&flush_task);
}

void LinkTable::choose_turns() {
  ++round_;
  for (Link *link : turns_) link->round = round_;
  const auto add_turn = [this](Link *link) {
    if (std::exchange(link->round, round_) != round_) turns_.push_back(link);
  };
  for (Link *link : direct_) add_turn(link);
  if (!many_) return;
  std::array<epoll_event, 256> events; // NOLINT(*-member-init): zeroing would cost every poll.
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int index = 0; index < count; ++index) add_turn(static_cast<Link *>(events[index].data.ptr));
}

bool LinkTable::progress_links() {
  bool busy = false;
  // By index, since progress on one link can activate another.
  for (std::size_t index = 0; index < active_.size(); ++index) // NOLINT(modernize-loop-convert)
    busy |= active_[index]->progress();
  std::erase_if(active_, [](Link *link) { return !(link->is_active = link->needs_progress()); });
  return busy;
}

bool LinkTable::poll() {
  bool busy = !active_.empty() && progress_links();
  choose_turns();
  for (Link *link : turns_) busy |= link->take_turn();
  std::erase_if(turns_, [](const Link *link) { return !link->has_frames(); });
  return busy;
}

void LinkTable::arm() {
  armed_ = true;
  for (Link *link : direct_) add_to_epoll(*link);
  for (Link *link : active_) link->hand_to_service();
}

void LinkTable::disarm() {
  armed_ = false;
  for (const Link *link : direct_) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, link->fd(), nullptr);
}

} // namespace weft::btl_tcp
