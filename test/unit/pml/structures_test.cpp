// The data structures under matching, driven with no process.
#include "components/pml-weft/tag_queue.hpp"

#include <gtest/gtest.h>

#include <list>
#include <random>

namespace weft {
namespace {

TEST(TagQueue, FindsTheOldestOfATagThroughAnyHistory) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto any_tag = [&] { return static_cast<int>(random() % (3 + 10 * seed)); };
    pml::TagQueue queue;
    std::list<pml::Tagged> model;
    for (int step = 0; step < 3000; ++step) {
      const bool growing = step % 1000 < 500;
      if (model.empty() || random() % 3 < (growing ? 2U : 1U)) {
        queue.push_back(model.emplace_back(pml::Tagged{.tag = any_tag()}));
      } else {
        const auto victim = std::next(model.begin(), static_cast<long>(random() % model.size()));
        queue.remove(*victim);
        model.erase(victim);
      }
      const int tag = any_tag();
      const auto oldest =
          std::find_if(model.begin(), model.end(), [tag](auto &one) { return one.tag == tag; });
      ASSERT_EQ(queue.find(tag), oldest == model.end() ? nullptr : &*oldest) << "seed " << seed;
    }
  }
}

} // namespace
} // namespace weft
