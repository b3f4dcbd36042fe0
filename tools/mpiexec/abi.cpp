#include "tools/mpiexec/abi.hpp"

#include "framework/base/params/installation.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace weft::mpiexec {
namespace {

namespace fs = std::filesystem;

// Each has a folder of that name.
const Words abis{"mpich", "openmpi", "standard"};

std::string folder_of(const std::string &abi) {
  return installation::library_folder() + "/weft/abi/" + abi;
}

void extend_path_list(Variables &variables, const char *name, Words before, const Words &after) {
  const std::string old = value_for_rank(name, variables);
  if (!old.empty()) before.push_back(old);
  append(before, after);
  variables[name] = join(before, ":");
}

// The libraries' paths, under the names that programs ask for, such as libmpi.so.40.
Words libraries_in(const std::string &folder) {
  Words libraries;
  std::error_code error;
  for (const fs::path &path : fs::directory_iterator(folder, error))
    if (path.stem().extension() == ".so") libraries.push_back(path);
  if (libraries.empty()) throw Error(fmt::format("--abi: {} holds no library", folder));
  std::ranges::sort(libraries);
  return libraries;
}

} // namespace

std::string parse_abi(const std::string &name, const std::string &earlier) {
  if (!earlier.empty() && earlier != name)
    throw Error(
        fmt::format("it holds for the whole job, so it cannot be both {} and {}", earlier, name));
  if (name != "none" && std::ranges::find(abis, name) == abis.end())
    throw Error(fmt::format("'{}' is not one of {}, none", name, join(abis, ", ")));
  return name;
}

void offer_libraries(const std::string &abi, Variables &variables) {
  if (abi == "none") return;
  // The folder "all" has links to the libraries of every ABI, since each folder on the search path
  // costs every process a hundred system calls. It is left out if its path has ":" or ";": the
  // loader would split it there, and take the pieces for relative paths.
  if (const std::string folder = folder_of("all"); folder.find_first_of(":;") == std::string::npos)
    extend_path_list(variables, "LD_LIBRARY_PATH", {folder}, {});
  if (abi.empty()) return;

  // --abi also preloads the libraries. A program's run path may outrank the search path, but not a
  // library that is loaded already.
  if (folder_of(abi).find_first_of(": ") != std::string::npos)
    throw Error(fmt::format("--abi: the loader cannot preload from {}, because of a blank or colon "
                            "in that path",
                            folder_of(abi)));
  // Weft's go last, since what the user preloads may be a profiler, which must come first.
  extend_path_list(variables, "LD_PRELOAD", {}, libraries_in(folder_of(abi)));
}

} // namespace weft::mpiexec
