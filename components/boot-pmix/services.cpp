#include "services.hpp"

#include <weft/params.hpp>

#include <array>
#include <string>
#include <vector>

namespace weft::pmix {
namespace {

weft_result result_of_service(pmix_status_t status, const char *call) {
  return status == PMIX_ERR_NOT_SUPPORTED ? WEFT_DECLINED : result_of(status, call);
}

// Keys and texts, laid out as libpmix wants them.
class Infos {
public:
  Infos() = default;
  Infos(const Infos &) = delete;
  Infos &operator=(const Infos &) = delete;
  ~Infos() {
    for (pmix_info_t &item : items_) PMIX_INFO_DESTRUCT(&item);
  }

  void add(const char *key, const char *text) {
    PMIx_Info_load(&items_.emplace_back(), key, text, PMIX_STRING);
  }
  pmix_info_t *data() { return items_.data(); }
  std::size_t size() const { return items_.size(); }

private:
  std::vector<pmix_info_t> items_;
};

// Consecutive ranks on one host, which is empty if the launcher is to choose.
struct Run {
  std::string host;
  int ranks;
};

std::vector<Run> runs_of(const weft_launch &launch) {
  if (*launch.hosts == '\0') return {{"", launch.size}};
  std::vector<Run> runs;
  for (const std::string &host : split_list(launch.hosts)) {
    if (runs.empty() || runs.back().host != host) runs.push_back({host, 0});
    ++runs.back().ranks;
  }
  return runs;
}

// The prefix keeps a service's name from passing for one of PMIx's directives.
std::string key_of(const char *service) { return std::string("weft.") + service; }

} // namespace

weft_result spawn(const weft_launch *launch) {
  std::string parent = std::string(WEFT_PARENT_VARIABLE "=") + launch->parent;
  const std::array<char *, 2> variables{parent.data(), nullptr};
  const std::vector<Run> runs = runs_of(*launch);
  std::vector<Infos> placements(runs.size());
  std::vector<pmix_app_t> apps;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (!runs[index].host.empty()) placements[index].add(PMIX_HOST, runs[index].host.c_str());
    apps.push_back({.cmd = launch->command[0],
                    .argv = const_cast<char **>(launch->command),
                    .env = const_cast<char **>(variables.data()),
                    .cwd = const_cast<char *>("/"),
                    .maxprocs = runs[index].ranks,
                    .info = placements[index].data(),
                    .ninfo = placements[index].size()});
  }
  // The job that spawns commonly holds all slots already.
  Infos policies;
  policies.add(PMIX_MAPBY, "slot:OVERSUBSCRIBE");
  policies.add(PMIX_BINDTO, "none");
  pmix_nspace_t name{};
  return result_of_service(
      PMIx_Spawn(policies.data(), policies.size(), apps.data(), apps.size(), name), "PMIx_Spawn");
}

weft_result publish(const char *service, const char *value) {
  const std::string key = key_of(service);
  if (key.size() > PMIX_MAX_KEYLEN)
    return weft_because(WEFT_FAILED, "the name is too long for the launcher");
  if (const char *taken = nullptr; look_up_name(service, &taken) == WEFT_OK)
    return weft_because(WEFT_FAILED, "the launcher has that name already");
  Infos entry;
  entry.add(key.c_str(), value);
  return result_of_service(PMIx_Publish(entry.data(), entry.size()), "PMIx_Publish");
}

weft_result unpublish(const char *service) {
  std::string key = key_of(service);
  std::array<char *, 2> keys{key.data(), nullptr};
  return result_of_service(PMIx_Unpublish(keys.data(), nullptr, 0), "PMIx_Unpublish");
}

weft_result look_up_name(const char *service, const char **value) {
  static auto *latest = new std::string;
  pmix_pdata_t entry{};
  const std::string key = key_of(service);
  if (key.size() > PMIX_MAX_KEYLEN) return result_of(PMIX_ERR_NOT_FOUND, "PMIx_Lookup");
  key.copy(entry.key, key.size());
  const pmix_status_t status = PMIx_Lookup(&entry, 1, nullptr, 0);
  if (status != PMIX_SUCCESS) return result_of_service(status, "PMIx_Lookup");
  const bool found = entry.value.type == PMIX_STRING && entry.value.data.string != nullptr;
  *value = latest->assign(found ? entry.value.data.string : "").c_str();
  PMIX_PDATA_DESTRUCT(&entry);
  return result_of(found ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, "PMIx_Lookup");
}

} // namespace weft::pmix
