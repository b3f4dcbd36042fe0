#include "tools/mpiexec/pmi_server.hpp"

#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace weft::mpiexec {
namespace {

constexpr std::size_t longest_value = 16384;
constexpr std::size_t longest_request = 2 << 20;

struct Received {
  ssize_t count;
  pid_t sender; // As mpiexec sees it, even if the sender is in a container.
};

Received receive(int socket, std::array<char, 4096> &buffer) {
  iovec data{.iov_base = buffer.data(), .iov_len = buffer.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  const ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT);
  ucred credentials{.pid = -1};
  if (const cmsghdr *item = count > 0 ? CMSG_FIRSTHDR(&header) : nullptr)
    std::memcpy(&credentials, CMSG_DATA(item), sizeof credentials);
  return {.count = count, .sender = credentials.pid};
}

std::string draw_seed() {
  std::string seed(WEFT_SEED_SIZE, '\0');
  checked(static_cast<int>(getrandom(seed.data(), seed.size(), 0)), "draw random bytes");
  return seed;
}

// How many processes could usefully run at once.
int universe_size(int job_size) {
  constexpr const char *variable = "MPIEXEC_UNIVERSE_SIZE";
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  int size = CPU_COUNT(&cpus);
  if (const std::string text = environment_value(variable); !text.empty())
    in_context(variable, [&] { size = parse_count(text); });
  const bool has_parent = !environment_value(WEFT_PARENT_VARIABLE).empty();
  return std::max(size, job_size + has_parent);
}

} // namespace

PmiServer::PmiServer(EventLoop &loop, Observer &observer, int job_size)
    : loop_(loop), observer_(observer), job_name_(fmt::format("weft-{}", getpid())),
      universe_size_(universe_size(job_size)), clients_(job_size) {
  store_["PMI_process_mapping"] = fmt::format("(vector,(0,1,{}))", job_size);
}

Descriptor PmiServer::connect(int rank, int program_number) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
  Descriptor ranks_end(ends[1]);
  Client &client = clients_[rank]; // It may have had a connection before, and keeps its rounds.
  client.socket = Descriptor(ends[0]);
  client.received = {};
  client.program_number = program_number;
  const int on = 1;
  setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  loop_.watch(ends[0], [this, rank] { serve(rank); });
  return ranks_end;
}

void PmiServer::serve(int rank) {
  Client &client = clients_[rank];
  std::array<char, 4096> buffer;
  while (client.socket) {
    const auto [count, sender] = receive(client.socket.get(), buffer);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) {
      disconnect(rank);
      note_mpi_process_end(rank);
      return observer_.on_hang_up(rank);
    }
    client.received.add({buffer.data(), static_cast<std::size_t>(count)});
    while (const std::optional<pmi::WireMessage> message = client.received.take())
      handle(rank, *message, sender);
    if (client.received.unread_bytes() > longest_request) {
      disconnect(rank);
      observer_.on_misuse(rank, "wrote an endless line to PMI_FD");
    }
  }
}

void PmiServer::handle(int rank, const pmi::WireMessage &message, pid_t sender) {
  Client &client = clients_[rank];
  const std::string_view command = message.command();
  if (command == "get") {
    const auto found = store_.find(std::string(message.field("key")));
    answer(rank, found == store_.end() ? "cmd=get_result rc=1 msg=no_such_key"
                                       : "cmd=get_result rc=0 value=" + found->second);
  } else if (command == "put") {
    const std::string_view value = message.field("value");
    if (value.size() > longest_value) return answer(rank, "cmd=put_result rc=1 msg=too_long");
    store_[std::string(message.field("key"))] = value;
    answer(rank, "cmd=put_result rc=0");
  } else if (command == "barrier_in") {
    enter_barrier(rank);
  } else if (command == "init") {
    join(rank, sender);
  } else if (command == "get_maxes") {
    answer(rank, fmt::format("cmd=maxes rc=0 kvsname_max=256 keylen_max=256 vallen_max={}",
                             longest_value));
  } else if (command == "get_my_kvsname") {
    answer(rank, "cmd=my_kvsname rc=0 kvsname=" + job_name_);
  } else if (command == "get_appnum") {
    answer(rank, fmt::format("cmd=appnum rc=0 appnum={}", client.program_number));
  } else if (command == "get_universe_size") {
    answer(rank, fmt::format("cmd=universe_size rc=0 size={}", universe_size_));
  } else if (command == "finalize") {
    client.finalized = true;
    answer(rank, "cmd=finalize_ack rc=0");
    leave(rank);
  } else if (command == "announce") {
    client.announced = true;
    client.may_exit = message.number("may_exit", 0) != 0;
    answer(rank, "cmd=announced rc=0");
    end_full_barriers();
  } else if (command == "stage") {
    const weft_stage stage = stage_of(message.number("rank", -1), client.round);
    answer(rank, fmt::format("cmd=stage rc=0 stage={}", static_cast<int>(stage)));
  } else if (command == "spawn") {
    spawn(rank, message);
  } else if (command == "tell") {
    observer_.on_tell(message.decoded("text"));
  } else if (command == "abort") {
    observer_.on_abort(rank, message.number("exitcode", 1), message.decoded("text"));
  } else {
    disconnect(rank);
    observer_.on_misuse(rank, fmt::format("sent a PMI request that mpiexec does not serve: {}",
                                          message.line().substr(0, 60)));
  }
}

void PmiServer::join(int rank, pid_t sender) {
  Client &client = clients_[rank];
  if (client.mpi_process != 0 && kill(client.mpi_process, 0) != 0) note_mpi_process_end(rank);
  if (client.mpi_process != 0)
    return observer_.on_misuse(rank, "started a second MPI program before the first one had "
                                     "called MPI_Finalize");
  client.mpi_process = sender;
  client.finalized = client.announced = client.may_exit = false;
  client.has_passed_fence = clients_.size() == 1;
  if (++client.round > std::ssize(seeds_)) seeds_.push_back(draw_seed());
  answer(rank, fmt::format("cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1 "
                           "weft_launcher={} weft_round={} weft_seed={}",
                           getpid(), client.round, pmi::to_hex(seeds_[client.round - 1])));
  observer_.on_join(rank, sender);
}

void PmiServer::leave(int rank) {
  clients_[rank].mpi_process = 0;
  end_full_barriers();
}

void PmiServer::note_mpi_process_end(int rank) {
  if (clients_[rank].may_exit) leave(rank);
}

void PmiServer::note_exit(int rank) {
  exited_ranks_.insert(rank);
  note_mpi_process_end(rank);
}

weft_stage PmiServer::stage_of(int rank, int round) const {
  if (rank < 0 || rank >= std::ssize(clients_)) return WEFT_STAGE_UNKNOWN;
  const Client &client = clients_[rank];
  if (exited_ranks_.contains(rank)) return WEFT_STAGE_GONE;
  if (client.round < round) return WEFT_STAGE_UNKNOWN;
  if (client.round > round || client.mpi_process == 0 || !client.socket) return WEFT_STAGE_GONE;
  return client.announced ? WEFT_STAGE_ANNOUNCED : WEFT_STAGE_UNKNOWN;
}

void PmiServer::spawn(int rank, const pmi::WireMessage &message) try {
  using namespace std::string_view_literals;
  observer_.on_spawn({.size = std::string(message.field("size")),
                      .hosts = std::string(message.field("hosts")),
                      .parent = std::string(message.field("parent")),
                      .command = split(message.decoded("command"), "\0"sv)});
  answer(rank, "cmd=spawn_result rc=0");
} catch (const Error &error) {
  answer(rank, "cmd=spawn_result rc=1 text=" + pmi::to_hex(error.what()));
}

bool PmiServer::Barrier::holds(const Client &client) const {
  return client.in_barrier && client.round == round && client.announced == of_announced;
}

// Ranks that have announced are leaving, and need not wait for one that has not joined.
bool PmiServer::Barrier::awaits(const Client &client) const {
  if (holds(client) || client.round > round) return false;
  if (of_announced) return client.round == round && client.mpi_process != 0;
  return client.round < round || !client.announced;
}

void PmiServer::enter_barrier(int rank) {
  Client &client = clients_[rank];
  if (std::exchange(client.in_barrier, true))
    return observer_.on_misuse(rank, "entered a PMI barrier twice");
  open_barriers_.insert({client.round, client.announced});
  end_full_barriers();
  observer_.on_barrier_entered();
}

void PmiServer::end_full_barriers() {
  for (const Barrier &barrier : std::set(open_barriers_)) {
    // From the back, since the last ranks are started last and so are usually the missing ones.
    const auto is_awaited = [&barrier](const Client &client) { return barrier.awaits(client); };
    if (std::any_of(clients_.rbegin(), clients_.rend(), is_awaited)) continue;
    open_barriers_.erase(barrier);
    const auto is_in = [&barrier](const Client &client) { return barrier.holds(client); };
    const std::string line =
        fmt::format("cmd=barrier_out rc=0 whole={:d}", std::ranges::all_of(clients_, is_in));
    for (int rank = 0; rank < std::ssize(clients_); ++rank) {
      if (!is_in(clients_[rank])) continue;
      clients_[rank].in_barrier = false;
      clients_[rank].has_passed_fence = true;
      answer(rank, line);
    }
  }
}

std::optional<int> PmiServer::rank_awaited_in_vain() const {
  for (const Barrier &barrier : open_barriers_)
    for (const int rank : exited_ranks_)
      if (barrier.awaits(clients_[rank])) return rank;
  return std::nullopt;
}

// A rank has at most two answers outstanding, and those fit in its socket.
void PmiServer::answer(int rank, std::string line) {
  line += '\n';
  const ssize_t sent =
      send(clients_[rank].socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 ? errno != EAGAIN : static_cast<std::size_t>(sent) == line.size()) return;
  disconnect(rank);
  observer_.on_misuse(rank, "does not read the answers to its PMI requests");
}

void PmiServer::disconnect(int rank) {
  loop_.unwatch(clients_[rank].socket.get());
  clients_[rank].socket = {};
}

} // namespace weft::mpiexec
