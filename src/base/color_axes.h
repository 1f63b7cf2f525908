#pragma once

#include <array>

namespace mxrt {

/// The principal axes of ImageNet's RGB values from 0 to 255, each times its eigenvalue.
constexpr std::array<std::array<double, 3>, 3> kColorAxes{{
    {55.46 * -0.5675, 55.46 * -0.5808, 55.46 * -0.5836},
    {4.794 * 0.7192, 4.794 * -0.0045, 4.794 * -0.6948},
    {1.148 * 0.4009, 1.148 * -0.8140, 1.148 * 0.4203},
}};

}  // namespace mxrt
