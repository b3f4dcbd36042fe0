#include "framework/base/loader/catalog.hpp"

#include "framework/base/loader/interfaces.hpp"
#include "framework/base/loader/kinds.hpp"
#include "framework/base/loader/library.hpp"
#include "framework/base/params/installation.hpp"
#include "framework/base/params/params.hpp"

#include <weft/progress.hpp>
#include <weft/report.h>

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>

namespace weft::loader {
namespace {

const Param<List> component_path{
    "component_path",
    "",
    "Folders, separated by commas or colons, that are searched for components before "
    "~/.local/lib/weft and the installed ones. In a file, a relative one starts at that file.",
    {.aliases = "mca_base_component_path,mca_component_path"}};

constexpr std::int64_t priority_limit = 1'000'000;

params::Texts named_folders() {
  params::Texts folders = params::split(params::join(*component_path), ",:");
  for (std::string &folder : folders) folder = installation::expand_home(folder);
  return folders;
}

params::Texts files_in(const std::string &folder) {
  params::Texts names;
  if (const std::unique_ptr<DIR, Deleter<closedir>> listing{opendir(folder.c_str())})
    while (const dirent *entry = readdir(listing.get())) names.emplace_back(entry->d_name);
  return names;
}

using KindAndName = std::pair<std::string, std::string>;
using Catalog = std::map<KindAndName, Candidate>;

std::optional<KindAndName> parse_file_name(std::string_view file_name) {
  constexpr std::string_view prefix = "weft_";
  constexpr std::string_view suffix = ".so";
  if (!file_name.starts_with(prefix) || !file_name.ends_with(suffix)) return {};
  const std::string_view stem =
      file_name.substr(prefix.size(), file_name.size() - prefix.size() - suffix.size());
  const std::size_t gap = stem.find('_');
  if (gap == std::string_view::npos || gap == 0) return {};
  return KindAndName(stem.substr(0, gap), stem.substr(gap + 1));
}

Catalog scan() {
  Catalog catalog;
  for (const std::string &folder : search_path())
    for (const std::string &file_name : files_in(folder))
      if (const std::optional<KindAndName> key = parse_file_name(file_name))
        catalog.try_emplace(*key, key->first, key->second)
            .first->second.add_file(fmt::format("{}/{}", folder, file_name));
  return catalog;
}

// Whether the file is in the catalog all the same, because a correctly named link leads to it.
bool is_a_candidate(const std::string &file) {
  return std::ranges::any_of(candidates(), [&](const Candidate *candidate) {
    std::error_code ignored;
    return std::filesystem::equivalent(candidate->path, file, ignored);
  });
}

void check_description(const Component &component) {
  const weft_component &description = component.description;
  if (description.kind == nullptr || description.name == nullptr)
    throw std::runtime_error("it does not state its kind and name");
  if (description.kind != component.kind || description.name != component.name)
    throw std::runtime_error(
        fmt::format("its file must be named weft_{}_{}.so, after the kind and name that it states",
                    description.kind, description.name));
  if (description.interface == nullptr) throw std::runtime_error("its interface is NULL");
  require_functions(component);
}

} // namespace

Candidate::Candidate(std::string_view kind_in_file_name, std::string_view name_in_file_name) {
  kind = kind_in_file_name;
  name = name_in_file_name;
}

void Candidate::add_file(const std::string &file) {
  if (path.empty()) path = file;
  try {
    if (find_kind(kind) == nullptr)
      throw std::runtime_error(fmt::format("this Weft has no components of kind {}", kind));
    const Marks marks = read_marks(file);
    if (untried_files_.empty()) adopt(marks);
    untried_files_.push_back(file);
  } catch (const std::runtime_error &error) {
    faults_.push_back(fmt::format("{}: {}", file, error.what()));
  }
}

void Candidate::adopt(const Marks &marks) {
  marks_ = marks;
  other_names = marks.also_named;
}

bool Candidate::load() {
  for (; !loaded_ && !untried_files_.empty(); untried_files_.pop_front()) {
    try {
      load_file(untried_files_.front());
    } catch (const std::runtime_error &error) {
      faults_.push_back(fmt::format("{}: {}", untried_files_.front(), error.what()));
      description = {};
    }
  }
  priority = static_cast<int>(priority_parameter_.number); // A tool may have changed it.
  if (!bad_setting_.empty()) throw std::runtime_error(bad_setting_);
  if (!loaded_) reason = params::join(faults_, "; ");
  return loaded_;
}

void Candidate::load_file(const std::string &file) {
  if (!faults_.empty()) adopt(read_marks(file));
  description = load_library(file);
  check_description(*this);
  path = file;
  declare();
  loaded_ = true;
}

void Candidate::declare() {
  weft_scope scope;
  for (const std::string &each : names()) scope.owners.push_back(kind + '_' + each);
  priority_parameter_ = {.struct_size = sizeof(weft_param),
                         .name = "priority",
                         .help = "Among the components that can do a job, the highest wins.",
                         .type = WEFT_PARAM_INTEGER,
                         // Ranks that stacked their collectives differently would hang.
                         .flags = kind == "coll" ? WEFT_PARAM_UNANIMOUS : 0,
                         .number = description.priority,
                         .minimum = -priority_limit,
                         .maximum = priority_limit};
  weft_declare_param(&scope, &priority_parameter_);
  if (description.declare != nullptr) description.declare(&scope);
  if (!scope.bad_declaration.empty()) throw std::runtime_error(scope.bad_declaration);
  bad_setting_ = scope.bad_setting;
}

params::Texts search_path() {
  params::Texts wanted = named_folders();
  wanted.push_back(installation::expand_home("~/.local/lib/weft"));
  wanted.push_back(installation::library_folder() + "/weft");
  params::Texts folders;
  for (const std::string &folder : wanted)
    if (!folder.empty() && !params::contains(folders, folder)) folders.push_back(folder);
  return folders;
}

std::vector<Candidate *> candidates(std::string_view kind) {
  params::load();
  // Never destroyed, since programs call MPI from their exit handlers.
  static Catalog &catalog = *new Catalog(scan());
  std::vector<Candidate *> found;
  for (auto &[key, candidate] : catalog)
    if (kind.empty() || candidate.kind == kind) found.push_back(&candidate);
  return found;
}

params::Texts missing_folders() {
  params::Texts messages;
  for (const std::string &folder : named_folders())
    if (access((folder + '/').c_str(), R_OK | X_OK) != 0)
      messages.push_back(fmt::format("{}: component_path names {}, which cannot be searched: {}",
                                     params::parameters().at("component_path").origin, folder,
                                     std::strerror(errno)));
  return messages;
}

void warn_of_misnamed_files() {
  for (const std::string &folder : search_path())
    for (const std::string &name : files_in(folder)) {
      if (name.find(".so") == std::string::npos || parse_file_name(name)) continue;
      const std::string file = fmt::format("{}/{}", folder, name);
      if (has_entry_point(file) && !is_a_candidate(file))
        weft_warn("%s is a component, but is found only if it is named weft_<kind>_<name>.so, "
                  "such as weft_btl_tcp.so",
                  file.c_str());
    }
}

} // namespace weft::loader
