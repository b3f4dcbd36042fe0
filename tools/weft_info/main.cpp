// weft_info: shows the components and parameters that a job would have here.
#include "framework/base/loader/check.hpp"
#include "framework/status/words.hpp"
#include "tools/open_mpi_settings.hpp"
#include "tools/standard_output.hpp"
#include "tools/weft_info/for_people.hpp"
#include "tools/weft_info/for_programs.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <system_error>

namespace weft::info {
namespace {

void complain(const params::Texts &messages) {
  for (const std::string &message : messages) fmt::print(stderr, "weft_info: {}\n", message);
}

// What each OMPI_MCA_ variable does that is not the source of a parameter's value.
params::Texts remarks_on_open_mpi_variables() {
  params::Texts remarks = params::remarks_on_open_mpi_variables();
  for (const params::Setting &setting : params::settings()) {
    if (setting.source != params::Source::open_mpi || setting.claimed) continue;
    const tools::LauncherSetting *known = tools::find_launcher_setting(setting.name);
    remarks.push_back(fmt::format("{}{} {}", params::open_mpi_prefix, params::excerpt(setting.name),
                                  known != nullptr
                                      ? "is for mpiexec; --dry-run says if a job follows it"
                                      : "has no effect: Weft has no such parameter"));
  }
  return remarks;
}

std::string check(const Options &options) {
  const std::string &file = *options.parameters.only_file;
  const params::Texts problems = loader::audit(options.parameters);
  if (problems.empty()) return file + " is valid\n";
  complain(problems);
  throw std::runtime_error(
      fmt::format("the check of {} found {}", file, status::counted(problems.size(), "problem")));
}

void require_a_match(const Listing &listing, const Filter &filter) {
  if (filter.words.empty() || filter.changed) return;
  if (!listing.components.empty() || !listing.parameters.empty()) return;
  if (!listing.meters.empty() || !listing.events.empty()) return;
  params::Texts names;
  for (const auto &[name, parameter] : params::parameters()) names.push_back(name);
  throw std::runtime_error(fmt::format("nothing matches \"{}\"{}",
                                       params::excerpt(params::join(filter.words, " ")),
                                       params::suggest(params::join(filter.words, "_"), names)));
}

std::string list(const Options &options) {
  params::load(options.parameters);
  loader::check_settings();
  const Listing listing = make_listing(options.filter);
  switch (options.format) {
  case Options::Format::json: return as_json(listing);
  case Options::Format::yaml: return as_yaml(listing);
  case Options::Format::parsable: return as_parsable(listing, options.filter);
  case Options::Format::text: break;
  }
  complain(remarks_on_open_mpi_variables());
  require_a_match(listing, options.filter);
  return as_text(listing, options.filter);
}

std::string answer(const Options &options) {
  switch (options.action) {
  case Options::Action::help: return std::string(usage());
  case Options::Action::version: return "weft_info (Weft) " PACKAGE_VERSION "\n";
  case Options::Action::check: return check(options);
  case Options::Action::list: break;
  }
  return list(options);
}

} // namespace
} // namespace weft::info

int main(int argc, char **argv) try {
  const std::string text =
      weft::info::answer(weft::info::parse_command_line({argv + 1, argv + argc}));
  if (std::fputs(text.c_str(), stdout) == EOF)
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  weft::tools::finish_standard_output();
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "weft_info: %s\n", error.what());
  return 1;
}
