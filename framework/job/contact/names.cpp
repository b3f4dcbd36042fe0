#include "framework/job/contact/names.hpp"

#include "framework/base/report/report.hpp"
#include "framework/host/local_socket.hpp"
#include "framework/job/contact/awaiting.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/fields.hpp"

#include <weft/progress.hpp>

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>

namespace weft::contact::names {
namespace {

// On a host, a name is a Unix socket that its publisher answers. So it needs no daemon and no file,
// and it ends with its publisher.
std::string address_of(const std::string &service) {
  return fmt::format("{}weft-name/{}/{:x}", '\0', geteuid(), job::fingerprint(service));
}

struct Entry {
  void answer_callers(std::uint32_t /*events*/) {
    while (const Descriptor caller = host::local_socket::accept(listener))
      host::local_socket::send(caller, std::as_bytes(std::span(value.c_str(), value.size() + 1)),
                               {});
  }

  std::string value;
  bool with_launcher = false;
  Descriptor listener; // Empty if another job has the name on this host.
  Watch watch;
};

// Never destroyed, since a program may finalize from an exit handler.
std::map<std::string, Entry> &published() {
  static auto *all = new std::map<std::string, Entry>;
  return *all;
}

std::optional<std::string> ask_this_host(const std::string &service) {
  constexpr std::int64_t patience_ns = 10'000'000'000;
  constexpr std::size_t longest_value = 4096;
  const Descriptor socket = host::local_socket::connect(address_of(service));
  pollfd answer{.fd = socket.get(), .events = POLLIN};
  if (!socket || !await_sockets({&answer, 1}, weft_now() + patience_ns)) return std::nullopt;
  std::string value(longest_value, '\0');
  const ssize_t size = recv(socket.get(), value.data(), value.size(), MSG_DONTWAIT);
  if (size <= 0) return std::nullopt;
  return value.substr(0, size - 1);
}

} // namespace

void publish(const std::string &service, const std::string &value) {
  Descriptor listener = host::local_socket::listen(address_of(service));
  if (!listener && errno != EADDRINUSE) throw std::runtime_error(report::system_error());
  if (published().contains(service)) throw std::runtime_error("it is published already");

  const weft_boot &boot = job::exchange::launcher();
  const weft_result result =
      boot.publish != nullptr ? boot.publish(service.c_str(), value.c_str()) : WEFT_DECLINED;
  if (result == WEFT_FAILED) throw std::runtime_error(weft_last_error());
  if (result == WEFT_DECLINED && !listener)
    throw std::runtime_error("another process on this host has published it");

  Entry &entry = published()[service] = {value, result == WEFT_OK, std::move(listener)};
  if (entry.listener)
    entry.watch = watch<&Entry::answer_callers>(entry, entry.listener.get(), EPOLLIN | EPOLLET);
}

void unpublish(const std::string &service, const std::string &value) {
  const auto found = published().find(service);
  if (found == published().end()) throw std::runtime_error("this process has not published it");
  if (found->second.value != value) throw std::runtime_error("it is published for another port");
  if (found->second.with_launcher) job::exchange::launcher().unpublish(service.c_str());
  published().erase(found);
}

std::optional<std::string> look_up(const std::string &service) {
  const weft_boot &boot = job::exchange::launcher();
  const char *value = nullptr;
  if (boot.look_up != nullptr && boot.look_up(service.c_str(), &value) == WEFT_OK) return value;
  return ask_this_host(service);
}

void unpublish_all() {
  while (!published().empty())
    unpublish(published().begin()->first, published().begin()->second.value);
}

} // namespace weft::contact::names
