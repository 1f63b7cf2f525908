#include "cudnn/window.h"

#include <algorithm>

#include "cudnn/library.h"

namespace stand_in {

Dims Window::output_size(const Dims& input) const {
  for (const Dims* list : {&size, &strides, &dilations, &before, &after}) {
    require_parameter(list->size() == input.size(), "the numbers of spatial axes do not agree");
  }
  Dims output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    require_parameter(std::min({size[axis], strides[axis], dilations[axis]}) > 0 &&
                          std::min(before[axis], after[axis]) >= 0,
                      "a size, stride, dilation or padding is out of range");
    const int64_t reach = (size[axis] - 1) * dilations[axis] + 1;
    const int64_t slack = before[axis] + input[axis] + after[axis] - reach;
    require_parameter(slack >= 0, "the window is larger than the padded input");
    output.push_back(slack / strides[axis] + 1);
  }
  return output;
}

Dims Window::sources(const Dims& input) const {
  const Dims output = output_size(input);
  const Dims input_steps = row_major_strides(input);
  const Dims output_steps = row_major_strides(output);
  const Dims tap_steps = row_major_strides(size);
  const int64_t taps = product(size);
  Dims all(product(output) * taps);
  for (int64_t i = 0; i < std::ssize(all); ++i) {
    for (size_t axis = 0; axis < input.size() && all[i] >= 0; ++axis) {
      const int64_t position = i / taps / output_steps[axis] % output[axis];
      const int64_t tap = i % taps / tap_steps[axis] % size[axis];
      const int64_t source = position * strides[axis] + tap * dilations[axis] - before[axis];
      all[i] = source >= 0 && source < input[axis] ? all[i] + source * input_steps[axis] : -1;
    }
  }
  return all;
}

}  // namespace stand_in
