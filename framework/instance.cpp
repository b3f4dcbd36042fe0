#include "framework/instance.hpp"

#include "framework/loader/check.hpp"
#include "framework/loader/loader.hpp"
#include "framework/params/params.hpp"
#include "framework/peers/agreement.hpp"
#include "framework/peers/cards.hpp"
#include "framework/peers/descriptors.hpp"
#include "framework/peers/exchange.hpp"
#include "framework/peers/guests.hpp"
#include "framework/peers/hosts.hpp"
#include "framework/peers/losses.hpp"
#include "framework/peers/neighbours.hpp"
#include "framework/peers/preconnect.hpp"
#include "framework/peers/routes.hpp"
#include "framework/peers/startup_warnings.hpp"
#include "framework/progress/engine.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/service.hpp"
#include "framework/report/report.hpp"
#include "framework/status/explain.hpp"
#include "framework/status/server.hpp"
#include "framework/status/summary.hpp"
#include "framework/teams/changes.hpp"

#include <weft/descriptor.hpp>

#include <sys/eventfd.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace weft::instance {

weft_pml detail::pml;

namespace {

using namespace peers;

int clients = 0;
std::exception_ptr &failure = *new std::exception_ptr;

// Without them, files of parameters and components would seem to be missing or faulty.
void require_spare_descriptors() {
  std::array<Descriptor, 12> spares;
  for (Descriptor &spare : spares)
    spare = Descriptor(report::checked(eventfd(0, EFD_CLOEXEC), "open the files of start-up"));
}

// Opens the components, and exchanges what they publish.
void join_job() {
  StartupWarnings warnings;
  require_spare_descriptors();
  params::load();
  progress::start_service();
  exchange::open();
  make_room_for_descriptors(job().size);
  detail::pml = {}; // That of an earlier start is closed.
  status::start_server();
  hosts::survey();
  progress::set_crowded(weft_host_is_crowded());

  losses::heed();
  cards::open();
  neighbours::open();
  routes::open();
  detail::pml = loader::open_best("pml").interface<weft_pml>();
  if (pml().start_attended == nullptr) detail::pml.start_attended = pml().start;
  progress::observe_stalls(pml().stalled);
  loader::open_all("coll", {hosts::many()});

  if (weft_self() == 0) loader::check_settings();
  agreement::publish();
  changes::listen();
  warnings.publish();
  cards::exchange();
  warnings.leave_to_lower_ranks();
  agreement::require(0);
}

void start() {
  join_job();
  status::start_timeout();
  status::explain_job();
  preconnect(pml(), job().supervised);
  status::begin_summary();
}

// Every rank enters the last fence having received all that it wants, and goes on sending while it
// waits. So once the fence is passed, closing a connection can lose nothing.
void stop() {
  progress::run_deferred();
  losses::expect();
  status::offer_summary();
  if (job().size > 1) exchange::fence();
  status::print_summary();
  losses::ignore();

  status::stop_server();
  loader::close_all("io");
  loader::close_all("osc");
  loader::close_all("coll");
  progress::observe_stalls(nullptr);
  loader::close_all("pml");
  routes::close();
  neighbours::close();
  guests::close();
  cards::close();
  hosts::forget();
  exchange::close();
  progress::stop_service();
}

} // namespace

// A start that has failed cannot be undone, since the other ranks may be anywhere in theirs.
void acquire() try {
  if (failure) std::rethrow_exception(failure);
  if (clients == 0) start();
  ++clients;
} catch (...) {
  failure = std::current_exception();
  throw;
}

void release() {
  if (--clients == 0) stop();
}

const weft_job &job() { return exchange::job(); }

} // namespace weft::instance

namespace {

// The engine, as held by each weft_start() that has not been stopped.
struct Hold {
  weft::progress::Inside inside{"weft_start"};
  Hold *outer;
};
Hold *hold = nullptr;

void let_go() { delete std::exchange(hold, hold->outer); }

} // namespace

weft_result weft_start() try {
  hold = new Hold{.outer = hold};
  weft::instance::acquire();
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  let_go();
  return weft_because(WEFT_FAILED, "%s", error.what());
}

void weft_stop() {
  weft::instance::release();
  let_go();
}

const weft_pml *weft_the_pml() { return &weft::instance::pml(); }
