#include "tools/weft_tune/experiments.hpp"

#include "framework/base/instruments.hpp"
#include "framework/base/params/params.hpp"
#include "framework/endpoint/table.hpp"
#include "framework/progress/lock.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

#include <fmt/core.h>
#include <mpi.h>

#include <array>

namespace weft::tune {
namespace {

using Plan = std::vector<Experiment>;

// A longer eager message would not fit a stream's starting window of credit.
constexpr std::size_t highest_eager_limit = 64_KiB;

// A transport, and the first rank that rank 0 reaches through it.
struct Pairing {
  std::array<char, 32> transport{};
  int partner = 0;
  std::size_t longest_eager = 0;
};

std::string eager_parameter(std::string_view transport) {
  return fmt::format("btl_{}_eager_limit", transport);
}

std::vector<Pairing> find_pairings() {
  std::vector<Pairing> pairings;
  for (int partner = 1; rank() == 0 && partner < rank_count(); ++partner) {
    const progress::Locked locked("weft_tune");
    const weft_route &route = *weft_route_to(partner);
    Pairing pairing{.partner = partner,
                    .longest_eager = route.limits.max_message - WEFT_MAX_HEADER};
    std::string_view(route.name).copy(pairing.transport.data(), pairing.transport.size() - 1);
    if (std::ranges::count(pairings, pairing.transport, &Pairing::transport) == 0)
      pairings.push_back(pairing);
  }
  int count = static_cast<int>(pairings.size());
  MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
  pairings.resize(count);
  MPI_Bcast(pairings.data(), count * static_cast<int>(sizeof(Pairing)), MPI_BYTE, 0,
            MPI_COMM_WORLD);
  return pairings;
}

void plan_transport(Plan &plan, const Pairing &pairing) {
  const std::string_view name = pairing.transport.data();
  const std::string traffic = fmt::format("round trips to rank {}", pairing.partner);
  const Workload workload = ping_pong(pairing.partner);
  // Each size lies between two candidates.
  params::Texts limits{"4KiB"};
  std::vector<std::size_t> sizes;
  for (std::size_t limit = 8_KiB; limit <= std::min(highest_eager_limit, pairing.longest_eager);
       limit *= 2) {
    limits.push_back(fmt::format("{}KiB", limit / 1_KiB));
    sizes.push_back(limit / 4 * 3);
  }
  if (!sizes.empty()) plan.push_back({eager_parameter(name), traffic, workload, sizes, limits});
  if (name != "sm") return;
  const std::vector<std::size_t> large{128_KiB, 512_KiB, 4_MiB};
  plan.push_back({"mpi_far_latency", traffic, workload, large, {"0", "1s"}});
  // Only what lies beyond a message's lead is read.
  const std::vector<std::size_t> huge{4_MiB, 8_MiB};
  plan.push_back({"btl_sm_split", traffic, workload, huge, {"auto", "always", "never"}});
  plan.push_back({"btl_sm_patience", traffic, workload, huge, {"0", "5us", "20us"}});
}

void plan_shared_collectives(Plan &plan) {
  plan.push_back({"coll_sm_slice_threshold",
                  "allreduce",
                  allreduce,
                  {1_KiB, 4_KiB, 16_KiB},
                  {"512B", "2KiB", "8KiB", "32KiB"}});
  plan.push_back({"coll_sm_block_limit",
                  "alltoall",
                  alltoall,
                  {2_KiB, 8_KiB, 32_KiB},
                  {"1KiB", "4KiB", "16KiB", "64KiB"}});
}

// A rule covers this number of ranks and one band of sizes, since nothing else was measured.
void plan_rules(Plan &plan, const char *collective, const Workload &workload,
                const params::Texts &algorithms, std::size_t largest_size) {
  constexpr std::pair<const char *, std::size_t> bands[] = {{"bytes<=1KiB", 256},
                                                            {"bytes>1KiB bytes<=32KiB", 8_KiB},
                                                            {"bytes>32KiB bytes<=1MiB", 256_KiB},
                                                            {"bytes>1MiB", 2_MiB}};
  for (const auto &[band, size] : bands) {
    if (size > largest_size) return;
    params::Texts rules;
    for (const std::string &algorithm : algorithms)
      rules.push_back(fmt::format("{} ranks={} {}", algorithm, rank_count(), band));
    plan.push_back(
        {fmt::format("coll_tuned_{}", collective), collective, workload, {size}, rules, true});
  }
}

bool holds_everywhere(bool condition) {
  int holds = static_cast<int>(condition);
  MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return holds != 0;
}

// Whether coll/tuned sees this traffic. Its rules do not apply to the calls that coll/sm takes.
bool reaches_rules(const Experiment &experiment) {
  const auto calls = [] { return instruments::meters().at("coll_tuned_calls_offered").read(); };
  const std::uint64_t before = calls();
  experiment.workload(experiment.sizes.front());
  return calls() != before;
}

} // namespace

std::vector<Experiment> plan_experiments() {
  constexpr std::size_t buffer_limit = 64_MiB;
  const std::size_t block_limit = buffer_limit / rank_count();
  Plan plan;
  for (const Pairing &pairing : find_pairings()) plan_transport(plan, pairing);
  plan_shared_collectives(plan);
  plan_rules(plan, "allreduce", allreduce,
             {"recursive_doubling", "halving_doubling", "ring", "basic"}, buffer_limit);
  plan_rules(plan, "reduce", reduce, {"tree", "halving_doubling", "basic"}, buffer_limit);
  plan_rules(plan, "bcast", bcast, {"tree", "chain", "scatter_allgather", "basic"}, buffer_limit);
  plan_rules(plan, "allgather", allgather, {"bruck", "ring", "basic"}, block_limit);
  plan_rules(plan, "alltoall", alltoall, {"bruck", "pairwise", "basic"}, block_limit);

  // A communicator's first collectives use other algorithms, so these get them out of the way.
  for (int call = 0; call < 100; ++call) MPI_Barrier(MPI_COMM_WORLD);
  Plan possible;
  for (Experiment &experiment : plan) {
    if (!holds_everywhere(params::parameters().contains(experiment.parameter))) continue;
    if (experiment.prepends && holds_everywhere(!reaches_rules(experiment))) continue;
    experiment.was_set = !params::parameters().at(experiment.parameter).origin.empty();
    possible.push_back(std::move(experiment));
  }
  return possible;
}

std::string value_of(const std::string &parameter) {
  const params::Parameter &found = params::parameters().at(parameter);
  return found.domain.format(found.value);
}

void set(const std::string &parameter, const std::string &value) {
  const progress::Locked locked("weft_tune");
  params::change(parameter, value);
  // A transport states its limit only when it first reaches a peer.
  if (!parameter.ends_with("_eager_limit")) return;
  for (weft_peer peer = 0; peer < rank_count(); ++peer)
    if (eager_parameter(weft_route_to(peer)->name) == parameter)
      endpoint::set_eager_limit(peer, params::parameters().at(parameter).value.number);
}

} // namespace weft::tune
