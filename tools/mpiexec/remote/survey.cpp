#include "tools/mpiexec/remote/survey.hpp"

#include "framework/host/local_socket.hpp"
#include "framework/status/server.hpp"
#include "launch/output_drain.hpp"
#include "tools/mpiexec/remote/frames.hpp"

#include <csignal>
#include <memory>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;

// Two names in a job may mean one host, whose ranks then answer twice.
class AnswerCollector final : public frames::Decoder::Observer {
public:
  std::vector<status::Reply> replies() const {
    std::vector<status::Reply> all;
    for (const auto &[rank, bytes] : bytes_by_rank_)
      if (std::vector<status::Reply> own = status::unpack(bytes); !own.empty())
        all.push_back(std::move(own.front()));
    return all;
  }

private:
  void on_frame(int rank, frames::Stream /*stream*/, std::string_view bytes) override {
    bytes_by_rank_[rank] += bytes;
  }
  void on_text(std::string_view /*text*/) override {}

  std::map<int, std::string> bytes_by_rank_;
};

} // namespace

void ask_ranks(const Words &arguments) {
  if (arguments.size() != 2) throw misused_internal_flag(ask_ranks_flag);
  std::string bytes;
  for (const status::Reply &reply : status::ask(status::find_jobs()[arguments[1]].ranks, 1s))
    frames::encode(bytes, reply.contact.rank, frames::Stream::status, status::pack(reply));
  frames::prepare_stream(0);
  frames::write_out(bytes);
  pmi::let_launcher_read_output();
}

void Survey::open(std::string_view job_name) {
  if (!key_.empty()) return;
  key_ = status::job_key(job_name);
  listener_ = host::local_socket::listen(status::address_of(key_, status::launcher_rank));
  if (listener_) loop_.watch(listener_.get(), [this] { serve_status_tools(); });
}

void Survey::serve_status_tools() {
  while (Descriptor client = host::local_socket::accept(listener_))
    ask([client = std::make_shared<Descriptor>(std::move(client))](const auto &replies) {
      const Descriptor file = file_in_memory();
      for (const status::Reply &reply : replies) append_to(file, status::pack(reply));
      host::local_socket::send(*client, std::array{std::byte{}}, std::array{file.get()});
    });
}

void Survey::ask(Handler on_replies) {
  if (key_.empty()) return on_replies({});
  served_next_.push_back(std::move(on_replies));
  if (run_ == 0) start();
}

void Survey::start() {
  served_now_ = std::exchange(served_next_, {});
  // Silent hosts are left out, since an engine may start nothing on any host while it waits for one
  // that is down.
  const std::vector<int> hosts = roster_.answering_hosts();
  if (hosts.empty()) return finish({});
  run_ = children_.run_captured(
      plan_.on_hosts(hosts, {own_program(), std::string(ask_ranks_flag), key_}),
      [this](const Children::Result &result) { finish(result); });
  loop_.after(status::longest_survey, [this, run = run_] {
    if (run == run_) kill(run, SIGKILL);
  });
}

void Survey::finish(const Children::Result &result) {
  AnswerCollector collector;
  frames::Decoder(collector).add(result.errors);
  const std::vector<status::Reply> replies = collector.replies();
  for (const Handler &handler : std::exchange(served_now_, {})) handler(replies);
  run_ = 0;
  if (!served_next_.empty()) start();
}

} // namespace weft::mpiexec
