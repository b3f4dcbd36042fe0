#include "tools/mpiexec/output_flags.hpp"

#include "tools/mpiexec/patterns.hpp"
#include "tools/mpiexec/text.hpp"

namespace weft::mpiexec {
namespace {

// Takes the qualifiers from the end of "WORD:nocopy,nojobid:raw". A path may have colons of its
// own.
std::string without_qualifiers(std::string word, Parser &parser) {
  for (std::size_t colon = 0; (colon = word.rfind(':')) != std::string::npos; word.resize(colon)) {
    const Words qualifiers = split(lower_case(word.substr(colon + 1)), ",");
    // An unfinished line appears after a moment in any case, so "raw" asks for nothing more.
    const auto is_known = [](const std::string &each) {
      return params::contains({"copy", "nocopy", "nojobid", "raw"}, each);
    };
    if (qualifiers.empty() || !std::ranges::all_of(qualifiers, is_known)) break;
    for (const std::string &each : qualifiers) {
      if (each.ends_with("copy")) parser.options.output.shows_filed_lines = each == "copy";
      if (each == "nojobid") parser.folder_of_job = "";
    }
  }
  return word;
}

void write_files(Parser &parser, const std::string &path, const std::string &ending,
                 const char *for_output, const char *for_errors) {
  if (path.empty()) throw Error("the path is missing");
  parser.options.output.files = {"", literal_pattern(path) + ending + for_output,
                                 literal_pattern(path) + ending + for_errors};
  parser.files_are_for_each_rank = true;
}

void write_folder(Parser &parser, const std::string &path) {
  write_files(parser, path, parser.folder_of_job + "/rank.%R/", "stdout", "stderr");
}

void apply_directive(Parser &parser, const std::string &directive) {
  const auto [typed, value] = name_and_value(directive);
  const std::string name = parse_choice(typed, "tag tag-detailed tag-fullname rank timestamp "
                                               "merge-stderr-to-stdout directory filename xml");
  if (name == "xml" || name == "merge-stderr-to-stdout") return parser.apply({"--" + name});
  if (name == "directory") return write_folder(parser, value.value_or(""));
  if (name == "filename") return write_files(parser, value.value_or(""), ".1.%R.", "out", "err");
  parser.after_tag = " ";
  if (name == "timestamp")
    parser.stamp = "[%d]";
  else
    parser.tag = name == "rank" ? "[%r]" : name == "tag-detailed" ? "[1,%r][%h]" : "[1,%r]";
}

} // namespace

void take_output(Parser &parser) {
  OutputOptions &output = parser.options.output;
  if (output.files[STDOUT_FILENO].empty() && output.files[STDERR_FILENO].empty())
    output.shows_filed_lines = true;
  for (const std::string &item : params::split(parser.value()))
    if (const std::string directive = without_qualifiers(item, parser); !directive.empty())
      apply_directive(parser, directive);
}

void take_output_folder(Parser &parser, bool shows_lines_too) {
  parser.options.output.shows_filed_lines = shows_lines_too;
  write_folder(parser, without_qualifiers(parser.value(), parser));
}

void take_file_pattern(Parser &parser, int stream) {
  parser.options.output.files.at(stream) = parse_pattern(parser.value());
  parser.options.output.shows_filed_lines = parser.files_are_for_each_rank = false;
}

void take_stdin(Parser &parser) {
  const std::string value = parser.value();
  if (pmi::parse_integer(value))
    parser.options.input_rank = parse_index(value);
  else
    parser.options.input_rank =
        parse_choice(value, "all none") == "all" ? Options::every_rank : Options::no_rank;
}

void take_display(Parser &parser) {
  Options &options = parser.options;
  for (const std::string &item : params::split(parser.value(), ",:")) {
    // The hosts after topo= and cpus= do not matter, since all count as built like this one.
    const std::string name =
        parse_choice(name_and_value(item).first,
                     "allocation bindings map map-devel topo cpus parseable parsable");
    if (name == "allocation") options.displays.allocation = true;
    if (name == "bindings") options.report_bindings = true;
    if (name.starts_with("map")) options.displays.map = true;
    if (name == "topo" || name == "cpus") options.displays.cpus = true;
    if (name.starts_with("pars"))
      throw Error("Weft has no XML; the lines of --display map and --dry-run are easy to parse");
  }
}

} // namespace weft::mpiexec
