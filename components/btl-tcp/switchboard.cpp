#include "switchboard.hpp"

#include <weft/report.h>

#include <sys/epoll.h>

namespace weft::btl_tcp {
namespace {

Switchboard *current = nullptr;

// Outlives the switchboard, since a deferred task cannot be taken back.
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

Switchboard::Switchboard(std::uint32_t max_message)
    : max_message_(max_message), host_addresses_(host_addresses()),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      door_(addresses_to_listen_on(host_addresses_), on_called) {
  if (!epoll_) fail_for_lack_of_descriptors();
  weft_wake_on(epoll_.get());
  publish_addresses();
  weft_publish("tcp size", &max_message, sizeof max_message);
  current = this;
}

Switchboard::~Switchboard() {
  current = nullptr;
  weft_wake_off(epoll_.get());
  // No fence of the launcher says that a guest has got this process's last message.
  for (auto &[peer, link] : links_)
    if (weft_peer_is_guest(peer)) link.close_gently();
}

void Switchboard::publish_addresses() const {
  weft_publish("tcp", door_.addresses().data(), door_.addresses().size_bytes());
}

void Switchboard::face_other_hosts() {
  if (!std::ranges::all_of(door_.addresses(), &Address::loopback)) return;
  std::vector<Address> more = select(host_addresses_);
  std::erase_if(more, [](const Address &address) { return address.loopback; });
  door_.listen(more);
  publish_addresses();
}

void Switchboard::forget(weft_peer guest) {
  const auto found = links_.find(guest);
  if (found == links_.end()) return;
  Link &link = found->second;
  remove_connection(link);
  std::erase(turns_, &link);
  std::erase(attended_, &link);
  links_.erase(found);
}

bool Switchboard::is_flushed() const {
  return std::ranges::all_of(links_, [](const auto &entry) { return entry.second.is_flushed(); });
}

Link *Switchboard::link_to(weft_peer peer) {
  if (const auto found = links_.find(peer); found != links_.end()) return &found->second;
  const auto addresses = look_up<Address>(peer, "tcp");
  if (addresses.empty()) {
    weft_because(WEFT_DECLINED, "it does not use tcp");
    return nullptr;
  }
  auto endpoints = by_promise(addresses, host_addresses_, weft_peer_is_local(peer));
  // A launcher may take one host for two, as Hydra does if it is listed twice.
  if (endpoints.empty() &&
      std::strcmp(weft_peer_hostname(peer), weft_peer_hostname(weft_self())) == 0)
    endpoints = by_promise(addresses, host_addresses_, true);
  if (endpoints.empty()) {
    std::string hosts;
    for (const Address &address : addresses) hosts += " " + address.endpoint.host();
    weft_because(WEFT_DECLINED, "all of its addresses lead to this host:%s", hosts.c_str());
    return nullptr;
  }
  const std::size_t size = std::max(max_message_, look_up<std::uint32_t>(peer, "tcp size").at(0));
  return &links_.try_emplace(peer, *this, peer, std::move(endpoints), size).first->second;
}

void Switchboard::on_called(weft_peer peer, Socket socket) {
  if (Link *link = current->link_to(peer)) link->answer(std::move(socket));
}

void Switchboard::on_connected(weft_peer peer, Socket socket) {
  current->link_to(peer)->establish(std::move(socket));
}

void Switchboard::enrol(Link &link) const {
  epoll_event event{.events = EPOLLIN, .data = {.ptr = &link}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, link.fd(), &event) != 0 && errno != EEXIST)
    weft_fatal("rank %d cannot watch a socket: %m", weft_peer_rank(weft_self()));
}

void Switchboard::add_connection(Link &link) {
  if (!health_.running()) check_health();
  direct_.push_back(&link);
  many_ |= direct_.size() > most_read_directly;
  if (many_ || armed_)
    for (Link *each : direct_) enrol(*each);
  if (many_) direct_.clear();
}

void Switchboard::remove_connection(Link &link) {
  std::erase(direct_, &link);
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, link.fd(), nullptr);
}

void Switchboard::check_health() {
  for (auto &entry : links_) entry.second.check_health();
  health_.start(*link_timeout / 4);
}

void Switchboard::flush_soon() {
  if (flush_task.run != nullptr) return;
  flush_task.run = [](weft_task *task) {
    task->run = nullptr;
    if (current == nullptr) return;
    for (Link *link : current->attended_) link->flush();
  };
  weft_defer(&flush_task);
}

void Switchboard::choose_turns() {
  ++round_;
  for (Link *link : turns_) link->round = round_;
  const auto give_turn = [this](Link *link) {
    if (std::exchange(link->round, round_) != round_) turns_.push_back(link);
  };
  for (Link *link : direct_) give_turn(link);
  if (!many_) return;
  std::array<epoll_event, 256> events; // NOLINT(*-member-init): zeroing would cost every poll.
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (int index = 0; index < count; ++index)
    give_turn(static_cast<Link *>(events[index].data.ptr));
}

bool Switchboard::attend_links() {
  bool busy = false;
  // By index, since attending to one link can list another.
  for (std::size_t index = 0; index < attended_.size(); ++index) // NOLINT(modernize-loop-convert)
    busy |= attended_[index]->attend();
  std::erase_if(attended_, [](Link *link) { return !(link->listed = link->needs_attention()); });
  return busy;
}

bool Switchboard::poll() {
  bool busy = !attended_.empty() && attend_links();
  choose_turns();
  for (Link *link : turns_) busy |= link->take_turn();
  std::erase_if(turns_, [](const Link *link) { return !link->has_frames(); });
  return busy;
}

void Switchboard::arm() {
  armed_ = true;
  for (Link *link : direct_) enrol(*link);
  for (Link *link : attended_) link->hand_to_service();
}

void Switchboard::disarm() {
  armed_ = false;
  for (const Link *link : direct_) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, link->fd(), nullptr);
}

} // namespace weft::btl_tcp
