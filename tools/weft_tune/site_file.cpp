#include "tools/weft_tune/site_file.hpp"

#include "framework/params/params.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace weft::tune {
namespace {

std::string draft_of(const std::string &path) { return fmt::format("{}.{}.new", path, getpid()); }

void write_draft(const std::string &path, const std::string &text) {
  std::ofstream file(draft_of(path));
  file << text;
  file.close();
  if (file) return;
  const int cause = errno;
  std::remove(draft_of(path).c_str());
  throw std::system_error(cause, std::generic_category(), "cannot write " + path);
}

std::string comment(const Finding &finding) {
  if (finding.winner.empty())
    return fmt::format("# {}: {:.1f} us; no clear gain from {}\n", finding.traffic,
                       finding.before_us, finding.tried);
  return fmt::format("# {}: {:.1f} us before, {:.1f} us with {}\n", finding.traffic,
                     finding.before_us, finding.after_us, finding.winner);
}

// A default is only mentioned, so that a later release can improve on it.
std::string setting(const std::string &name) {
  const params::Parameter &parameter = params::parameters().at(name);
  return fmt::format("{0}{1}: {2}{3}{2}\n", parameter.value == parameter.initial ? "# " : "", name,
                     parameter.domain.is_textual() ? "\"" : "", value_of(name));
}

} // namespace

void check_writable(const std::string &path, bool may_replace) {
  const std::filesystem::file_status status = std::filesystem::status(path);
  if (exists(status) && !is_regular_file(status))
    throw std::runtime_error(path + " is not a regular file");
  if (exists(status) && !may_replace)
    throw std::runtime_error(path + " exists; name another file, or replace it with --force");
  write_draft(path, "");
  std::filesystem::remove(draft_of(path));
}

void write_site_file(const std::string &path, const Findings &all) {
  const std::vector<Finding> &findings = all.made;
  std::string text = fmt::format("# Measured by weft_tune {} with {} ranks. Pass this file to "
                                 "mpiexec --params,\n# or copy it to ~/.config/weft/params.yaml.\n",
                                 PACKAGE_VERSION, rank_count());
  if (all.untried != 0)
    text += fmt::format("# The time ran out with {} experiments not tried.\n", all.untried);
  for (auto finding = findings.begin(); finding != findings.end();) {
    const std::string &name = finding->parameter;
    text += '\n';
    for (; finding != findings.end() && finding->parameter == name; ++finding)
      text += comment(*finding);
    text += setting(name);
  }
  write_draft(path, text);
  std::filesystem::rename(draft_of(path), path);
}

} // namespace weft::tune
