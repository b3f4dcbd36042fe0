#include "framework/base/params/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace weft::params {
namespace {

// docs/parameters.md states these. The last three count an alias as what it stands for.
constexpr std::size_t file_limit_bytes = 256 << 10;
constexpr std::size_t depth_limit = 16;
constexpr std::size_t node_limit = 10'000;
constexpr std::size_t expansion_limit_bytes = 1 << 20;

struct Fault {
  int line;
  std::string cause;
};

struct Node {
  enum class Shape { nothing, scalar, list, section };
  Shape shape;
  int line;
  std::string text;
  bool unquoted = false;
  std::vector<const Node *> children; // Of a section: key, value, key, value...
  // Of the whole subtree, with aliases expanded.
  std::size_t depth = 0;
  std::size_t node_count = 1;
};
using Shape = Node::Shape;

// Builds the tree from the parser's events, and refuses it as soon as it passes a limit.
// An alias shares its anchor's node, so nothing is expanded here. The root lists the documents.
class Tree final : public YAML::EventHandler {
public:
  explicit Tree(std::istream &input) {
    open(Shape::list, {}, YAML::NullAnchor);
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(*this)) continue;
  }

  const std::vector<const Node *> &documents() const { return nodes_.front().children; }

private:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  // On a stray comma yaml-cpp reports empty documents for ever, without moving on.
  void OnDocumentStart(const Mark &mark) override {
    if (mark.pos == document_position_) throw Fault{mark.line + 1, "broken YAML: unexpected text"};
    document_position_ = mark.pos;
  }
  void OnDocumentEnd() override { anchors_.clear(); }
  void OnNull(const Mark &mark, Anchor anchor) override {
    open(Shape::nothing, mark, anchor);
    close();
  }
  void OnScalar(const Mark &mark, const std::string &tag, Anchor anchor,
                const std::string &text) override {
    Node &scalar = open(Shape::scalar, mark, anchor);
    scalar.text = text;
    scalar.unquoted = tag == "?";
    close();
  }
  void OnAlias(const Mark &mark, Anchor anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) throw Fault{mark.line + 1, "an alias refers to itself"};
    count(target->second->node_count, target->second->depth, mark);
    attach(*target->second);
  }
  void OnSequenceStart(const Mark &mark, const std::string & /*tag*/, Anchor anchor,
                       Style /*style*/) override {
    open(Shape::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const Mark &mark, const std::string & /*tag*/, Anchor anchor,
                  Style /*style*/) override {
    open(Shape::section, mark, anchor);
  }
  void OnMapEnd() override { close(); }

  void count(std::size_t nodes, std::size_t depth, const Mark &mark) {
    if (unfinished_.size() + depth > depth_limit + 1)
      throw Fault{mark.line + 1, fmt::format("nesting passes the limit of {} levels", depth_limit)};
    if ((node_count_ += nodes) > node_limit)
      throw Fault{mark.line + 1,
                  fmt::format("the file passes the limit of {} keys and values, with each alias "
                              "expanded",
                              node_limit)};
  }

  Node &open(Shape shape, const Mark &mark, Anchor anchor) {
    count(1, 0, mark);
    nodes_.push_back({shape, mark.line + 1});
    unfinished_.push_back({&nodes_.back(), anchor});
    return nodes_.back();
  }

  void close() {
    const Unfinished last = unfinished_.back();
    unfinished_.pop_back();
    if (last.anchor != YAML::NullAnchor) anchors_[last.anchor] = last.node;
    attach(*last.node);
  }

  void attach(const Node &child) {
    Node &parent = *unfinished_.back().node;
    parent.children.push_back(&child);
    parent.node_count += child.node_count;
    parent.depth = std::max(parent.depth, child.depth + 1);
  }

  struct Unfinished {
    Node *node;
    Anchor anchor;
  };
  std::deque<Node> nodes_;
  std::vector<Unfinished> unfinished_;
  std::map<Anchor, const Node *> anchors_;
  std::size_t node_count_ = 0;
  int document_position_ = -1;
};

struct Entry {
  const Node *key;
  const Node *value;
};

// The lines of a text, without indentation and comments.
using Lines = std::vector<std::string_view>;

Lines code_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines.push_back(trim(line.substr(0, line.find('#'))));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

// What to do about "name:value" or "name=value", which YAML takes for one text. Else empty.
std::string_view remedy_for(std::string_view code) {
  const std::size_t name_end = code.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
  if (name_end == 0 || name_end == std::string_view::npos) return {};
  const std::string_view rest = trim(code.substr(name_end));
  if (rest.starts_with('=')) return "write a colon and a space in place of \"=\"";
  if (rest.size() > 1 && rest[0] == ':' && rest[1] != ' ' && rest[1] != '\t')
    return "put a space after the colon";
  return {};
}

Fault not_an_entry(int line, std::string_view text) {
  const std::string_view remedy = remedy_for(text);
  return {line, fmt::format(R"(expected "name: value", but found "{}"{}{})", excerpt(text),
                            remedy.empty() ? "" : "; ", remedy)};
}

Fault not_an_entry(const Node &node) {
  if (node.shape == Shape::list) return {node.line, R"(expected "name: value", but found a list)"};
  return not_an_entry(node.line, node.text);
}

// YAML makes a mistyped setting that is indented below a key into that key's value, or more of it.
void refuse_swallowed_settings(const Entry &entry, const Lines &lines) {
  if (!entry.value->unquoted) return;
  std::size_t position = 0;
  for (int line = std::max(entry.key->line + 1, entry.value->line); line <= std::ssize(lines);
       ++line) {
    const std::string_view code = lines[line - 1];
    position = entry.value->text.find(code, position);
    if (code.empty() || position == std::string::npos) return;
    position += code.size();
    if (remedy_for(code).empty()) continue;
    throw Fault{line, not_an_entry(line, code).cause + ", or quote it if it is one value"};
  }
}

// A section's own entries, and those that it merges in with "<<" and does not set itself.
std::vector<Entry> entries_of(const Node &section, const std::string &prefix) {
  if (section.shape == Shape::nothing) return {};
  if (section.shape != Shape::section) throw not_an_entry(section);
  std::vector<Entry> entries;
  std::vector<const Node *> merged;
  std::map<std::string_view, int> line_of_key;
  for (std::size_t at = 0; at < section.children.size(); at += 2) {
    const Node &key = *section.children[at];
    const Node &value = *section.children[at + 1];
    if (key.shape != Shape::scalar) throw Fault{key.line, "expected a name before the colon"};
    // yaml-cpp takes a last line such as "name:value" for a key that has no value.
    if (key.text.find_first_of(":= ") != std::string::npos && value.shape == Shape::nothing)
      throw not_an_entry(key);
    if (const auto [first, fresh] = line_of_key.emplace(key.text, key.line); !fresh)
      throw Fault{key.line, fmt::format("{} is set twice, first on line {}; keep one",
                                        excerpt(prefix + key.text), first->second)};
    if (key.text != "<<")
      entries.push_back({&key, &value});
    else
      merged = value.shape == Shape::list ? value.children : std::vector{&value};
  }
  for (const Node *other : merged)
    for (const Entry &entry : entries_of(*other, prefix))
      if (line_of_key.emplace(entry.key->text, entry.key->line).second) entries.push_back(entry);
  return entries;
}

// Turns sections into settings with flat names.
class Flattener {
public:
  Flattener(std::string path, std::string_view text)
      : path_(std::move(path)), lines_(code_of(text)) {}

  void add_section(const Node &section, const std::string &prefix) {
    for (const Entry &entry : entries_of(section, prefix)) {
      const std::string name = prefix + entry.key->text;
      charge(name, entry.key->line);
      refuse_swallowed_settings(entry, lines_);
      if (entry.value->shape == Shape::section)
        add_section(*entry.value, name + '_');
      else
        add_setting(name, *entry.value, entry.key->line);
    }
  }

  std::vector<Setting> take() { return std::move(settings_); }

private:
  void add_setting(const std::string &name, const Node &value, int line) {
    const bool blank = value.shape == Shape::nothing;
    if (!blank)
      if (const auto [first, fresh] = line_of_name_.emplace(name, line); !fresh)
        throw Fault{line, fmt::format("{} is set twice, first on line {}; keep one", excerpt(name),
                                      first->second)};
    Texts items;
    for (const Node *item : value.shape == Shape::list ? value.children : std::vector{&value}) {
      if (item->shape == Shape::list || item->shape == Shape::section)
        throw Fault{item->line,
                    fmt::format("the list for {} may hold only plain values; a section's "
                                "keys take no \"-\"",
                                excerpt(name))};
      charge(item->text, line);
      items.push_back(item->text);
    }
    settings_.push_back({.name = name,
                         .value = join(items),
                         .origin = fmt::format("{}:{}", path_, line),
                         .file = path_,
                         .blank = blank});
  }

  void charge(std::string_view text, int line) {
    if ((expanded_bytes_ += text.size()) > expansion_limit_bytes)
      throw Fault{line, fmt::format("names and values pass the limit of {} MiB, with each alias "
                                    "expanded",
                                    expansion_limit_bytes >> 20U)};
  }

  std::string path_;
  Lines lines_;
  std::vector<Setting> settings_;
  std::map<std::string, int> line_of_name_;
  std::size_t expanded_bytes_ = 0;
};

std::string read_text(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char block[4096]; file && text.size() <= file_limit_bytes;) {
    file.read(block, sizeof block);
    text.append(block, static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > file_limit_bytes)
    throw std::runtime_error(fmt::format("{}: the file is larger than the limit of {} KiB", path,
                                         file_limit_bytes >> 10U));
  if (!file.eof())
    throw std::runtime_error(
        fmt::format("{}: cannot read this parameter file: {}", path, std::strerror(errno)));
  return text;
}

// Returns a hint to add to a syntax error. The parser's own words seldom show the cause, which may
// be an invisible character, or lie on the line before.
std::string locate_break(const std::string &text, int broken_line) {
  std::istringstream lines(text);
  std::string line;
  std::string slip; // On the broken line or the one before.
  for (int number = 1; number <= broken_line && std::getline(lines, line); ++number) {
    const std::string code = line.substr(0, line.find('#'));
    if (trim(code).empty()) continue;
    if (code.find('\t') < code.find_first_not_of(" \t"))
      return fmt::format("; line {} is indented with a tab, and YAML needs spaces", number);
    if (code.find("\u00a0") != std::string::npos)
      return fmt::format("; line {} has a no-break space, and YAML needs a plain one", number);
    if (const std::string_view remedy = remedy_for(trim(code));
        !remedy.empty() && number + 1 >= broken_line)
      slip = fmt::format("; on line {}, {}", number, remedy);
  }
  if (!slip.empty()) return slip;
  return trim(line).empty() ? "" : fmt::format(", at \"{}\"", excerpt(trim(line)));
}

} // namespace

std::vector<Setting> read_yaml_file(const std::string &path) {
  std::string text = read_text(path);
  // yaml-cpp overlooks a quote that is never closed if the input ends in white space.
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  // It also overlooks line ends that are a bare CR, so a first comment would swallow the file.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  // The site's file begins as comments alone, and parsing those would be an eighth of start-up.
  const auto is_comment = [](const std::string &line) { return line.starts_with('#'); };
  if (std::ranges::all_of(split(text, "\r\n"), is_comment)) return {};
  std::istringstream input(text);
  try {
    const Tree tree(input);
    Flattener flattener(path, text);
    for (const Node *document : tree.documents()) flattener.add_section(*document, "");
    return flattener.take();
  } catch (const Fault &fault) {
    throw std::runtime_error(fmt::format("{}:{}: {}", path, fault.line, fault.cause));
  } catch (const YAML::Exception &error) {
    const int line = std::max(error.mark.line, 0) + 1;
    throw std::runtime_error(fmt::format("{}:{}: broken YAML: {}{}", path, line, excerpt(error.msg),
                                         locate_break(text, line)));
  }
}

std::string quote(const std::string &text) {
  YAML::Emitter emitter;
  emitter << YAML::EscapeAsJson << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

} // namespace weft::params
