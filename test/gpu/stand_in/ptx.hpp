// Runs PTX text on the CPU, one thread after another. It knows only the instructions that copying
// kernels need, and refuses all else.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

// A result of the driver's, other than success.
struct Refusal {
  int result;
};

class Kernel {
public:
  // Where the CPU finds `size` bytes that a kernel addresses. Throws a Refusal if it may not.
  using Memory = std::function<char *(std::uint64_t address, std::size_t size)>;

  // All the kernels of a module, by name. Throws a Refusal.
  static std::map<std::string, Kernel> parse(const std::string &text);

  // Reads the arguments, as the driver does before a launch returns.
  std::vector<std::uint64_t> arguments(void *const *pointers) const;
  void run(const std::vector<std::uint64_t> &arguments, unsigned blocks, unsigned threads,
           const Memory &memory) const;

private:
  enum class Operation {
    move,
    load,
    store,
    multiply_add,
    add,
    divide,
    remainder,
    is_unequal,
    is_at_least,
    select,
    branch,
    leave
  };
  struct Instruction {
    Operation operation;
    unsigned bits;
    int guard = -1;
    std::vector<int> operands; // Indices of slots.
    std::uint64_t offset = 0;  // Of an address.
    std::string label;
  };

  int slot_of(const std::string &operand);
  void add(const std::string &statement);
  void run_thread(std::vector<std::uint64_t> &slots, const Memory &memory) const;

  // Registers, parameters and constants are all slots.
  std::map<std::string, int> slots_;
  std::vector<std::uint64_t> initial_values_;
  std::vector<std::pair<int, unsigned>> parameters_; // The slot and the bits of each.
  std::vector<Instruction> instructions_;
  std::map<std::string, std::size_t> labels_;
};

} // namespace stand_in
