// PMI-1 lines, cut anywhere, and the process mappings and hexadecimal texts in them.
#include "fuzz.hpp"
#include "launch/pmi_wire.hpp"
#include "launch/process_mapping.hpp"

namespace weft::fuzz {
namespace {

void check_mapping(std::string_view text, std::size_t job_size) {
  const std::vector hosts = pmi::MappingParser(text, job_size).host_of_rank();
  require(hosts.empty() || hosts.size() == job_size, "all ranks get a host, or none does");
  std::int32_t unused = 0;
  for (const std::int32_t host : hosts) {
    require(host >= 0 && host <= unused, "hosts are numbered in order of appearance");
    unused = std::max(unused, host + 1);
  }
}

void check_hex(std::string_view text) {
  require(pmi::from_hex(pmi::to_hex(text)) == text, "any bytes survive as hexadecimal");
  if (pmi::from_hex(text))
    require(text.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos,
            "only digits are taken for hexadecimal");
}

} // namespace

void run(FuzzedDataProvider &input) {
  const auto job_size = input.ConsumeIntegralInRange<std::size_t>(1, 1000);
  const auto piece = input.ConsumeIntegralInRange<std::size_t>(1, 256);
  const std::string text = input.ConsumeRemainingBytesAsString();
  check_mapping(text, job_size);

  pmi::LineBuffer received;
  std::string lines;
  for (std::size_t at = 0; at < text.size(); at += piece) {
    received.add(std::string_view(text).substr(at, piece));
    while (const auto message = received.take()) {
      lines += message->line() + '\n';
      require(message->command().find(' ') == std::string::npos, "a field is one word");
      if (message->succeeded()) check_mapping(message->field("value"), job_size);
      check_hex(message->field("text"));
    }
  }
  require(lines == text.substr(0, text.size() - received.unread_bytes()), "no byte is lost");
}

} // namespace weft::fuzz
