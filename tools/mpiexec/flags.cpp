// Every flag of mpiexec, in one table: Weft's own, and those of Open MPI 4, Open MPI 5 and Hydra.
// A flag does what it does there. One that has no meaning here is ignored if that cannot change the
// job, and is otherwise refused. After a change, `make mpiexec-manual` updates mpiexec.1.
#include "tools/mpiexec/abi.hpp"
#include "tools/mpiexec/allocation.hpp"
#include "tools/mpiexec/mapping_flags.hpp"
#include "tools/mpiexec/output_flags.hpp"
#include "tools/mpiexec/parameter_flags.hpp"
#include "tools/mpiexec/patterns.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>

namespace weft::mpiexec {
namespace {

constexpr Flag heading(std::string_view title) {
  return {.help = title, .kind = Flag::Kind::heading};
}

constexpr Flag ignored(std::string_view names, std::string_view values, std::string_view why) {
  return {.names = names, .values = values, .help = why, .kind = Flag::Kind::ignored};
}

constexpr Flag refused(std::string_view names, std::string_view values, std::string_view advice) {
  return {.names = names, .values = values, .help = advice, .kind = Flag::Kind::refused};
}

void map_by(Parser &p, const std::string &value) { parse_map_by(value, p.options); }

void read_sections(Parser &p) {
  if (!p.options.section_file.empty()) throw Error("only one file can name the programs");
  p.options.section_file = p.value();
  if (p.options.section_file.empty()) throw Error("the path is missing");
}

void export_variable(Parser &p, const std::string &word) {
  const bool for_all = p.options.programs.size() == 1;
  if (word.find('=') == std::string::npos)
    p.options.exported_names.push_back(word);
  else
    p.assign(for_all ? p.options.variables : p.program().variables, word);
}

void extend_variable(Parser &p, bool goes_first) {
  const Words parts = split(p.value(), "[]");
  if (parts.empty()) throw Error("the name is missing");
  p.options.extensions.push_back(
      {parts[0], parts.size() > 1 ? parts[1] : ":", p.value(), goes_first});
}

// Open MPI's agent may have arguments, which Hydra takes only apart, and alternatives after " : ".
void use_agent(Parser &p) {
  const std::string commands = p.value();
  const Words words = split(commands.substr(0, commands.find(" : ")), " ");
  if (words.empty()) return;
  p.options.remote_shell = words.front();
  p.options.slurm_overrides_shell = true;
  if (words.size() > 1)
    p.options.remote_shell_arguments = join({words.begin() + 1, words.end()}, " ");
}

void check(Parser &p) {
  if (!std::exchange(p.options.checks, true)) p.set("tool", "check");
}

void tolerate_failures(Parser &p) { p.set("mpi_ft_enable", "true"); }

void label_lines(Parser &p, const std::string &pattern) {
  p.options.output.label = parse_pattern(pattern);
  p.tag.clear();
}

void use_interface(Parser &p) {
  const std::string name = p.value();
  p.set("btl_tcp_if_include", name);
  for (const char *variable : {"HYDRA_IFACE", "PRTE_MCA_prte_if_include"})
    p.options.launch_variables[variable] = name;
}

void set_universe_size(Parser &p) {
  const std::string size = p.value();
  if (lower_case(size) == "infinite") throw Error("the universe has a size; give a large number");
  if (lower_case(size) != "system")
    p.options.launch_variables["MPIEXEC_UNIVERSE_SIZE"] = std::to_string(parse_count(size));
  append(p.options.hydra_flags, {"-usize", lower_case(size) == "system" ? "SYSTEM" : size});
}

void forward_signals(Parser &p) {
  for (const std::string &name : params::split(lower_case(p.value())))
    if (!params::contains({"usr1", "usr2", "tstp", "cont", "10", "12", "18", "20"},
                          name.substr(name.starts_with("sig") ? 3 : 0)))
      throw Error(fmt::format("mpiexec does not pass on {}; use SIGUSR1 or SIGUSR2", name));
}

constexpr auto flags = std::to_array<Flag>({
    heading("Ranks and hosts"),
    Flag{"-n -np -c", "N", "start N ranks of the program (default: one per slot)",
         [](Parser &p) { p.program().ranks = parse_count(p.value()); },
         "If no host is named, this host has a slot for each core."},
    Flag{"--host -hosts -H -hostlist -machine -machines -machinelist", "A:2,B",
         "run on these hosts, each with its slots",
         [](Parser &p) { p.program().host_lists.push_back(p.value()); },
         "A host has one slot for each time it is named, unless a number says otherwise. The first "
         "section's hosts also serve sections that name none."},
    Flag{"--hostfile -machinefile", "FILE", "run on the hosts that the file lists",
         [](Parser &p) { p.program().host_files.push_back(p.value()); },
         "Its lines are like a, a:4, a slots=4 max_slots=8 or node[01-16]:4. A user is given as "
         "ann@a or a user=ann, and a:0 or ^a leaves a host out. With this flag, --host chooses "
         "among the file's hosts."},
    Flag{"-f", "FILE", "as --hostfile, but take the entries in order, as Hydra does",
         [](Parser &p) {
           p.program().host_files.push_back(p.value());
           p.program().keeps_order_of_files = true;
         },
         "A host that is listed again then gets its further ranks at that place."},
    Flag{"--default-hostfile", "FILE", "the hosts of a job that names none",
         [](Parser &p) { p.options.default_host_file = p.value(); },
         "The entries +nN (the host of that number, from 0) and +e[:N] (hosts without ranks) refer "
         "to them too. The default is the batch system's allocation, or else the file that "
         "HYDRA_HOST_FILE names."},
    Flag{"--rmk", "SYSTEM", "read only this batch system's allocation",
         [](Parser &p) { p.options.batch_system = parse_choice(p.value(), batch_systems); },
         "It is one of slurm, pbs, lsf, sge, cobalt and ll, or user for none."},
    Flag{"--nolocal -skip-launch-node", "", "start no rank on this host",
         [](Parser &p) { p.options.avoids_this_host = true; }},
    Flag{"--order-nodes", "ascending|descending", "sort the hosts by their slots",
         [](Parser &p) {
           const std::string order = parse_choice(p.value(), "ascending descending");
           p.options.host_order = order == "ascending" ? 1 : -1;
         }},
    Flag{"--nooversubscribe", "", "refuse more ranks than slots",
         [](Parser &p) { p.options.mapping.oversubscribe = false; }},
    Flag{"--oversubscribe", "", "allow more ranks than slots (the default)",
         [](Parser &p) { p.options.mapping.oversubscribe = true; }},

    heading("Mapping, ranking and binding"),
    Flag{"--map-by", "HOW[:MODIFIER]...", "by slot, node, PART, ppr:N:PART, seq or rankfile",
         [](Parser &p) { map_by(p, p.value_for_job("map-by")); },
         "A PART is hwthread, core, l1cache (a core), l2cache, l3cache, numa, socket or package, "
         "and any word may be cut short. slot fills each host before the next, and node takes "
         "hosts in turn. A PART takes a host's parts of that kind in turn, and PART:N takes N "
         "together. ppr:N:node and ppr:N:PART put N ranks on each. seq puts one rank on each entry "
         "of the host file. The modifiers: PE=N gives each rank N cores; SPAN takes the parts of "
         "all hosts in turn; FILE=PATH names the file of seq or rankfile; PE-LIST=CPUS is "
         "--cpu-set, and ORDERED gives a host's ranks one of those each; NOLOCAL, OVERSUBSCRIBE, "
         "NOOVERSUBSCRIBE, HWTCPUS, CORECPUS and NOINHERIT."},
    Flag{"--rank-by", "HOW", "slot, node, fill, span or PART[:span]",
         [](Parser &p) { parse_rank_by(p.value_for_job("rank-by"), p.options.mapping); },
         "This numbers the processes that have been mapped. slot goes host by host, and node takes "
         "hosts in turn. fill, core and hwthread go through each host's CPUs in order. A larger "
         "PART takes a host's parts in turn, and span those of all hosts."},
    Flag{"--bind-to -binding", "HOW", "none, PART[:N], rr, user:CPUS,... or cpu-list:ordered",
         [](Parser &p) { parse_bind_to(p.value_for_job("bind-to"), p.options.mapping); },
         "By default the CPUs that mpiexec may use are divided evenly among a host's ranks, and "
         "ranks that outnumber them are not bound. PART binds each rank to one such part, or to N, "
         "sharing them if there are too few. rr takes the hardware threads by the kernel's "
         "numbers. So does user:0+2,1+3, which has an entry for each of a host's ranks. "
         "cpu-list:ordered takes the CPUs of --cpu-list. The modifiers overload-allowed and "
         "if-supported are accepted."},
    Flag{"--rankfile -rf", "FILE", "place and bind each rank as the file says",
         [](Parser &p) { p.options.rank_list = {RankList::Kind::rank_file, p.value()}; },
         "Its lines are like 'rank 0=a slot=2-3' for cores, and 'rank 1=+n1 slot=1:0,2' for cores "
         "of socket 1 on the second host. Sockets and cores count from 0, in the hardware's order, "
         "among those that the job may use. * stands for all."},
    Flag{"--rankmap", "(vector,(FIRST,HOSTS,RANKS),...)", "deal ranks to hosts in these blocks",
         [](Parser &p) { p.options.rank_list = {RankList::Kind::rank_map, p.value()}; }},
    Flag{"--cpu-set -cpu-list", "0,2,4-7", "use only these cores of each host",
         [](Parser &p) { map_by(p, "pe-list=" + p.value_for_job("cpu-set")); },
         "They count as in a rank file. The ranks share them, unless --bind-to or --map-by says "
         "more."},
    Flag{"--ppn -npernode -N -perhost", "N", "start N ranks on each host",
         [](Parser &p) { p.options.mapping.ranks_per_host = parse_count(p.value()); }},
    Flag{"--pernode", "", "start one rank on each host",
         [](Parser &p) { p.options.mapping.ranks_per_host = 1; }},
    Flag{"--npersocket", "N", "start N ranks on each socket",
         [](Parser &p) {
           p.options.mapping.level = Level::socket;
           p.options.mapping.ranks_each = parse_count(p.value());
         }},
    Flag{"--ppr", "N:PART", "the same as --map-by ppr:N:PART",
         [](Parser &p) { map_by(p, "ppr:" + p.value()); }},
    Flag{"--cpus-per-proc -cpus-per-rank", "N", "the same as --map-by :PE=N",
         [](Parser &p) {
           p.options.mapping.cpus_per_rank = parse_count(p.value_for_job("cpus-per-proc"));
         }},
    Flag{"--bynode", "", "the same as --map-by node",
         [](Parser &p) { p.options.mapping.spread = Spread::turns; }},
    Flag{"--byslot", "", "the same as --map-by slot",
         [](Parser &p) { p.options.mapping.spread = Spread::fill; }},
    Flag{"--bycore", "", "the same as --map-by core", [](Parser &p) { map_by(p, "core"); }},
    Flag{"--bind-to-core", "", "the same as --bind-to core",
         [](Parser &p) { parse_bind_to("core", p.options.mapping); }},
    Flag{"--bind-to-socket", "", "the same as --bind-to socket",
         [](Parser &p) { parse_bind_to("socket", p.options.mapping); }},
    Flag{"--use-hwthread-cpus", "", "count hardware threads, not cores",
         [](Parser &p) { p.options.mapping.cpu = Level::hardware_thread; }},
    Flag{"--membind", "none|firsttouch", "leave memory where it is first used (the default)",
         [](Parser &p) {
           if (const std::string policy = p.value(); policy != "none" && policy != "firsttouch")
             throw Error("Weft binds no memory; start the program with numactl");
         }},
    Flag{"--gpus-per-proc -g", "N", "give each rank N of its host's GPUs",
         [](Parser &p) {
           const std::string count = p.value();
           p.options.gpus_per_rank = lower_case(count) == "auto" ? -1 : parse_index(count);
         },
         "It sets CUDA_VISIBLE_DEVICES, from the devices that this variable lists already."},

    heading("Programs and their environment"),
    Flag{"--app -configfile", "FILE", "read the sections from a file, one on each line",
         read_sections,
         "Blanks divide its words, quotes mean nothing, and # begins a comment. The flags beside "
         "it, but for -n, hold for all sections. Only this host needs the file."},
    Flag{"--wdir -wd", "FOLDER", "start this program in the folder",
         [](Parser &p) { p.program().directory = p.value(); }},
    Flag{"--path", "FOLDERS", "look for this program there, before PATH",
         [](Parser &p) { p.program().search_path = p.value(); }},
    Flag{"--index-argv-by-rank", "", "append -RANK to each rank's argv[0]",
         [](Parser &p) { p.options.indexes_program_name = true; }},
    Flag{"-x", "NAME[=VALUE]", "give the ranks an environment variable",
         [](Parser &p) { export_variable(p, p.value()); },
         "In the first section it is for all ranks, and otherwise for that section's."},
    Flag{"--genv", "NAME VALUE", "set a variable for all programs",
         [](Parser &p) { p.assign(p.options.variables, p.value()); }},
    Flag{"--env", "NAME VALUE", "set a variable for this program",
         [](Parser &p) { p.assign(p.program().variables, p.value()); }},
    Flag{"--unset-env", "NAME", "keep this variable from the ranks",
         [](Parser &p) { p.options.removed_names.push_back(p.value()); }},
    Flag{"--prepend-env", "NAME[:] VALUE", "put the value and a colon before a variable's",
         [](Parser &p) { extend_variable(p, true); }, "The brackets may hold another separator."},
    Flag{"--append-env", "NAME[:] VALUE", "as --prepend-env, but at the end",
         [](Parser &p) { extend_variable(p, false); }},
    Flag{"--genvlist", "NAME,...", "pass on only these variables",
         [](Parser &p) { p.options.inherited_names = params::split(p.value()); },
         "The ranks also keep those that a login sets, such as HOME, PATH and LD_LIBRARY_PATH, "
         "those of Weft and of the launchers, and those that other flags name."},
    Flag{"--genvnone", "", "as --genvlist, with an empty list",
         [](Parser &p) { p.options.inherited_names.clear(); }},
    Flag{"--genvall -fwd-environment", "", "pass on the whole environment (the default)",
         [](Parser &p) {
           p.attached.reset();
           p.options.inherited_names = {"*"};
         }},
    Flag{"--envlist", "NAME,...", "as --genvlist, for this program",
         [](Parser &p) { p.program().inherited_names = params::split(p.value()); }},
    Flag{"--envnone", "", "as --genvnone, for this program",
         [](Parser &p) { p.program().inherited_names = Words(); }},
    Flag{"--envall", "", "as --genvall, for this program",
         [](Parser &p) { p.program().inherited_names = Words{"*"}; }},
    Flag{"--abi", "NAME", "load Weft as mpich, openmpi or standard, or as none",
         [](Parser &p) { p.options.abi = parse_abi(p.value(), p.options.abi); },
         "Programs that were built for any of the three run on Weft without this flag, since its "
         "libraries lead the ranks' LD_LIBRARY_PATH. If a program's run path names its own "
         "library, mpiexec ends the job and says so. This flag then preloads Weft's. With none, "
         "programs keep their own library."},

    heading("Parameters"),
    Flag{"--mca -gmca -omca -gomca", "NAME VALUE", "set a parameter; weft_info lists them",
         take_mca,
         "Open MPI's names work too: those of its launcher act as the flags that they stand for, "
         "and those that tune what Weft does not have are ignored."},
    Flag{"--params", "FILE", "set the parameters of a YAML file",
         [](Parser &p) { p.options.parameters.files.push_back(p.value()); },
         "Only this host needs the file."},
    Flag{"--tune -am -amca", "FILE,...", "set the parameters and variables of these files",
         [](Parser &p) { append(p.options.tune_files, params::split(p.value(), ",:")); },
         "A line is NAME = VALUE, or has any number of --mca NAME VALUE and -x NAME=VALUE. Flags "
         "and WEFT_MCA_ variables override them. Only this host needs the files."},
    Flag{"--memory-alloc-kinds -mpi_memory_alloc_kinds", "LIST",
         "ask for kinds of memory, such as cuda",
         [](Parser &p) { p.set("mpi_memory_alloc_kinds", p.value()); },
         "The info key mpi_memory_alloc_kinds then confirms them."},
    Flag{"--gpu-support", "true|false", "with false, take no buffers on a GPU",
         [](Parser &p) {
           if (!parse_switch(p.value())) p.set("accelerator", "^cuda");
         }},
    Flag{"--initial-errhandler -mpi_initial_errhandler", "NAME",
         "begin with this error handler: fatal, abort or return",
         [](Parser &p) {
           const std::string name = lower_case(p.value());
           const std::string kind =
               parse_choice(name.substr(name.rfind('_') + 1), "fatal abort return");
           p.options.variables["WEFT_INITIAL_ERRHANDLER"] =
               kind == "fatal" ? "mpi_errors_are_fatal" : "mpi_errors_" + kind;
         },
         "The standard's names, such as mpi_errors_return, work too."},
    Flag{"--usize", "N|SYSTEM", "set MPI_UNIVERSE_SIZE", set_universe_size,
         "Across hosts it needs Hydra."},
    Flag{"--spawn-timeout", "TIME", "give up on MPI_Comm_spawn after this long",
         [](Parser &p) {
           p.set("mpi_spawn_timeout", std::to_string(parse_timeout(p.value()).count()));
         }},

    heading("Surviving failures"),
    Flag{"--with-ft", "ulfm", "let the job go on when ranks die",
         [](Parser &p) {
           const bool tolerates = parse_choice(p.value(), "ulfm mpi yes no") != "no";
           p.set("mpi_ft_enable", tolerates ? "true" : "false");
         },
         "The survivors can recover with ULFM, and each death is named in one line. The values mpi "
         "and yes mean the same, and no turns it off."},
    Flag{"--enable-recovery -disable-auto-cleanup", "", "as --with-ft ulfm", tolerate_failures},

    heading("Finding mistakes and slowness"),
    Flag{"--check", "", "look for mistakes in the program's use of MPI; a deadlock ends the job",
         check,
         "It names their lines, and an error makes the exit status 1. The parameter "
         "tool_check_skip leaves checks out."},
    Flag{"--check-json", "FILE", "as --check, and also write the findings there",
         [](Parser &p) {
           check(p);
           p.options.findings_file = std::filesystem::absolute(p.value());
           p.set("tool_check_json", p.options.findings_file);
         }},
    Flag{"--profile", "FOLDER", "say why the job is slow, and write a report there",
         [](Parser &p) { p.options.profile_directory = p.value(); },
         "The verdict goes to the standard error. The folder gets report.html and profile.json."},
    Flag{"--trace", "", "with --profile, also write a trace for Perfetto",
         [](Parser &p) { p.options.traces = true; }},
    Flag{"--summary", "", "print, at the end, where the time and traffic went",
         [](Parser &p) { p.set("mpi_summary", "true"); },
         "It gives each rank's time waiting, traffic and unexpected memory, who flooded whom, and "
         "the likely straggler."},
    Flag{"--explain -display-comm -display-comm-finalize", "",
         "print which components the job uses, and why",
         [](Parser &p) { p.set("mpi_explain", "true"); }},
    Flag{"--timeout", "90|10min", "then print what each rank is doing, and end the job",
         [](Parser &p) { p.options.timeout = parse_timeout(p.value()); },
         "The exit status is then 124. The default is the variable MPIEXEC_TIMEOUT."},
    Flag{"--get-stack-traces", "", "at the time-out, also print each rank's stacks",
         [](Parser &p) { p.options.takes_stack_traces = true; }},
    Flag{"--runtime-options -rtos", "NAME[=VALUE],...",
         "Open MPI 5's way to give some of these flags", take_runtime_options,
         "The names timeout, spawn-timeout, get-stack-traces and donotlaunch act as their flags, "
         "and exec-agent=COMMAND starts each program through that command."},

    heading("Input and output"),
    Flag{"--stdin", "RANK|all|none", "give standard input to this rank (default: 0)", take_stdin,
         "Across hosts it can only be 0 or none."},
    Flag{"--tag-output", "", "start each line with [1,RANK]<stdout>:",
         [](Parser &p) {
           label_lines(p, "");
           p.tag = "[1,%r]";
         }},
    Flag{"--timestamp-output", "", "start each line with the date and time",
         [](Parser &p) { p.stamp = "%d"; }},
    Flag{"--prepend-rank -l", "", "start each line with [RANK]",
         [](Parser &p) { label_lines(p, "[%r] "); }},
    Flag{"--prepend-pattern", "PATTERN", "start each line with this text",
         [](Parser &p) { label_lines(p, p.value()); },
         "In it, %r is the rank, %R the same with leading zeros, %h its host, %p that host's "
         "number, %g the job's number, which is 0, %s the stream, %t the seconds since the start, "
         "%d the date and time, and %% a percent sign."},
    Flag{"--outfile-pattern -outfile", "PATTERN", "write standard output to the files of this name",
         [](Parser &p) { take_file_pattern(p, STDOUT_FILENO); },
         "The pattern is as for --prepend-pattern. Ranks may share a file. It is written on this "
         "host."},
    Flag{"--errfile-pattern -errfile", "PATTERN", "as --outfile-pattern, for standard error",
         [](Parser &p) { take_file_pattern(p, STDERR_FILENO); }},
    Flag{"--output-filename", "FOLDER", "write output only to FOLDER/1/rank.N/stdout and stderr",
         [](Parser &p) { take_output_folder(p, false); },
         "After the name, :copy also shows the lines, and :nojobid leaves out the 1. Unless the "
         "lines are shown or have labels, each rank's own host writes them."},
    Flag{"--output-directory", "FOLDER[:nocopy]", "as --output-filename, but also show the lines",
         [](Parser &p) { take_output_folder(p, true); }},
    Flag{"--output", "WHAT,...", "tag, timestamp, rank, merge, dir=FOLDER or file=NAME",
         take_output,
         "The first three, and tag-detailed and tag-fullname, give labels. merge is "
         "--merge-stderr-to-stdout, and dir= is --output-directory. file= writes a copy to "
         "NAME.1.RANK.out and NAME.1.RANK.err. With :nocopy, lines go only to the files."},
    Flag{"--merge-stderr-to-stdout", "", "send each rank's errors to its standard output",
         [](Parser &p) { p.options.output.merges_errors = true; }},
    Flag{"--stream-buffering", "0|1|2", "with 0, have C's stdout pass on each character at once",
         [](Parser &p) {
           if (parse_choice(p.value(), "0 1 2") == "0") append(p.wrapper, {"stdbuf", "-o0"});
         },
         "Otherwise it passes on each line."},
    Flag{"--output-from", "RANK", "drop the output of all other ranks",
         [](Parser &p) { p.options.output.only_rank = parse_index(p.value()); }},
    Flag{"--print-all-exitcodes", "", "list the ranks' wait statuses at the end",
         [](Parser &p) { p.options.output.lists_exit_codes = true; },
         "As under Hydra, exit status 1 shows as 256. A rank whose end was not seen shows as ?."},
    Flag{"--quiet -q", "", "do not say why a job has failed",
         [](Parser &p) { p.options.output.is_quiet = true; }},

    heading("Reaching other hosts"),
    Flag{"--engine", "NAME", "reach other hosts with slurm, prrte or hydra",
         [](Parser &p) { p.options.engine = p.value(); },
         "The job then goes to that launch engine even if it needs no other host. The default is "
         "Slurm inside its allocation, else prterun and else mpiexec.hydra from PATH."},
    Flag{"--launcher -bootstrap", "NAME", "reach them by ssh, rsh, slurm, pbs, lsf, sge or ll",
         [](Parser &p) {
           p.options.launcher = parse_choice(p.value(), "ssh rsh fork slurm pbs lsf sge ll");
         },
         "All but ssh and slurm need Hydra. With fork, every rank runs on this host."},
    Flag{"--rsh -launcher-exec -bootstrap-exec", "COMMAND", "use this in place of ssh",
         [](Parser &p) {
           p.options.remote_shell = p.value();
           p.options.slurm_overrides_shell = false;
         }},
    Flag{"--iface", "INTERFACE", "use this network, for the ranks' TCP and for the engine",
         use_interface},
    Flag{"--localhost", "NAME", "have Hydra's proxies call this host by that name",
         [](Parser &p) { append(p.options.hydra_flags, {"-localhost", p.value()}); }},
    Flag{"--enable-x", "", "have Hydra's ssh forward X11",
         [](Parser &p) { p.options.hydra_flags.emplace_back("-enable-x"); }},
    Flag{"--prtemca", "NAME VALUE", "set a parameter of PRRTE", take_prtemca,
         "Those for mapping, binding and the remote shell hold under every engine."},
    Flag{"--pmixmca -gpmixmca", "NAME VALUE", "set a parameter of PMIx",
         [](Parser &p) { p.assign(p.options.launch_variables, "PMIX_MCA_" + p.value()); }},
    Flag{"--forward-signals", "SIGNAL,...", "check that mpiexec passes on these signals",
         forward_signals, "It always passes on SIGUSR1, SIGUSR2, SIGTSTP and SIGCONT."},
    Flag{"--verbose -v -debug -d -debug-devel -debug-daemons -debug-daemons-file "
         "-leave-session-attached",
         "", "show the launch engine's own messages", [](Parser &p) { p.options.verbose = true; }},

    heading("Information"),
    Flag{"--dry-run -do-not-launch", "", "print where each rank would run, and start nothing",
         [](Parser &p) { p.options.action = Options::Action::dry_run; }},
    Flag{"--display", "WHAT,...", "first print the allocation, map, bindings or cpus", take_display,
         "cpus and topo show this host's sockets."},
    Flag{"--display-map -display-devel-map -display-diffable-map", "", "the same as --display map",
         [](Parser &p) { p.options.displays.map = true; }},
    Flag{"--display-allocation -display-devel-allocation", "", "the same as --display allocation",
         [](Parser &p) { p.options.displays.allocation = true; }},
    Flag{"--display-topo", "", "the same as --display topo",
         [](Parser &p) { p.options.displays.cpus = true; }},
    Flag{"--report-bindings", "", "print each rank's CPUs as it starts",
         [](Parser &p) { p.options.report_bindings = true; }},
    Flag{"--report-pid", "-|+|FILE", "write mpiexec's process id to output, errors or a file",
         [](Parser &p) { p.options.displays.pid = p.value(); }},
    Flag{"--version -V -info", "", "print the version",
         [](Parser &p) { p.options.action = Options::Action::version; }},
    Flag{"--help -h", "[FLAG]", "list the flags, or describe one",
         [](Parser &p) {
           p.options.action = Options::Action::help;
           if (p.attached || !p.rest.empty()) p.options.help_topic = p.value();
         }},

    heading("Accepted and ignored"),
    ignored("--allow-run-as-root -report-state-on-timeout -enable-auto-cleanup -disable-recovery "
            "-disable-x -noprefix -do-not-resolve",
            "", "this is what Weft always does"),
    ignored("--novm -use-regexp -fwd-mpirun-port -enable-instant-on-support -show-progress "
            "-no-aggregate-help -parseable -parsable -p -pmi-port -enable-hostname-propagation "
            "-disable-hostname-propagation -no-app-prefix -hetero-nodes",
            "", "these concern only the other launchers' own workings"),
    ignored("--max-vm-size -tmpdir -personality -demux -topolib -app-pmix-prefix", "VALUE",
            "these set up machinery that Weft does not have"),
    ignored("--prefix", "FOLDER", "Weft is at one path on all hosts, and ranks inherit PATH"),

    heading("Refused"),
    refused("--xml -xml-file", "", "Weft writes no XML; --tag-output tells lines apart"),
    refused("--xterm", "RANKS",
            "start xterm as the program, as in mpiexec -n 2 xterm -e gdb ./app"),
    refused("--tv -debugger -stop-on-exec -stop-in-init -stop-in-app", "",
            "mpiexec starts no debugger; attach one to a process that weft_status lists, or use "
            "--timeout with --get-stack-traces"),
    refused("--output-proctable", "", "weft_status lists each rank's host and process"),
    refused("--preload-binary -s -preload-files -hybrid-hosts", "",
            "every host needs the files at the same paths; copy them first, as with sbcast or scp"),
    refused("--set-cwd-to-session-dir", "", "Weft has no session folder; name one with --wdir"),
    refused("--continuous", "",
            "Weft starts no rank again; have the job script restart the job from a checkpoint"),
    refused("--max-restarts", "N", "Weft starts no rank again; have the job script do so"),
    refused("--report-child-jobs-separately", "",
            "a spawned job's failure always decides the exit status; spawn a script that hides it"),
    refused("--dvm -hnp -terminate -report-uri -report-events", "",
            "Weft has no daemons; start each job with mpiexec, and watch it with weft_status"),
    refused("--ompi-server -nameserver", "",
            "Weft has no name server; jobs can meet through a port name in a file"),
    refused("--launch-agent", "COMMAND", "Weft has no daemon to replace; --rsh replaces ssh"),
    refused("--cartofile -cf", "FILE", "use --rankfile or --map-by"),
    refused("--pset", "NAME", "Weft has no named sets of ranks; MPI_APPNUM tells sections apart"),
    refused("--gpu-subdevs-per-proc", "N",
            "set ZE_AFFINITY_MASK in a script, from MPI_LOCALRANKID"),
    refused("--soft -arch -file", "", "use -n, --host and --configfile"),

    // Flags without help are internal. Most stand for parameters of Open MPI that have no flag.
    Flag{"--print-manual", "", "", [](Parser &p) { p.options.action = Options::Action::manual; }},
    Flag{"--slots-of-ranks", "SLOTS/...", "",
         [](Parser &p) { p.slots_of_ranks = split(p.value(), "/"); }},
    Flag{"--rmaps", "COMPONENT", "",
         [](Parser &p) {
           if (p.value() == "seq") map_by(p, "seq");
         }},
    Flag{"--env-list", "NAME[=VALUE];...", "",
         [](Parser &p) {
           for (const std::string &word : params::split(p.value(), ";")) export_variable(p, word);
         }},
    Flag{"--rsh-agent", "COMMAND", "", use_agent},
    Flag{"--rsh-args", "WORDS", "",
         [](Parser &p) { p.options.remote_shell_arguments = p.value(); }},
    Flag{"--plm", "COMPONENT", "",
         [](Parser &p) {
           if (matches_any(p.value(), {"rsh", "ssh", "^slurm"})) p.options.launcher = "ssh";
         }},
    Flag{"--fallback-hostfile", "FILE", "",
         [](Parser &p) { p.options.fallback_host_file = p.value(); }},
    Flag{"--physical-rankfile", "", "",
         [](Parser &) { throw Error("for the kernel's numbers of CPUs, use --bind-to user:"); }},
    Flag{"--exit-without-sync", "", "",
         [](Parser &) { throw Error("a rank that has called MPI_Init must call MPI_Finalize"); }},
});

} // namespace

std::span<const Flag> all_flags() { return flags; }

} // namespace weft::mpiexec
