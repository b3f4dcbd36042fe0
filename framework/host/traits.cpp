#include "framework/host/traits.hpp"

#include "framework/host/processor.hpp"

#include <weft/params.hpp>

namespace weft::host {
namespace {

constexpr ParamRules three_way{.choices = "auto,true,false"};

const Param<Bytes> shared_cache_size{
    "mpi_trait_shared_cache_size", 0,
    "Size of the last-level cache that a core shares with others. Zero means as detected."};
const Param<std::string> clustered_cache{
    "mpi_trait_clustered_cache", "auto",
    "Whether the cores come in small clusters, each around a cache that passes lines quickly.",
    three_way};
const Param<std::string> line_demotion{
    "mpi_trait_line_demotion", "auto",
    "Whether a sender can push a message from its private cache to the shared one, by CLDEMOTE.",
    three_way};
const Param<std::string> vector_copy{
    "mpi_trait_vector_copy", "auto",
    "Whether copies through shared memory use AVX2. A processor without AVX2 ignores true.",
    three_way};
const Param<std::string> string_copy{
    "mpi_trait_string_copy", "auto",
    "Whether long copies through shared memory use REP MOVSB. A processor without it ignores true.",
    three_way};
const Param<std::string> wide_copy{
    "mpi_trait_wide_copy", "auto",
    "Whether copies of a few kilobytes use AVX-512. A processor without it ignores true.",
    three_way};
const Param<std::string> slow_distances{"mpi_trait_slow_distances", "auto",
                                        "Whether memcpy and the kernel copy slowly between buffers "
                                        "at almost the same offset of a page.",
                                        three_way};

void override_with(const Param<std::string> &setting, bool &trait) {
  if (*setting != "auto") trait = *setting == "true";
}

} // namespace

// Each parameter changes its own trait and no other.
weft_traits find_traits() {
  const Instructions instructions = read_instructions();
  weft_traits found = derive_traits(read_topology(), instructions);
  if (*shared_cache_size != 0) found.shared_cache_size = *shared_cache_size;
  override_with(clustered_cache, found.clustered_cache);
  override_with(line_demotion, found.line_demotion); // Without CLDEMOTE, the opcode is a no-op.
  if (instructions.avx2) override_with(vector_copy, found.vector_copy);
  if (instructions.rep_movsb) override_with(string_copy, found.string_copy);
  if (instructions.avx512) override_with(wide_copy, found.wide_copy);
  override_with(slow_distances, found.slow_distances);
  return found;
}

std::vector<NamedTrait> named_traits() {
  const auto word = [](bool value) { return value ? "true" : "false"; };
  return {{"shared_cache_size", std::to_string(traits().shared_cache_size)},
          {"clustered_cache", word(traits().clustered_cache)},
          {"line_demotion", word(traits().line_demotion)},
          {"vector_copy", word(traits().vector_copy)},
          {"string_copy", word(traits().string_copy)},
          {"wide_copy", word(traits().wide_copy)},
          {"slow_distances", word(traits().slow_distances)}};
}

} // namespace weft::host

const weft_traits *weft_host_traits() { return &weft::host::traits(); }
