#include "tools/mpiexec/parameter_flags.hpp"

#include "tools/mpiexec/text.hpp"
#include "tools/open_mpi_settings.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

// These silence warnings that Weft does not give, or tune machinery that it does not have. Any
// other unknown name gets a warning, since it may be a misspelling.
constexpr std::string_view meaningless_parameters =
    "opal_cuda_* opal_warn_* opal_common_ucx_* opal_leave_pinned* opal_event_include "
    "orte_base_help_aggregate orte_keep_fqdn_hostnames orte_tmpdir_base prte_tmpdir_base "
    "plm_base_verbose plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn plm_rsh_num_concurrent "
    "plm_ssh_num_concurrent pmix* oob* routed* grpcomm* mtl* mpool* rcache* memory* patcher* "
    "shmem* smsc* fs fbtl* fcoll* sharedfp* io_ompio_* io_romio* pml_ob1_* pml_ucx_* pml_cm_* "
    "osc_ucx_* osc_rdma_* osc_pt2pt_* coll_hcoll_* coll_ucc_* coll_fca_* coll_han_* coll_ml_* "
    "coll_libnbc_* coll_tuned_use_dynamic_rules btl_smcuda_* btl_base_warn_* btl_openib_warn_* "
    "btl_openib_allow_ib btl_openib_want_* btl_openib_cpc_* btl_vader_backing_directory "
    "btl_sm_backing_directory mca_base_component_show_load_errors mca_component_show_load_errors "
    "mpi_leave_pinned* mpi_warn_on_fork mpi_cuda_support mpi_param_check mpi_oversubscribe "
    "mpi_add_procs_cutoff";

// What PRRTE calls a runtime option, where the flag has another name.
const std::map<std::string, std::string> renamed_options{{"donotlaunch", "do-not-launch"},
                                                         {"recoverable", "enable-recovery"},
                                                         {"notifyerrors", "enable-recovery"},
                                                         {"autorestart", "continuous"},
                                                         {"fwd-environment", "genvall"}};

void apply_runtime_option(Parser &parser, const std::string &item) {
  const auto [typed, value] = name_and_value(item);
  const std::string name = parse_choice(
      typed, "timeout spawn-timeout get-stack-traces report-state-on-timeout donotlaunch "
             "exec-agent default-exec-agent error-nonzero-status abort-nonzero-status "
             "fwd-environment show-progress aggregate-help-messages notifyerrors recoverable "
             "autorestart continuous max-restarts output-proctable stop-on-exec stop-in-init "
             "stop-in-app report-child-jobs-separately");
  if (name.ends_with("exec-agent")) {
    parser.wrapper = split(value.value_or(""), " ");
  } else if (name.ends_with("nonzero-status")) {
    if (!parse_switch(value.value_or("true")))
      throw Error("a rank that exits with an error fails the job; to hide its status, run it as "
                  "sh -c 'PROGRAM || true'");
  } else if (name != "aggregate-help-messages") {
    const std::string flag =
        "--" + (renamed_options.contains(name) ? renamed_options.at(name) : name);
    if (!find_flag(flag)->values.empty())
      parser.apply({flag + '=' + value.value_or("")});
    else if (parse_switch(value.value_or("true")))
      parser.apply({flag});
  }
}

} // namespace

std::optional<Words> flags_for_parameter(const params::Variable &parameter) {
  if (const tools::LauncherSetting *setting = tools::find_launcher_setting(parameter.name)) {
    const std::string flag(setting->flag);
    if (parameter.value.empty()) return Words();
    if (flag.ends_with('=')) return Words{flag + parameter.value};
    return parse_switch(parameter.value) ? Words{flag} : Words();
  }
  return std::nullopt;
}

// An excused parameter is still passed on, since a site may have a Weft component of that name.
void excuse_open_mpi_parameters(params::CommandLine &parameters) {
  const auto consider = [&](const std::string &name) {
    if (matches_any(name, split(meaningless_parameters, " "))) parameters.excused.push_back(name);
  };
  for (const params::Variable &pair : parameters.pairs) consider(pair.name);
  for (const params::Setting &setting : parameters.tuned) consider(setting.name);
}

void take_mca(Parser &parser) {
  params::Variable parameter = parser.assignment(parser.value());
  in_context(parameter.name, [&] {
    if (const std::optional<Words> flags = flags_for_parameter(parameter))
      parser.apply(*flags);
    else
      parser.set(parameter.name, parameter.value);
  });
}

void take_prtemca(Parser &parser) {
  const params::Variable parameter = parser.assignment(parser.value());
  const tools::LauncherSetting *setting = tools::find_launcher_setting(parameter.name);
  if (setting == nullptr || setting->flag.starts_with("--prtemca=" + parameter.name))
    parser.options.launch_variables["PRTE_MCA_" + parameter.name] = parameter.value;
  else
    parser.apply({"--mca", parameter.name, parameter.value});
}

void take_runtime_options(Parser &parser) {
  for (const std::string &item : params::split(parser.value())) apply_runtime_option(parser, item);
}

} // namespace weft::mpiexec
