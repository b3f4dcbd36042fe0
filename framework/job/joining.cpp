#include "framework/job/joining.hpp"

#include "framework/base/loader/check.hpp"
#include "framework/base/loader/loader.hpp"
#include "framework/base/params/params.hpp"
#include "framework/base/report/crashes.hpp"
#include "framework/base/report/report.hpp"
#include "framework/endpoint/table.hpp"
#include "framework/failures/failures.hpp"
#include "framework/host/descriptors.hpp"
#include "framework/host/load_balancing.hpp"
#include "framework/host/local_peers.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/compatibility.hpp"
#include "framework/job/exchange.hpp"
#include "framework/job/fenceless.hpp"
#include "framework/job/hosts.hpp"
#include "framework/job/instance.hpp"
#include "framework/job/losses.hpp"
#include "framework/job/preconnect.hpp"
#include "framework/job/startup_warnings.hpp"
#include "framework/job/tools.hpp"
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/service.hpp"
#include "framework/progress/sharing.hpp"
#include "framework/status/explain.hpp"
#include "framework/status/server.hpp"
#include "framework/status/summary.hpp"
#include "framework/teams/changes.hpp"
#include "framework/teams/mismatches.hpp"
#include "launch/rank_report.hpp"

#include <weft/progress.hpp>

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace weft::joining {
namespace {

using namespace job;

bool knows_all_ranks = false; // Their cards can be fetched, and they agree with this one.
bool is_idle = false;
bool under_way = false;
std::thread *helper = nullptr;

// Fails early if few descriptors are free. Otherwise parameter files and components would seem to
// be missing or faulty.
void require_spare_descriptors() {
  std::array<Descriptor, 12> spares;
  for (Descriptor &spare : spares)
    spare = Descriptor(report::checked(eventfd(0, EFD_CLOEXEC), "open the files of start-up"));
}

void connect_to_launcher() {
  knows_all_ranks = is_idle = false;
  require_spare_descriptors();
  params::load();
  report::explain_crashes();
  progress::start_service();
  exchange::open();
  host::make_room_for_descriptors(instance::job().size);
  instance::detail::pml = {}; // That of an earlier start is closed.
  status::start_server();
  hosts::assume();
}

// Opens the components, and submits the card with what they publish.
void open_components(StartupWarnings &warnings) {
  progress::set_crowded(weft_host_is_crowded());
  losses::heed();
  cards::open();
  host::local_peers::open();
  host::load_balancing::open();
  endpoint::open();
  weft_pml &pml = instance::detail::pml = loader::open_best("pml").interface<weft_pml>();
  if (pml.start_attended == nullptr) pml.start_attended = pml.start;
  progress::observe_stalls(pml.stalled);
  progress::ask_about_wildcards(pml.has_wildcards);
  progress::async::observe_idleness(pml.unattended);
  loader::open_all("coll", {hosts::many()});
  tools::open();

  if (weft_self() == 0) loader::check_settings();
  compatibility::publish();
  changes::listen();
  mismatches::listen();
  failures::open();
  warnings.publish();
  cards::submit();
}

void meet_all_ranks(std::unique_ptr<StartupWarnings> warnings) {
  hosts::discover();
  open_components(*warnings);
  if (weft_peer_count() > 1 && !exchange::fence()) exchange::announce(false);
  launch::rank_report::note_meeting();
  warnings->leave_to_lower_ranks();
  compatibility::require(0);
  knows_all_ranks = true;
  failures::start_watching();
  warnings.reset();

  status::start_timeout();
  status::explain_job();
  preconnect(instance::job().supervised);
  tools::start();
  status::begin_summary();
}

bool needs_fences() {
  return !exchange::can_skip_fences() || !hosts::is_beside_launcher() ||
         status::wants_explanation() || connects_all_at_start() || tools::are_wanted() ||
         weft_tolerates_failures();
}

// Runs on the helper thread. The call that started the thread has returned, so a failure can only
// end the job.
void meet_all_ranks_as_helper(std::unique_ptr<StartupWarnings> warnings) {
  const progress::Locked locked("MPI_Session_init");
  try {
    meet_all_ranks(std::move(warnings));
    if (is_idle) exchange::announce(true);
  } catch (const std::exception &error) {
    weft_fatal("rank %d cannot join its job: %s", weft_self(), error.what());
  }
  under_way = false;
}

void start_helper(std::unique_ptr<StartupWarnings> warnings) {
  progress::admit_helper_thread();
  helper = new std::thread(
      progress::start_thread_without_signals(meet_all_ranks_as_helper, std::move(warnings)));
  under_way = true;
}

} // namespace

void join_with_all() {
  auto warnings = std::make_unique<StartupWarnings>();
  connect_to_launcher();
  meet_all_ranks(std::move(warnings));
}

void join_alone() {
  auto warnings = std::make_unique<StartupWarnings>();
  connect_to_launcher();
  if (weft_peer_count() == 1) return meet_all_ranks(std::move(warnings));
  if (needs_fences()) return start_helper(std::move(warnings));
  open_components(*warnings);
  exchange::announce(false);
  status::start_timeout();
  status::begin_summary();
}

void finish() {
  if (helper == nullptr) return;
  weft_waiter waiter{.done = [](weft_waiter *) { return !under_way; },
                     .needs = [](weft_waiter *, weft_need_visitor, void *) {}};
  progress::wait_long(waiter);
  if (helper == nullptr) return; // Another thread has waited too.
  helper->join();
  delete std::exchange(helper, nullptr);
  progress::dismiss_helper_thread();
}

void await_peers(std::span<const weft_peer> peers) try {
  finish();
  if (knows_all_ranks) return;
  fenceless::await_cards(peers);
  const auto first = std::ranges::find_if_not(peers, weft_peer_is_guest);
  if (first != peers.end()) compatibility::require(*first);
} catch (const std::runtime_error &error) {
  weft_fatal("%s", error.what());
}

void await_all_ranks() {
  finish();
  if (knows_all_ranks) return;
  await_peers(instance::all_ranks());
  knows_all_ranks = true;
}

void set_idle(bool idle) {
  if (!exchange::can_skip_fences() || std::exchange(is_idle, idle) == idle || under_way) return;
  if (idle) fenceless::flush();
  // Another thread may have started a session meanwhile.
  exchange::announce(is_idle);
}

} // namespace weft::joining
