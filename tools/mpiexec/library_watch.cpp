#include "tools/mpiexec/library_watch.hpp"

#include "launch/nesting.hpp"
#include "tools/mpiexec/descendants.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/signalfd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// The time until the first look. Other libraries take longer than this to start, and most of Weft's
// jobs have started by then.
constexpr auto first_delay = 20ms;
constexpr auto longest_delay = 1000ms;

bool is_mpi_library(const std::string &file) {
  return file.starts_with("libmpi.so") || file.starts_with("libmpich.so") ||
         file.starts_with("libmpi_abi.so");
}

// Whether the library belongs to any installation of Weft. The standard ABI's file name tells
// nothing, so such a file that cannot be seen from here, as in a container, is taken to be Weft's.
bool is_wefts(const fs::path &library) {
  std::error_code error;
  return library.parent_path().parent_path().native().ends_with("/weft/abi") ||
         (library.filename().native().starts_with("libmpi_abi.so") &&
          (!fs::exists(library, error) ||
           fs::exists(library.parent_path() / "libweft.so.1", error)));
}

// The value of --abi that would replace this file. Empty if there is none.
std::string abi_of(const std::string &file) {
  if (file.starts_with("libmpi_abi.so.1")) return "standard";
  if (file.starts_with("libmpi.so.40")) return "openmpi";
  return file.starts_with("libmpi.so.12") || file.starts_with("libmpich.so.12") ? "mpich" : "";
}

struct Finding {
  pid_t process = 0;
  bool weft = false;
  fs::path other;
};

// The MPI libraries of the first process, among this one and its descendants, that has any.
std::optional<Finding> search(pid_t process) {
  Finding found{.process = process};
  std::ifstream maps(fmt::format("/proc/{}/maps", process));
  for (std::string line; std::getline(maps, line);) {
    if (!is_mpi_library(line.substr(line.rfind('/') + 1))) continue;
    if (const fs::path library = line.substr(line.find('/')); is_wefts(library))
      found.weft = true;
    else
      found.other = library;
  }
  if (found.weft || !found.other.empty()) return found;
  for (const pid_t child : children_of(process))
    if (std::optional<Finding> below = search(child)) return below;
  return std::nullopt;
}

std::string name_of(pid_t process) {
  std::string name;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", process)), name);
  return name;
}

std::string complaint(const Finding &found) {
  const std::string abi = abi_of(found.other.filename());
  std::string remedy = "Weft cannot replace it: rebuild the program";
  if (!abi.empty())
    remedy = fmt::format("Add --abi {} to run it on Weft whatever its run path says; if it opens "
                         "the library itself, have it ask for {}, with no path",
                         abi,
                         abi == "openmpi" ? "libmpi.so.40"
                         : abi == "mpich" ? "libmpi.so.12"
                                          : "libmpi_abi.so.1");
  return fmt::format("{} has loaded {}, another MPI library than Weft. {}. Or add --abi none to "
                     "let it keep that library",
                     name_of(found.process), found.other.native(), remedy);
}

// The processes that wait for a file lease to be given up. Their lines in /proc/locks have the
// words "BREAKER READ PID".
std::set<pid_t> lease_breakers() {
  std::set<pid_t> breakers;
  std::ifstream locks("/proc/locks");
  for (std::string word; locks >> word;)
    if (pid_t pid = 0; word == "BREAKER" && locks >> word >> pid) breakers.insert(pid);
  return breakers;
}

// Open MPI's compiler wrappers and other commands read the parameter files too, but are no MPI
// programs.
bool is_open_mpi_tool(pid_t process) {
  std::error_code error;
  const std::string name = fs::read_symlink(fmt::format("/proc/{}/exe", process), error).filename();
  return name.starts_with("opal_") || name.starts_with("ompi") || name.starts_with("orte");
}

// The first of this process and its descendants that is one of `breakers`, or 0. A program that
// runs on Weft may start whatever it likes, so the search ends there.
pid_t breaker_below(pid_t process, const std::set<pid_t> &breakers) {
  if (breakers.contains(process) && !is_open_mpi_tool(process)) return process;
  if (launch::has_taken_a_place(process)) return 0;
  for (const pid_t child : children_of(process))
    if (const pid_t found = breaker_below(child, breakers)) return found;
  return 0;
}

} // namespace

LibraryWatch::LibraryWatch(EventLoop &loop, std::string abi, Complain complain)
    : loop_(loop), abi_(std::move(abi)), complain_(std::move(complain)) {
  if (abi_ == "none") return;
  set_tripwire();
  look_after(first_delay);
}

Variables LibraryWatch::variables() const {
  if (!lease_signals_) return {};
  // Open MPI skips a file that it cannot find, as from a container.
  constexpr const char *name = "OMPI_MCA_mca_base_param_files";
  const std::string own = fmt::format("/proc/{}/fd/{}", getpid(), leased_file_.get());
  const std::string others = environment_value(name);
  return {{name, others.empty() ? own : others + ',' + own}};
}

// Where the system offers no leases, only the memory maps are watched.
void LibraryWatch::set_tripwire() {
  const sigset_t signals = signal_set({SIGIO});
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  // Linux grants a lease only on a file's sole descriptor, which must have been opened by name. So
  // the file is opened again through /proc, and the first descriptor is closed.
  if (const Descriptor file{memfd_create("weft-tripwire", MFD_CLOEXEC)})
    leased_file_ =
        Descriptor(open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDONLY | O_CLOEXEC));
  if (fcntl(leased_file_.get(), F_SETLEASE, F_WRLCK) != 0) return;
  lease_signals_ =
      Descriptor(checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "receive signals"));
  loop_.watch(lease_signals_.get(), [this] {
    signalfd_siginfo info{};
    // Wait a moment: the signal is sent just before the opener shows in /proc/locks.
    if (read(lease_signals_.get(), &info, sizeof info) > 0)
      loop_.after(first_delay, [this] { judge_openers(); });
  });
}

// Taking the lease fails for as long as another process has the file open, so this keeps trying.
void LibraryWatch::renew_lease() {
  loop_.after(first_delay, [this] {
    if (fcntl(leased_file_.get(), F_SETLEASE, F_WRLCK) != 0) renew_lease();
  });
}

void LibraryWatch::judge_openers() {
  const pid_t opener = breaker_below(getpid(), lease_breakers());
  if (opener == 0) {
    fcntl(leased_file_.get(), F_SETLEASE, F_UNLCK);
    return renew_lease();
  }
  if (const std::optional<Finding> found = search(opener); found && !found->other.empty())
    return complain_(complaint(*found));
  complain_(fmt::format("{} has Open MPI linked into it, or loaded under another name, so Weft "
                        "cannot replace it. Rebuild it with Weft's mpicc, or start it with "
                        "Open MPI's mpirun",
                        name_of(opener)));
}

void LibraryWatch::look_after(std::chrono::milliseconds delay) {
  loop_.after(delay, [this, delay] { look(delay); });
}

void LibraryWatch::look(std::chrono::milliseconds last_delay) {
  bool any_left = false;
  for (const pid_t rank : children_of(getpid())) {
    if (cleared_.contains(rank)) continue;
    const std::optional<Finding> found = search(rank);
    any_left = any_left || !found;
    if (!found) continue;
    const bool overridden = found->weft && abi_ == abi_of(found->other.filename());
    if (!found->other.empty() && !overridden) return complain_(complaint(*found));
    cleared_.insert(rank);
    // After the first good rank, look again only much later: the others are most likely alike, and
    // mpiexec is busy serving their start.
    if (cleared_.size() == 1) return look_after(longest_delay);
  }
  if (any_left) look_after(std::min(last_delay + last_delay / 4, longest_delay));
}

} // namespace weft::mpiexec
