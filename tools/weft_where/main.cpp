// weft-where MODULE OFFSET...: prints a line for each instruction that says where it is in the
// source, as "at solver.c:88" or "in solve", or is empty. Weft runs it when it has to report.
#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace {

// Searches all units, since not every compiler writes the index that dwfl_module_getsrc() needs.
std::string line_at(Dwfl_Module *module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die *unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) != 1) continue;
    Dwarf_Line *line = dwarf_getsrc_die(unit, address - bias);
    const char *file = dwarf_linesrc(line, nullptr, nullptr);
    if (int number = 0; file != nullptr && dwarf_lineno(line, &number) == 0 && number != 0)
      return std::string("at ") + basename(file) + ':' + std::to_string(number);
  }
  return "";
}

struct Function {
  GElf_Addr start, size;
  const char *name;
};

// dwfl_module_addrinfo() would read all symbols again for each address, which takes milliseconds.
std::vector<Function> functions_of(Dwfl_Module *module) {
  std::vector<Function> functions;
  for (int index = dwfl_module_getsymtab(module) - 1; index > 0; --index) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char *name =
        dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
      functions.push_back({start, symbol.st_size, name});
  }
  return functions;
}

std::string function_at(Dwfl_Module *module, Dwarf_Addr address) {
  static const std::vector<Function> functions = functions_of(module);
  const auto found = std::ranges::find_if(
      functions, [address](const Function &each) { return address - each.start < each.size; });
  if (found == functions.end()) return "";
  const char *name = found->name;
  char *demangled = std::strncmp(name, "_Z", 2) == 0
                        ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
                        : nullptr;
  constexpr std::size_t longest = 120;
  std::string words =
      "in " + std::string(demangled != nullptr ? demangled : name).substr(0, longest);
  std::free(demangled);
  return words;
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 3) return std::fputs("usage: weft-where MODULE OFFSET...\n", stderr), 2;
  const sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr); // Weft's own threads block all signals.
  alarm(5);                                 // A job is waiting, perhaps to end.
  const Dwfl_Callbacks callbacks{.find_elf = dwfl_build_id_find_elf,
                                 .find_debuginfo = dwfl_standard_find_debuginfo};
  Dwfl *session = dwfl_begin(&callbacks);
  Dwfl_Module *module = dwfl_report_elf(session, argv[1], argv[1], -1, 0, true);
  dwfl_report_end(session, nullptr, nullptr);
  for (int place = 2; place < argc && module != nullptr; ++place) {
    const Dwarf_Addr address = std::strtoull(argv[place], nullptr, 0);
    std::string words = line_at(module, address);
    if (words.empty()) words = function_at(module, address);
    std::ranges::replace(words, '\n', ' ');
    std::puts(words.c_str());
    std::fflush(stdout);
    alarm(5);
  }
  dwfl_end(session);
  return 0;
}
