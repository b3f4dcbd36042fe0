#include "ptx.hpp"

#include <cstring>
#include <sstream>

namespace stand_in {
namespace {

constexpr int invalid_ptx = 218, misaligned_address = 716;

std::vector<std::string> words_of(std::string text, const std::string &separators) {
  for (char &character : text)
    if (separators.find(character) != std::string::npos) character = ' ';
  std::istringstream stream(text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

unsigned bits_of(const std::string &typed) {
  const std::size_t type = typed.find(".u");
  return type == std::string::npos ? 64 : std::stoi(typed.substr(type + 2));
}

} // namespace

std::map<std::string, Kernel> Kernel::parse(const std::string &text) {
  if (!text.starts_with(".version") || text.find(".address_size 64") == std::string::npos)
    throw Refusal{invalid_ptx};
  std::map<std::string, Kernel> kernels;
  for (std::size_t at = 0; (at = text.find(".entry", at)) != std::string::npos;) {
    const std::size_t open = text.find('{', at), close = text.find('}', open);
    const std::vector<std::string> head = words_of(text.substr(at, open - at), "(),");
    Kernel &kernel = kernels[head.at(1)];
    for (const char *special : {"%ctaid.x", "%tid.x", "%ntid.x"})
      kernel.add(std::string(".reg .u32 ") + special);
    for (std::size_t word = 2; word < head.size(); word += 3) { // .param TYPE NAME
      kernel.add(".reg .u64 " + head.at(word + 2));
      kernel.parameters_.emplace_back(kernel.slot_of(head[word + 2]), bits_of(head[word + 1]));
    }
    std::istringstream body(text.substr(open + 1, close - open - 1));
    for (std::string statement; std::getline(body, statement, ';');) kernel.add(statement);
    at = close;
  }
  return kernels;
}

int Kernel::slot_of(const std::string &operand) {
  if (const auto known = slots_.find(operand); known != slots_.end()) return known->second;
  if (operand.find_first_not_of("0123456789") != std::string::npos) throw Refusal{invalid_ptx};
  initial_values_.push_back(std::stoull(operand));
  return slots_[operand] = static_cast<int>(initial_values_.size()) - 1;
}

void Kernel::add(const std::string &statement) {
  using enum Operation;
  static const std::map<std::string, Operation> operations{{"ld.param", move},
                                                           {"mov", move},
                                                           {"cvt", move},
                                                           {"ld", load},
                                                           {"st", store},
                                                           {"mad.wide", multiply_add},
                                                           {"mad.lo", multiply_add},
                                                           {"add", Operation::add},
                                                           {"div", divide},
                                                           {"rem", remainder},
                                                           {"setp.ne", is_unequal},
                                                           {"setp.ge", is_at_least},
                                                           {"selp", select},
                                                           {"bra", branch},
                                                           {"ret", leave}};
  std::vector<std::string> words = words_of(statement, ",[]");
  const auto drop_first = [&words] { words.erase(words.begin()); };
  if (words.empty()) return;
  if (words.front() == ".reg") {
    for (std::size_t name = 2; name < words.size(); ++name) {
      slots_[words[name]] = static_cast<int>(initial_values_.size());
      initial_values_.push_back(0xdeadbeefdeadbeef);
    }
    return;
  }
  if (words.front().ends_with(':')) {
    labels_[words.front().substr(0, words.front().size() - 1)] = instructions_.size();
    drop_first();
  }
  Instruction instruction{};
  if (words.at(0).starts_with('@')) {
    instruction.guard = slot_of(words.front().substr(1));
    drop_first();
  }
  const std::string name = words.at(0);
  drop_first();
  const auto known = operations.find(name.substr(0, name.find(".u")));
  if (known == operations.end()) throw Refusal{invalid_ptx};
  instruction.operation = known->second;
  instruction.bits = name.starts_with("mad.wide") ? 64 : bits_of(name);
  for (const std::string &operand : words) {
    const std::size_t plus = operand.find('+');
    if (plus != std::string::npos) instruction.offset = std::stoull(operand.substr(plus + 1));
    if (instruction.operation == branch)
      instruction.label = operand;
    else
      instruction.operands.push_back(slot_of(operand.substr(0, plus)));
  }
  instruction.operands.resize(4);
  instructions_.push_back(instruction);
}

std::vector<std::uint64_t> Kernel::arguments(void *const *pointers) const {
  std::vector<std::uint64_t> values = initial_values_;
  for (const auto &[slot, bits] : parameters_) {
    values[slot] = 0;
    std::memcpy(&values[slot], *pointers++, bits / 8);
  }
  return values;
}

void Kernel::run(const std::vector<std::uint64_t> &arguments, unsigned blocks, unsigned threads,
                 const Memory &memory) const {
  std::vector<std::uint64_t> slots = arguments;
  slots[2] = threads;
  for (slots[0] = 0; slots[0] < blocks; ++slots[0])
    for (slots[1] = 0; slots[1] < threads; ++slots[1]) run_thread(slots, memory);
}

void Kernel::run_thread(std::vector<std::uint64_t> &slots, const Memory &memory) const {
  for (std::size_t next = 0; next < instructions_.size();) {
    const auto &[operation, bits, guard, operands, offset, label] = instructions_[next++];
    if (guard >= 0 && slots[guard] == 0) continue;
    const std::uint64_t a = slots[operands[1]], b = slots[operands[2]], c = slots[operands[3]];
    const auto bytes_at = [&, size = bits / 8](std::uint64_t address) {
      if (address % size != 0) throw Refusal{misaligned_address};
      return memory(address, size);
    };
    std::uint64_t result = 0;
    switch (operation) {
    case Operation::leave: return;
    case Operation::branch: next = labels_.at(label); continue;
    case Operation::store:
      std::memcpy(bytes_at(slots[operands[0]] + offset), &a, bits / 8);
      continue;
    case Operation::load: std::memcpy(&result, bytes_at(a + offset), bits / 8); break;
    case Operation::move: result = a; break;
    case Operation::multiply_add: result = a * b + c; break;
    case Operation::add: result = a + b; break;
    case Operation::divide: result = a / b; break;
    case Operation::remainder: result = a % b; break;
    case Operation::is_unequal: result = a != b ? 1 : 0; break;
    case Operation::is_at_least: result = a >= b ? 1 : 0; break;
    case Operation::select: result = c != 0 ? a : b; break;
    }
    slots[operands[0]] = result & (UINT64_MAX >> (64 - bits));
  }
}

} // namespace stand_in
