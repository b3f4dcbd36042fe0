#include "tools/status_client/client.hpp"

#include "framework/host/local_socket.hpp"
#include "framework/status/server.hpp"
#include "framework/status/words.hpp"
#include "tools/status_client/absences.hpp"

#include <poll.h>

#include <fstream>
#include <set>
#include <sstream>

namespace weft::status {
namespace {

namespace local_socket = host::local_socket;

std::optional<Snapshot> await_snapshot(const Descriptor &socket, std::int64_t deadline_ns) {
  pollfd readable{.fd = socket.get(), .events = POLLIN};
  const auto left_ms =
      static_cast<int>(std::max<std::int64_t>(deadline_ns - weft_now(), 0) / 1'000'000);
  Snapshot snapshot{};
  std::vector<Descriptor> fds;
  if (!socket || poll(&readable, 1, left_ms) <= 0 ||
      local_socket::receive(socket, std::as_writable_bytes(std::span(&snapshot, 1)), fds) !=
          local_socket::Outcome::done)
    return std::nullopt;
  return snapshot;
}

} // namespace

std::map<std::string, std::vector<RankAddress>> find_jobs() {
  // A name ends its line, and appears again for each connection.
  const std::string marker = " @" + address_prefix();
  std::set<std::string> names;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);)
    if (const std::size_t at = line.find(marker); at != std::string::npos)
      names.insert(line.substr(at + marker.size()));

  std::map<std::string, std::vector<RankAddress>> jobs;
  for (const std::string &name : names) {
    RankAddress contact{.address = '\0' + address_prefix() + name};
    std::istringstream fields(name);
    std::string key;
    char slash = 0;
    if (std::getline(fields, key, '/') >> contact.rank >> slash >> contact.pid)
      jobs[key].push_back(contact);
  }
  for (auto &job : jobs)
    std::sort(
        job.second.begin(), job.second.end(),
        [](const RankAddress &one, const RankAddress &other) { return one.rank < other.rank; });
  return jobs;
}

std::vector<Reply> ask(std::span<const RankAddress> contacts, std::chrono::nanoseconds patience) {
  constexpr std::size_t at_once = 256;
  std::vector<Reply> replies;
  while (!contacts.empty()) {
    const auto batch = contacts.first(std::min(contacts.size(), at_once));
    contacts = contacts.subspan(batch.size());
    std::vector<Descriptor> sockets;
    for (const RankAddress &contact : batch)
      sockets.push_back(local_socket::connect(contact.address));
    const std::int64_t deadline_ns = weft_now() + patience.count();
    for (std::size_t index = 0; index < batch.size(); ++index)
      replies.push_back({batch[index], await_snapshot(sockets[index], deadline_ns)});
  }
  return replies;
}

std::string in_words(const std::vector<Reply> &replies) {
  std::string text;
  for (const Reply &reply : replies)
    text += reply.snapshot ? in_words(*reply.snapshot)
                           : fmt::format("rank {} (pid {}) does not answer: it is stopped, or in a "
                                         "long copy or reduction\n",
                                         reply.contact.rank, reply.contact.pid);

  std::vector<Snapshot> answers;
  for (const Reply &reply : replies)
    if (reply.snapshot) answers.push_back(*reply.snapshot);
  for (const std::string &absence : absences(answers)) text += absence + '\n';
  return text;
}

} // namespace weft::status
