#include "runs.hpp"

#include <weft/accelerator.h>
#include <weft/osc.hpp>

namespace weft::osc_message {
namespace {

using wire::Run;

void append(void *runs, std::uintptr_t offset, std::size_t size, std::ptrdiff_t stride,
            std::size_t count) {
  static_cast<std::vector<Run> *>(runs)->push_back(
      {offset, stride, static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(count)});
}

// Offsets wrap, and are checked as they come out.
std::uint64_t offset_of(const Run &run, std::uint32_t block) {
  return run.offset + static_cast<std::uint64_t>(run.stride) * block;
}

bool lies_within(const Run &run, const AttachedRanges &attached) {
  constexpr std::int64_t longest_safe_stride = INT64_MAX / wire::longest_fragment;
  if (run.stride >= 0 && run.stride <= longest_safe_stride &&
      attached.contain(run.offset, run.stride * (run.count - 1) + run.size))
    return true;
  for (std::uint32_t block = 0; block < run.count; ++block)
    if (!attached.contain(offset_of(run, block), run.size)) return false;
  return true;
}

template <class Visit>
void for_each_block(std::span<const Run> runs, std::uintptr_t base, Visit visit) {
  for (const Run &run : runs)
    for (std::uint32_t block = 0; block < run.count; ++block)
      visit(reinterpret_cast<std::byte *>(base + offset_of(run, block)), run.size);
}

} // namespace

void Runs::describe(const weft_rma &rma, std::size_t offset, std::size_t wanted, std::size_t room) {
  const std::size_t element = rma.kind == WEFT_RMA_UPDATE ? rma.arithmetic->element_size : 1;
  const std::size_t left = rma.size - offset;
  for (wanted = std::min({wanted, room - sizeof(Run), wire::longest_fragment});;) {
    size_ = wanted >= left ? left : std::min(std::max(wanted - wanted % element, element), left);
    runs_.clear();
    if (rma.target.layout->dense)
      append(&runs_, reinterpret_cast<std::uintptr_t>(weft_buffer_run(&rma.target)) + offset, size_,
             0, 1);
    else
      weft_visit_runs(&rma.target, offset, size_, append, &runs_);
    const std::size_t cost = size_ + runs_.size() * sizeof(Run);
    if (cost <= room) return;
    wanted = size_ * room / cost * 7 / 8;
  }
}

void Runs::take(ByteSpan &message, const wire::Request &request) {
  if (request.size == 0 || request.size > wire::longest_fragment) throw wire::Malformed();
  runs_.clear();
  size_ = 0;
  for (int index = 0; index < request.run_count; ++index) {
    const Run &run = runs_.emplace_back(wire::take<Run>(message));
    const std::uint64_t size = std::uint64_t{run.size} * run.count;
    if (size == 0 || size > request.size - size_) throw wire::Malformed();
    size_ += size;
  }
  if (size_ != request.size) throw wire::Malformed();
}

bool Runs::lie_within(const AttachedRanges &attached) const {
  return std::ranges::all_of(runs_, [&](const Run &run) { return lies_within(run, attached); });
}

void Runs::locate(std::uintptr_t base, bool may_be_on_device) {
  base_ = base;
  is_on_device_ =
      may_be_on_device && weft_is_on_device(reinterpret_cast<void *>(base + runs_.front().offset));
}

std::byte *Runs::packed(std::byte *room) const {
  const Run &first = runs_.front();
  if (first.size == size_ && !is_on_device_)
    return reinterpret_cast<std::byte *>(base_ + first.offset);
  gather(room);
  return room;
}

void Runs::gather(std::byte *to) const {
  if (is_on_device_) return copy_on_device(to, false);
  for_each_block(runs_, base_, [&to](const std::byte *block, std::size_t size) {
    osc::move_bytes(std::exchange(to, to + size), block, size);
  });
}

void Runs::scatter(const std::byte *from) const {
  if (is_on_device_) return copy_on_device(const_cast<std::byte *>(from), true);
  for_each_block(runs_, base_, [&from](std::byte *block, std::size_t size) {
    osc::move_bytes(block, std::exchange(from, from + size), size);
  });
}

void Runs::copy_on_device(void *packed, bool to_runs) const {
  std::vector<weft_device_runs> list;
  for (const Run &run : runs_)
    list.push_back({base_ + run.offset, run.size, run.stride, run.count});
  const weft_device_copy copy{list.data(), list.size(), packed, to_runs};
  weft_copy_device_runs(&copy);
}

} // namespace weft::osc_message
