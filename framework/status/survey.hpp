#pragma once

#include "framework/job/instance.hpp"

#include <functional>

namespace weft::status {

// A survey of the pml, with functions that may capture.
struct Survey {
  std::function<void(const weft_inflow &)> inflow;
  std::function<void(const weft_outflow &)> outflow;
  std::function<void(const weft_traffic &)> traffic;

  void run() const {
    struct Surveyor : weft_surveyor {
      const Survey &survey;
      static const Survey &of(weft_surveyor *self) { return static_cast<Surveyor *>(self)->survey; }
    } surveyor{{sizeof(weft_surveyor)}, *this};
    if (inflow)
      surveyor.inflow = [](auto *self, const auto *item) { Surveyor::of(self).inflow(*item); };
    if (outflow)
      surveyor.outflow = [](auto *self, const auto *item) { Surveyor::of(self).outflow(*item); };
    if (traffic)
      surveyor.traffic = [](auto *self, const auto *item) { Surveyor::of(self).traffic(*item); };
    if (instance::pml().survey != nullptr) instance::pml().survey(&surveyor);
  }
};

} // namespace weft::status
