#include "backend/cuda/fixed_places.h"

#include <algorithm>

namespace mxrt::cuda {
namespace {

constexpr const char* kSource =
#include "copies.inc"
    ;

Long word_of(const std::byte* data) { return static_cast<Long>(address_of(data)); }

}  // namespace

Addresses FixedPlaces::locate(const compiler::Execution& execution) const {
  Addresses addresses;
  for (const compiler::Tensor& input : execution.inputs) addresses.push_back(input.data);
  addresses.insert(addresses.end(), execution.outputs.begin(), execution.outputs.end());
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (reaches_[i].bytes == 0) addresses[i] = nullptr;
  }
  relocate(addresses);
  return addresses;
}

void FixedPlaces::relocate(Addresses& addresses) const {
  for (const auto& [array, offset] : places_) addresses[array] = memory_->data() + offset;
}

bool FixedPlaces::try_adding(Device& device, const Addresses& a, const Addresses& b,
                             size_t input_count) {
  constexpr int64_t kLargest = int64_t{64} << 10;
  constexpr int64_t kAlignment = 256;
  std::vector<Place> places = places_;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i]) continue;
    if (reaches_[i].bytes > kLargest || (i < input_count && reaches_[i].is_written)) return false;
    places.push_back({i, 0});
  }
  if (places.size() == places_.size()) return false;
  int64_t end = 0;
  for (Place& place : places)
    place.offset = std::exchange(end, end + round_up(reaches_[place.array].bytes, kAlignment));
  copier_ = device.function(kSource, "mxrt_copy");
  memory_ = std::make_unique<Loan>(device, end);
  places_ = std::move(places);
  return true;
}

void FixedPlaces::copy_in(Device& device, const compiler::Execution& execution) const {
  std::vector<Copy> copies;
  for (const auto& [array, offset] : places_) {
    if (array >= execution.inputs.size()) continue;
    copies.push_back({word_of(execution.inputs[array].data), word_of(memory_->data() + offset),
                      reaches_[array].bytes});
  }
  launch(device, copies);
}

void FixedPlaces::copy_out(Device& device, const compiler::Execution& execution) const {
  std::vector<Copy> copies;
  for (const auto& [array, offset] : places_) {
    if (array < execution.inputs.size()) continue;
    copies.push_back({word_of(memory_->data() + offset),
                      word_of(execution.outputs[array - execution.inputs.size()]),
                      reaches_[array].bytes});
  }
  launch(device, copies);
}

void FixedPlaces::launch(Device& device, const std::vector<Copy>& copies) const {
  for (int64_t first = 0; first < std::ssize(copies); first += kCopiesPerLaunch) {
    const int64_t count = std::min<int64_t>(std::ssize(copies) - first, kCopiesPerLaunch);
    Copies some{};
    std::copy_n(copies.begin() + first, count, some.copy);
    device.launch(copier_, {count}, some);
  }
}

}  // namespace mxrt::cuda
