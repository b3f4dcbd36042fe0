// Notices ranks that have loaded another MPI library. Nothing tells mpiexec, so it has to look.
#include "tools/mpiexec/abi.hpp"

#include "tools/mpiexec/descendants.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// Other libraries take longer than this to start, and most of Weft's jobs have started by then.
constexpr auto first_delay = 20ms;
constexpr auto longest_delay = 1000ms;

bool is_mpi_library(const std::string &file) {
  return file.starts_with("libmpi.so") || file.starts_with("libmpich.so") ||
         file.starts_with("libmpi_abi.so");
}

// Of any installation of Weft. The standard's name tells nothing, so a file of that name that
// cannot be seen from here, as in a container, gets the benefit of the doubt.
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

// In the first of this process and its descendants that has any MPI library.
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

std::string complaint(const Finding &found) {
  std::string program;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", found.process)), program);
  const std::string abi = abi_of(found.other.filename());
  const std::string remedy =
      abi.empty() ? "Weft cannot stand in for it: rebuild the program"
                  : fmt::format("Add --abi {} to run it on Weft whatever its run path says", abi);
  return fmt::format("{} has loaded {}, another MPI library than Weft. {}, or add --abi none to "
                     "let it keep that library",
                     program, found.other.native(), remedy);
}

// Each look is a copy of this, which the one before has scheduled.
struct Watch {
  EventLoop &loop;
  std::string abi;
  Complain complain;
  std::chrono::milliseconds delay = first_delay;
  std::set<pid_t> cleared;

  void operator()() {
    bool any_left = false;
    for (const pid_t rank : children_of(getpid())) {
      if (cleared.contains(rank)) continue;
      const std::optional<Finding> found = search(rank);
      any_left = any_left || !found;
      if (!found) continue;
      const bool overridden = found->weft && abi == abi_of(found->other.filename());
      if (!found->other.empty() && !overridden) return complain(complaint(*found));
      cleared.insert(rank);
      // The others are most likely alike, and need mpiexec's attention as they start.
      if (cleared.size() == 1) return again(longest_delay);
    }
    if (any_left) again(std::min(delay + delay / 4, longest_delay));
  }

  void again(std::chrono::milliseconds next_delay) {
    delay = next_delay;
    loop.after(delay, *this);
  }
};

} // namespace

void watch_for_other_library(EventLoop &loop, const std::string &abi, const Complain &complain) {
  if (abi != "none") Watch{loop, abi, complain}.again(first_delay);
}

} // namespace weft::mpiexec
