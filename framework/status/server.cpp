#include "framework/status/server.hpp"

#include "framework/base/report/report.hpp"
#include "framework/host/local_socket.hpp"
#include "framework/job/tools.hpp"
#include "framework/status/test_loop.hpp"
#include "framework/status/words.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

#include <sys/epoll.h>

#include <cstdio>

namespace weft::status {
namespace {

namespace local_socket = host::local_socket;

const Param<Duration> timeout{"mpi_timeout", Duration(0),
                              "End the job this long after start-up, with each rank saying what it "
                              "was doing. Zero for never."};

Descriptor *listener = nullptr;
weft_watch *watch = nullptr;

void answer_callers(void * /*context*/, std::uint32_t /*events*/) {
  while (const Descriptor caller = local_socket::accept(*listener)) {
    const Snapshot snapshot = take_snapshot();
    local_socket::send(caller, std::as_bytes(std::span(&snapshot, 1)), {});
  }
}

weft_task end_job{
    .run = [](weft_task *) { report::abort_job(timeout_status, "the job has run out of time"); }};

// The pause lets every rank speak before the first one ends the job.
weft_task report_and_end{.run = [](weft_task *) {
  constexpr std::int64_t pause_ns = 500'000'000;
  std::fputs(in_words(take_snapshot()).c_str(), stderr);
  job::tools::abort(false);
  weft_timer_start(&end_job, pause_ns);
}};

} // namespace

void start_server() {
  const std::string address = address_of(job_key(weft_peer_job(weft_self())), weft_self());
  listener = new Descriptor(local_socket::listen(address));
  // If listening fails, the job runs without status reports. The watch is edge-triggered, so that a
  // rank that is out of descriptors does not loop.
  if (*listener)
    watch = weft_watch_add(listener->get(), EPOLLIN | EPOLLET, answer_callers, nullptr);
  follow_tests();
}

void start_timeout() {
  if (*timeout != Duration(0)) weft_timer_start(&report_and_end, (*timeout).count());
}

void stop_server() {
  weft_timer_cancel(&report_and_end);
  weft_timer_cancel(&end_job);
  if (watch != nullptr) weft_watch_remove(std::exchange(watch, nullptr));
  delete listener;
}

} // namespace weft::status
