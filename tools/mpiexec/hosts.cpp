#include "tools/mpiexec/hosts.hpp"

#include "tools/mpiexec/text.hpp"
#include "tools/mpiexec/text_file.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <pwd.h>

#include <map>
#include <memory>

namespace weft::mpiexec {
namespace {

constexpr std::size_t most_hosts = 1 << 20;
constexpr std::size_t longest_name = 255;
constexpr std::string_view blanks = " \t\r";

// A name goes on to ssh and to the engines, where other characters have meanings of their own.
void check_name(const std::string &name, const char *kind, std::string_view punctuation) {
  const auto allowed = [punctuation](unsigned char letter) {
    return std::isalnum(letter) != 0 || punctuation.find(letter) != std::string::npos;
  };
  if (name.empty() || name.size() > longest_name || name.starts_with('-') ||
      !std::ranges::all_of(name, allowed))
    throw Error(fmt::format("'{}' is not a {} name", name.substr(0, 80).c_str(), kind));
}

void check_count(std::size_t hosts) {
  if (hosts > most_hosts) throw Error(fmt::format("more than {} hosts", most_hosts));
}

void check_length(std::size_t letters) {
  if (letters > longest_name)
    throw Error(fmt::format("a host name is over {} characters", longest_name));
}

// Turns "08-10,3" into 08, 09, 10 and 3, and Open MPI's "2:8-10,3" into 08, 09, 10 and 03.
Words numbers_in(Words ranges) {
  std::size_t width = 0;
  if (const std::size_t colon = ranges.front().find(':'); colon != std::string::npos) {
    width = parse_count(ranges.front().substr(0, colon));
    check_length(width);
    ranges.front().erase(0, colon + 1);
  }
  Words numbers;
  for (const std::string &range : ranges) {
    const std::string start = range.substr(0, range.find('-'));
    const std::int64_t first = pmi::parse_integer(start).value_or(-1);
    const std::int64_t last = pmi::parse_integer(range.substr(range.find('-') + 1)).value_or(-1);
    if (first < 0 || last < first)
      throw Error(fmt::format("'{}' is not a range of numbers", range));
    check_length(start.size());
    check_count(numbers.size() + (last - first + 1));
    for (std::int64_t number = first; number <= last; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, std::max(width, start.size())));
  }
  return numbers;
}

// Turns "r[1-2]n[1,3]" into r1n1, r1n3, r2n1 and r2n3.
Words expand_ranges(std::string_view pattern) {
  Words names{""};
  while (!pattern.empty()) {
    const std::size_t open = pattern.find('['), close = pattern.find(']', open);
    const Words ranges = close == std::string::npos
                             ? Words()
                             : split(pattern.substr(open + 1, close - open - 1), ",");
    const std::string text(ranges.empty() ? pattern : pattern.substr(0, open));
    const Words endings = ranges.empty() ? Words{""} : numbers_in(ranges);
    pattern.remove_prefix(ranges.empty() ? pattern.size() : close + 1);
    check_count(names.size() * endings.size());
    for (const std::string &name : std::exchange(names, {}))
      for (const std::string &ending : endings) {
        check_length(name.size() + text.size() + ending.size());
        names.push_back(name + text + ending);
      }
  }
  for (const std::string &name : names) check_name(name, "host", "._-");
  return names;
}

void append(Hosts &hosts, const Hosts &more) {
  hosts.insert(hosts.end(), more.begin(), more.end());
  check_count(hosts.size());
}

// The words between blanks and commas. Blanks around ":" and "=" and commas in brackets divide
// nothing.
Words entries_of(std::string_view text) {
  std::string joined;
  bool in_brackets = false;
  for (const std::string &word : split(text, blanks)) {
    const bool continues = joined.ends_with(':') || joined.ends_with('=') ||
                           word.starts_with(':') || word.starts_with('=');
    if (!continues) joined += ' ';
    for (const char letter : word) {
      in_brackets = letter == '[' || (in_brackets && letter != ']');
      joined += letter == ',' && !in_brackets ? ' ' : letter;
    }
  }
  return split(joined, " ");
}

void set_slots(Host &host, const std::string &text) {
  if (std::exchange(host.has_stated_slots, true))
    throw Error(fmt::format("the slots of {} are given twice", host.name));
  if (text == "*" || lower_case(text) == "auto")
    host.slots = Host::a_slot_for_each_core;
  else
    host.slots = pmi::parse_integer(text) == 0 ? 0 : parse_count(text);
}

void set_user(Host &host, const std::string &user) {
  check_name(user, "user", "._-@");
  if (!host.user.empty() && host.user != user)
    throw Error(fmt::format("both {} and {} are given as the user", host.user, user));
  host.user = user;
}

// +nNUMBER[:SLOTS], +e or +e:NUMBER, as in Open MPI.
Host parse_relative_entry(const std::string &name, const std::optional<std::string> &count) {
  if (lower_case(name) == "+e")
    return {.kind = Host::Kind::unused, .number = count ? parse_count(*count) : 0};
  const int number =
      lower_case(name).starts_with("+n") ? pmi::parse_integer(name.substr(2)).value_or(-1) : -1;
  if (number < 0) throw Error(fmt::format("'{}' is not +nNUMBER or +e", name));
  Host host{.kind = Host::Kind::numbered, .number = number};
  if (count) set_slots(host, *count);
  return host;
}

// The place of the first colon that does not end the width of a range, as in "n[2:1-3]".
std::size_t find_colon_before_slots(const std::string &entry) {
  std::size_t colon = entry.find(':');
  for (; colon != std::string::npos && colon > 0; colon = entry.find(':', colon + 1)) {
    const std::size_t open = entry.find_last_not_of("0123456789", colon - 1);
    if (open == std::string::npos || open == 0 || entry[open] != '[') break;
  }
  return colon;
}

// [^][USER@]NAME[:SLOTS]
Hosts parse_entry(const std::string &entry) {
  const std::size_t colon = find_colon_before_slots(entry);
  if (colon != std::string::npos && colon != entry.rfind(':'))
    throw Error(fmt::format("'{}' is not HOST or HOST:SLOTS; give an IPv6 host by name", entry));
  std::optional<std::string> count;
  if (colon != std::string::npos) count = entry.substr(colon + 1);
  std::string name = entry.substr(0, colon);
  if (name.starts_with('+')) return {parse_relative_entry(name, count)};

  Host model;
  if (name.starts_with('^')) {
    model.kind = Host::Kind::excluded;
    name.erase(0, 1);
  }
  if (const std::size_t at = name.rfind('@'); at != std::string::npos) {
    set_user(model, name.substr(0, at));
    name.erase(0, at + 1);
  }
  if (count) set_slots(model, *count);
  Hosts hosts;
  for (std::string &each : expand_ranges(name)) hosts.emplace_back(model).name = std::move(each);
  return hosts;
}

// The settings that other launchers know and Weft cannot honour, and what to do instead.
const std::map<std::string, std::string> unsupported_settings{
    {"port", "give the port in ~/.ssh/config, or in a script for --rsh"},
    {"ifhn", "Weft finds the hosts' addresses itself; --mca btl_tcp_if_include narrows them"},
    {"binding", "use --bind-to, which holds for all hosts"},
};

// The hosts are those of one entry.
void apply_settings(const Words &settings, Hosts &hosts) {
  std::int64_t cores = 0; // The product of boards=, sockets= and cores=, if any is given.
  for (const std::string &setting : settings) {
    const std::size_t equals = setting.find('=');
    std::string name = lower_case(setting.substr(0, equals));
    std::ranges::replace(name, '-', '_');
    const std::string value = setting.substr(equals + 1);
    if (params::contains({"slots", "cpu", "count"}, name)) {
      for (Host &host : hosts) set_slots(host, value);
    } else if (params::contains(
                   {"max_slots", "slots_max", "max_cpu", "cpu_max", "max_count", "count_max"},
                   name)) {
      for (Host &host : hosts) host.max_slots = parse_count(value);
    } else if (params::contains({"user", "username", "user_name"}, name)) {
      for (Host &host : hosts) set_user(host, value);
    } else if (params::contains(
                   {"boards", "sockets", "sockets_per_board", "cores", "cores_per_socket"}, name)) {
      cores = std::min<std::int64_t>(std::max<std::int64_t>(cores, 1) * parse_count(value),
                                     largest_count);
    } else if (unsupported_settings.contains(name)) {
      throw Error(fmt::format("{}= cannot be honoured: {}", name, unsupported_settings.at(name)));
    } else {
      throw Error(fmt::format("'{}' is not slots=N, max_slots=N or user=NAME", setting));
    }
  }
  for (Host &host : hosts) {
    if (!host.has_stated_slots && (cores != 0 || host.max_slots != 0))
      set_slots(host, std::to_string(cores != 0 ? cores : host.max_slots));
    if (host.max_slots != 0 && host.slots > host.max_slots)
      throw Error(fmt::format("{} has more slots than max_slots", host.name));
  }
}

// Open MPI has the comments of C and C++ besides "#". `in_block` carries over from line to line.
std::string without_comments(std::string_view line, bool &in_block) {
  std::string kept;
  while (!line.empty()) {
    if (line.starts_with(in_block ? "*/" : "/*")) {
      in_block = !in_block;
      kept += ' ';
      line.remove_prefix(2);
      continue;
    }
    if (!in_block && (line.starts_with('#') || line.starts_with("//"))) break;
    if (!in_block) kept += line.front();
    line.remove_prefix(1);
  }
  return kept;
}

} // namespace

Hosts parse_host_list(const std::string &list) {
  // Open MPI's way to exclude all that follow.
  const bool is_negated = list.starts_with("!^");
  const Words words = entries_of(list.substr(is_negated ? 2 : 0));
  const auto is_setting = [](const std::string &word) { return word.find('=') != word.npos; };
  Hosts hosts;
  for (auto entry = words.begin(); entry != words.end();) {
    if (pmi::parse_integer(*entry))
      throw Error(fmt::format("'{0}' is not a host name; for slots write HOST:{0}", *entry));
    Hosts more = parse_entry(is_negated ? '^' + *entry : *entry);
    const auto next = std::find_if_not(entry + 1, words.end(), is_setting);
    apply_settings({entry + 1, next}, more);
    append(hosts, more);
    entry = next;
  }
  if (hosts.empty()) throw Error("no host is named");
  return hosts;
}

Hosts read_host_file(const std::string &path) {
  Hosts hosts;
  bool in_comment = false;
  for_each_line(path, "host file", [&](const std::string &text, const std::string &) {
    const std::string line = without_comments(text, in_comment);
    if (line.find_first_not_of(blanks) != std::string::npos) append(hosts, parse_host_list(line));
  });
  if (in_comment) throw Error(fmt::format("{}: a comment that begins with /* has no end", path));
  if (hosts.empty()) throw Error(fmt::format("the host file {} names no host", path));
  return hosts;
}

bool is_this_host(const std::string &name) {
  const std::string typed = lower_case(name);
  const std::string own = lower_case(this_hostname());
  if (typed == "localhost" || typed == "localhost.localdomain" || typed == own ||
      typed.starts_with(own + '.') || own.starts_with(typed + '.') ||
      name == environment_value("SLURMD_NODENAME"))
    return true;

  in_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) != 1) return false;
  if (ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) return true;
  ifaddrs *first = nullptr;
  checked(getifaddrs(&first), "list this host's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> owner(first, freeifaddrs);
  for (const ifaddrs *interface = first; interface != nullptr; interface = interface->ifa_next) {
    const auto *own_address = reinterpret_cast<const sockaddr_in *>(interface->ifa_addr);
    if (own_address != nullptr && own_address->sin_family == AF_INET &&
        own_address->sin_addr.s_addr == address.s_addr)
      return true;
  }
  return false;
}

bool is_this_user(const std::string &name) {
  const passwd *own = getpwuid(geteuid());
  return own != nullptr && name == own->pw_name;
}

} // namespace weft::mpiexec
