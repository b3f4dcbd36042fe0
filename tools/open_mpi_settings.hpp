// The parameters of Open MPI that are flags of mpiexec here. They count after --mca, in tune files
// and as OMPI_MCA_ or PRTE_MCA_ variables.
#pragma once

#include "framework/base/params/text.hpp"

#include <array>

namespace weft::tools {

struct LauncherSetting {
  std::string_view names;
  // The flag takes the value if this ends in "=", and otherwise the value says whether the
  // flag is given.
  std::string_view flag;
};

inline constexpr auto launcher_settings = std::to_array<LauncherSetting>({
    {"rmaps_base_mapping_policy rmaps_default_mapping_policy", "--map-by="},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", "--rank-by="},
    {"hwloc_base_binding_policy hwloc_default_binding_policy", "--bind-to="},
    {"hwloc_base_cpu_set hwloc_base_cpu_list hwloc_default_cpu_list", "--cpu-set="},
    {"hwloc_base_use_hwthreads_as_cpus", "--use-hwthread-cpus"},
    {"hwloc_base_report_bindings", "--report-bindings"},
    {"rmaps", "--rmaps="},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "--cpus-per-proc="},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", "--npernode="},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", "--npersocket="},
    {"rmaps_base_pattern rmaps_ppr_pattern", "--ppr="},
    {"rmaps_base_pernode rmaps_ppr_pernode", "--pernode"},
    {"rmaps_base_bynode", "--bynode"},
    {"rmaps_base_oversubscribe", "--oversubscribe"},
    {"rmaps_base_no_oversubscribe", "--nooversubscribe"},
    {"rmaps_base_no_schedule_local", "--nolocal"},
    {"rmaps_base_display_map", "--display-map"},
    {"ras_base_display_alloc orte_display_alloc", "--display-allocation"},
    {"orte_rankfile rmaps_rank_file_path", "--rankfile="},
    {"rmaps_rank_file_physical", "--physical-rankfile"},
    {"orte_default_hostfile prte_default_hostfile", "--fallback-hostfile="},
    {"orte_output_filename", "--output-filename="},
    {"mpi_paffinity_alone opal_paffinity_alone hwloc_base_bind_to_core", "--bind-to-core"},
    {"plm", "--plm="},
    {"orte_tag_output", "--tag-output"},
    {"orte_timestamp_output", "--timestamp-output"},
    {"orte_execute_quiet", "--quiet"},
    {"iof_base_redirect_app_stderr_to_stdout", "--merge-stderr-to-stdout"},
    {"mca_base_env_list", "--env-list="},
    {"mpi_initial_errhandler", "--initial-errhandler="},
    {"plm_rsh_agent plm_ssh_agent orte_rsh_agent", "--rsh-agent="},
    {"plm_rsh_args plm_ssh_args", "--rsh-args="},
    {"oob_tcp_if_include prte_if_include", "--prtemca=prte_if_include="},
    {"oob_tcp_if_exclude prte_if_exclude", "--prtemca=prte_if_exclude="},
    {"orte_fork_agent prte_fork_agent", "--runtime-options=exec-agent="},
    {"orte_abort_on_non_zero_status", "--runtime-options=error-nonzero-status="},
    {"orte_allowed_exit_without_sync prte_allowed_exit_without_sync", "--exit-without-sync"},
    {"orte_enable_recovery", "--enable-recovery"},
});

// Null if the name is none of those.
inline const LauncherSetting *find_launcher_setting(std::string_view name) {
  for (const LauncherSetting &setting : launcher_settings)
    if (params::contains(params::split(setting.names, " "), name)) return &setting;
  return nullptr;
}

} // namespace weft::tools
