#pragma once

// Rewrites of a symbol for INT8. They give the nodes and names of 1.9.1, which can run the results.

#include <set>

#include "symbol/symbol.h"

namespace mxrt {

/// What `get_backend_symbol` gives. "MKLDNN_QUANTIZE" makes one node of each product and the layers
/// after it, and once those are quantized has them round their own results. The others give a copy.
Symbol for_backend(const Symbol& symbol, std::string_view backend);

struct QuantizeOptions {
  /// Names of nodes, and of operators, that stay float32.
  std::set<std::string> excluded_layers, excluded_operators;
  /// The parameters. Each that is needed in 8 bits becomes the variables <name>_quantize,
  /// <name>_quantize_min and <name>_quantize_max.
  std::set<std::string> offline;
  /// auto, int8 or uint8.
  std::string dtype;
  /// "full" takes every layer that has a quantized form, and "smart" those between products.
  std::string mode;
  /// tensor-wise or channel-wise, for the weights of dense layers.
  std::string granularity;
};

/// Until it is calibrated, the result measures its ranges at each call.
Symbol quantize_symbol(const Symbol& symbol, const QuantizeOptions& options);

/// The arrays of the float32 symbol whose ranges a quantized one can use.
std::vector<std::string> calibration_names(const Symbol& quantized);

using Thresholds = std::map<std::string, std::pair<double, double>>;
/// Fixes the range of each of those that the table has.
Symbol calibrate_symbol(const Symbol& quantized, const Thresholds& thresholds);

}  // namespace mxrt
