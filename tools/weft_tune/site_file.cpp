#include "tools/weft_tune/site_file.hpp"

#include "framework/base/params/params.hpp"
#include "framework/base/params/yaml.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace weft::tune {
namespace {

namespace fs = std::filesystem;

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

// A default value is written as a comment, so that a later release can improve on it, unless it
// must override another file's value.
std::string setting(const Finding &finding) {
  const params::Parameter &parameter = params::parameters().at(finding.parameter);
  const bool is_default = parameter.value == parameter.initial && !finding.was_set;
  return fmt::format("{0}{1}: {2}{3}{2}\n", is_default ? "# " : "", parameter.name,
                     parameter.domain.is_textual() ? "\"" : "", value_of(parameter.name));
}

// The settings that the job has from the file that is about to be replaced, and that no finding
// covers.
std::string kept_settings(const std::string &path, const std::vector<Finding> &findings) {
  std::string text;
  for (const params::Setting &old : params::settings()) {
    const auto covers = [&old](const Finding &finding) {
      const params::Texts &aliases = params::parameters().at(finding.parameter).aliases;
      return finding.parameter == old.name || std::ranges::count(aliases, old.name) != 0;
    };
    std::error_code absent;
    if (!old.blank && fs::equivalent(old.origin.substr(0, old.origin.rfind(':')), path, absent) &&
        std::ranges::none_of(findings, covers))
      text += fmt::format("{}: {}\n", old.name, params::quote(old.value));
  }
  return text.empty() ? "" : "\n# Kept from the file that this one has replaced.\n" + text;
}

void publish(const std::string &path, const std::string &text, bool may_replace) {
  const std::string target = fs::weakly_canonical(path);
  write_draft(target, text);
  if (fs::exists(target) && !may_replace)
    throw std::runtime_error(
        fmt::format("{} has appeared meanwhile, so the results are in {}", path, draft_of(target)));
  if (fs::exists(target)) fs::permissions(draft_of(target), fs::status(target).permissions());
  fs::rename(draft_of(target), target);
}

} // namespace

void check_writable(const std::string &path, bool may_replace) {
  const bool is_there = fs::exists(fs::symlink_status(path));
  if (is_there && !fs::is_regular_file(path))
    throw std::runtime_error(path + " is not a regular file");
  if (is_there && !may_replace)
    throw std::runtime_error(path + " exists; name another file, or replace it with --force");
  const std::string target = is_there ? fs::canonical(path).native() : path;
  write_draft(target, "");
  fs::remove(draft_of(target));
}

void write_site_file(const std::string &path, const Findings &all, bool may_replace) {
  const std::vector<Finding> &findings = all.made;
  std::string text =
      fmt::format("# Measured by weft_tune {} with {} ranks. Pass this file to mpiexec --params,\n"
                  "# or add its lines to ~/.config/weft/params.yaml.\n",
                  PACKAGE_VERSION, rank_count());
  if (all.untried != 0)
    text += fmt::format("# The time ran out with {} experiments not tried.\n", all.untried);
  for (auto finding = findings.begin(); finding != findings.end();) {
    const Finding &first = *finding;
    text += '\n';
    for (; finding != findings.end() && finding->parameter == first.parameter; ++finding)
      text += comment(*finding);
    text += setting(first);
  }
  publish(path, text + kept_settings(path, findings), may_replace);
}

} // namespace weft::tune
