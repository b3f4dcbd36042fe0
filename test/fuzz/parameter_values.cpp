// Values of each type of parameter, the rules of coll-tuned, and the names of ports.
#include "components/coll/tuned/rules.hpp"
#include "framework/base/params/value.hpp"
#include "framework/job/contact/port_name.hpp"
#include "fuzz.hpp"

#include <stdexcept>

namespace weft::fuzz {
namespace {

void check_value(const weft_param &declaration, std::string_view text) {
  const params::Domain domain(declaration);
  if (const auto value = domain.parse(text))
    require(domain.parse(domain.format(*value)) == value, "what is shown reads back the same");
}

void check_rule(const std::string &text) try {
  const tuned::Rule rule = tuned::parse_rule(text);
  require(rule.ranks.holds(rule.ranks.least) && rule.bytes.holds(rule.bytes.most),
          "some call fits a rule");
} catch (const std::invalid_argument &) {
}

void check_port_name(std::string_view text) {
  const auto name = contact::PortName::parse(text);
  if (!name) return;
  require(name->tcp_port >= 0 && name->tcp_port <= UINT16_MAX, "a port's number is one");
  require(name->local_address().size <= sizeof(sockaddr_storage), "a port's local address fits");
}

} // namespace

void run(FuzzedDataProvider &input) {
  const weft_param declaration{
      .name = input.PickValueInArray({"limit", "timeout"}),
      .type = static_cast<weft_param_type>(input.ConsumeIntegralInRange<int>(0, WEFT_PARAM_LIST)),
      .minimum = input.PickValueInArray<std::int64_t>({0, 1, INT64_MIN}),
      .choices = input.PickValueInArray<const char *>({nullptr, "auto,Always"})};
  const std::string text = input.ConsumeRemainingBytesAsString();
  check_value(declaration, text);
  check_rule(text);
  check_port_name(text);
  params::suggest(text, {"btl_sm_eager_limit", "btl"});
  params::wrap("weft: ", params::excerpt(text));
}

} // namespace weft::fuzz
