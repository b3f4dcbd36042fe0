#include "tools/mpiexec/remote/host_probe.hpp"

#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

// The probe prints these. A login script may print anything else.
constexpr std::string_view reached = "weft-probe-reached", lacks_daemon = "weft-probe-no-daemon";

// The last line that is not blank, without the blanks around it.
std::string last_line_of(std::string_view text) {
  text = params::trim(text);
  return std::string(params::trim(text.substr(text.rfind('\n') + 1)));
}

// The script runs in the user's login shell, so it suits both sh and csh.
std::string probe_script(const EnginePlan &plan) {
  const std::string daemon_test =
      plan.daemon.empty()
          ? ""
          : fmt::format("test -x {} || echo {};", quoted_for_shell(plan.daemon), lacks_daemon);
  return fmt::format("echo {}; {} {} --version", reached, daemon_test,
                     quoted_for_shell(own_program()));
}

} // namespace

void HostProbe::start(const std::vector<int> &hosts) {
  for (const int host : hosts)
    if (!running_.contains(host)) waiting_.insert(host);
  start_more();
}

void HostProbe::start_more() {
  constexpr std::size_t most_at_once = 64;
  while (!waiting_.empty() && running_.size() < most_at_once) {
    const int host = waiting_.extract(waiting_.begin()).value();
    running_.insert(host);
    children_.run_captured(plan_.script_on_host(placement_.hosts()[host].name, probe_script(plan_)),
                           [this, host](const Children::Result &result) {
                             running_.erase(host);
                             if (const auto finding = judge(host, result)) on_finding_(*finding);
                             start_more();
                           });
  }
  if (running_.empty()) on_done_();
}

std::optional<int> HostProbe::unanswered_host() const {
  return running_.empty() ? std::nullopt : std::optional(*running_.begin());
}

std::optional<HostProbe::Finding> HostProbe::judge(int host, const Children::Result &result) const {
  const std::string &name = placement_.hosts()[host].name;
  const auto says = [&result](std::string_view words) {
    return result.output.find(words) != std::string::npos;
  };
  std::string complaint = last_line_of(result.errors);
  if (complaint.empty()) complaint = fmt::format("exit status {}", exit_status(result.wait_status));

  if (!says(reached))
    return Finding{
        host, false,
        fmt::format("cannot reach {}: {}\n  {}", name, complaint, plan_.advice_for(name))};
  if (!says(version_prefix))
    return Finding{host, true,
                   fmt::format("{} cannot run Weft: {}\n  Install Weft there, with mpiexec at {}.",
                               name, complaint, own_program())};
  const std::string version =
      split(result.output.substr(result.output.find(version_prefix) + version_prefix.size()) + " ?",
            " \r\n")
          .front();
  if (version != PACKAGE_VERSION)
    return Finding{host, true,
                   fmt::format("{} has Weft {}, and {} has {}\n  Install the same version on all "
                               "hosts, with mpiexec at {}.",
                               name, version, this_hostname(), PACKAGE_VERSION, own_program())};
  if (says(lacks_daemon))
    return Finding{host, true,
                   fmt::format("{} lacks the launch engine's {}\n  Install it there, or choose "
                               "another --engine.",
                               name, plan_.daemon)};
  return std::nullopt;
}

} // namespace weft::mpiexec
