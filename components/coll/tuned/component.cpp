// Chooses among the algorithms, by rules that parameters hold.
#include "algorithms.hpp"
#include "rules.hpp"

#include <weft/component.h>
#include <weft/params.hpp>
#include <weft/report.h>
#include <weft/tool.h>

namespace weft::tuned {
namespace {

struct Algorithm {
  const char *name;
  Task (*run)(Team, const Call &); // Null leaves the call to the rest of the stack.
  bool (*suits)(const Call &) = nullptr;
};

bool not_in_place(const Call &call) { return !call.in_place; }

template <int FanOut> Task bcast_with_fan_out(Team team, const Call &call) {
  return bcast_pipeline(team, call, FanOut);
}

Counter calls{"calls", "Collectives that one of these algorithms has served."};

weft_result check_rules(const weft_param *param, const char *text);

// One collective's algorithms, and the parameter that chooses among them.
class RuleSet {
public:
  RuleSet(const char *name, const char *default_rules, std::initializer_list<Algorithm> algorithms)
      : name_(name), algorithms_(algorithms), help_(describe()),
        rules_(name, default_rules, help_.c_str(),
               {.unanimous = true, .live = true, .check = check_rules}) {}

  std::string_view name() const { return name_; }

  weft_result check(const List &rules) const try {
    parse(rules);
    return WEFT_OK;
  } catch (const std::invalid_argument &error) {
    return weft_because(WEFT_FAILED, "%s", error.what());
  }

  weft_result start(Call &call) {
    if (std::exchange(parsed_text_, rules_.text()) != rules_.text()) choices_ = parse(*rules_);
    const Buffer &measured =
        call.kind == WEFT_COLL_SCATTER ? call.receive.buffer : call.send.buffer;
    const auto size = static_cast<std::int64_t>(size_of(measured));
    for (const auto &[ranks, bytes, algorithm] : choices_) {
      if (!ranks.holds(call.team->size) || !bytes.holds(size)) continue;
      if (algorithm.suits != nullptr && !algorithm.suits(call)) continue;
      if (algorithm.run == nullptr) break;
      if (call.team->rank == 0)
        weft_log("coll", 2, "tuned: %s by %s in a team of %d", name_, algorithm.name,
                 call.team->size);
      calls += 1;
      weft_tell_algorithm(&call, "tuned", algorithm.name);
      return serve(call, algorithm.run(Team(call), call));
    }
    return WEFT_DECLINED;
  }

private:
  struct Choice {
    Range ranks, bytes;
    Algorithm algorithm;
  };

  std::vector<Choice> parse(const List &rules) const {
    const bool bytes_known = name() != "allgatherv" && name() != "alltoallv";
    std::vector<Choice> choices;
    for (const std::string &text : rules) try {
        const Rule rule = parse_rule(text);
        if (!bytes_known && rule.bytes != Range{})
          throw std::invalid_argument("no rank knows the others' sizes, so only ranks can decide");
        choices.push_back({rule.ranks, rule.bytes, find(rule.algorithm)});
      } catch (const std::invalid_argument &error) {
        throw std::invalid_argument("bad rule \"" + text + "\": " + error.what());
      }
    return choices;
  }

  std::string names() const {
    std::string all;
    for (const Algorithm &algorithm : algorithms_) all.append(algorithm.name).append(", ");
    return all + "basic";
  }

  std::string describe() const {
    return std::string("Rules for ") + name_ + "; the first that fits chooses among " + names() +
           ".";
  }

  Algorithm find(const std::string &name) const {
    if (name == "basic") return {"basic", nullptr};
    for (const Algorithm &algorithm : algorithms_)
      if (name == algorithm.name) return algorithm;
    throw std::invalid_argument("the algorithms are " + names());
  }

  const char *name_;
  std::vector<Algorithm> algorithms_;
  std::string help_;
  Param<List> rules_;
  const char *parsed_text_ = nullptr;
  std::vector<Choice> choices_;
};

using RuleSets = std::array<RuleSet *, WEFT_COLL_NEIGHBOURS>;

// By kind. They are never destroyed, since a program may use MPI while it exits.
RuleSets make_rule_sets() {
  RuleSets rule_sets{};
  rule_sets[WEFT_COLL_BCAST] =
      new RuleSet("bcast", "basic ranks=2,basic bytes<256KiB,scatter_allgather ranks<=32,tree",
                  {{"tree", bcast_with_fan_out<2>},
                   {"chain", bcast_with_fan_out<1>},
                   {"scatter_allgather", bcast_scatter_allgather}});
  // "chain" runs the tree, since a real chain would combine operands in another order.
  rule_sets[WEFT_COLL_REDUCE] =
      new RuleSet("reduce", "basic bytes<256KiB,tree ranks<=16,halving_doubling",
                  {{"tree", reduce_pipeline},
                   {"chain", reduce_pipeline},
                   {"halving_doubling", reduce_halving_doubling}});
  // Two ranks, or three of which one sits out: halving then sends as many bytes in twice as many
  // steps. It saves only arithmetic.
  rule_sets[WEFT_COLL_ALLREDUCE] =
      new RuleSet("allreduce",
                  "recursive_doubling bytes<=8KiB,recursive_doubling ranks<=3 bytes<=128KiB,"
                  "ring ranks<=32 bytes>=1MiB,halving_doubling",
                  {{"recursive_doubling", allreduce_recursive_doubling},
                   {"halving_doubling", allreduce_halving_doubling},
                   {"ring", allreduce_ring}});
  rule_sets[WEFT_COLL_REDUCE_SCATTER] =
      new RuleSet("reduce_scatter", "recursive_doubling bytes<=8KiB,pairwise",
                  {{"recursive_doubling", reduce_scatter_recursive_doubling},
                   {"pairwise", reduce_scatter_pairwise}});
  rule_sets[WEFT_COLL_SCAN] = rule_sets[WEFT_COLL_EXSCAN] = new RuleSet(
      "scan", "recursive_doubling ranks>3", {{"recursive_doubling", scan_recursive_doubling}});
  rule_sets[WEFT_COLL_GATHER] =
      new RuleSet("gather", "binomial ranks>16 bytes<=1KiB", {{"binomial", gather_binomial}});
  rule_sets[WEFT_COLL_SCATTER] =
      new RuleSet("scatter", "binomial ranks>16 bytes<=1KiB", {{"binomial", scatter_binomial}});
  rule_sets[WEFT_COLL_ALLGATHER] =
      new RuleSet("allgather", "basic ranks<=4,bruck bytes<=4KiB,ring",
                  {{"bruck", allgather_bruck}, {"ring", allgather_ring}});
  rule_sets[WEFT_COLL_ALLGATHERV] =
      new RuleSet("allgatherv", "ring ranks>16", {{"ring", allgather_ring}});
  rule_sets[WEFT_COLL_ALLTOALL] =
      new RuleSet("alltoall", "basic ranks<=8,bruck bytes<=256,pairwise bytes>=32KiB",
                  {{"bruck", alltoall_bruck}, {"pairwise", alltoall_pairwise, not_in_place}});
  rule_sets[WEFT_COLL_ALLTOALLV] =
      new RuleSet("alltoallv", "basic", {{"pairwise", alltoall_pairwise, not_in_place}});
  return rule_sets;
}

const RuleSets rule_sets = make_rule_sets();

weft_result check_rules(const weft_param *param, const char *text) {
  const auto *rule_set =
      std::find_if(rule_sets.begin(), rule_sets.end(), [param](const RuleSet *each) {
        return each != nullptr && each->name() == param->name;
      });
  return (*rule_set)->check(split_list(text));
}

weft_result join(weft_team *team, void ** /*state*/) {
  if (team->own_side == nullptr && team->size > 1) return WEFT_OK;
  return weft_because(WEFT_DECLINED, "it is an intercommunicator, or has one rank");
}

Counter calls_offered{"calls_offered",
                      "Collectives that no component of higher priority has taken."};

weft_result start(Call *call, void * /*state*/) {
  calls_offered += 1;
  RuleSet *rule_set = call->kind < rule_sets.size() ? rule_sets[call->kind] : nullptr;
  return rule_set != nullptr ? rule_set->start(*call) : WEFT_DECLINED;
}

const weft_coll functions{
    .struct_size = sizeof(weft_coll), .join = join, .start = start, .tolerates_failures = true};

} // namespace
} // namespace weft::tuned

const weft_component *weft_component_v1() {
  static const weft_component component{
      .struct_size = sizeof component,
      .kind = "coll",
      .name = "tuned",
      .version = PACKAGE_VERSION,
      .summary = "Algorithms for many ranks or long data, chosen by rules",
      .priority = 30,
      .interface = &weft::tuned::functions,
      .declare = weft::declare_all};
  return &component;
}
