// Quantizing a symbol to INT8.

#include "c_api/handles.h"
#include "symbol/quantization/quantize.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

std::set<std::string> name_set(const char** first, uint32_t count, std::string_view name) {
  const std::vector<std::string> all = texts(first, count, name);
  return {all.begin(), all.end()};
}

}  // namespace

int MXQuantizeSymbol(SymbolHandle symbol, SymbolHandle* result, const int* /*device_type*/,
                     uint32_t layer_count, const char** excluded_layers, uint32_t operator_count,
                     const char** excluded_operators, uint32_t parameter_count,
                     const char** parameters, const char* dtype, bool /*calibrates*/,
                     const char* mode, const char* granularity, uint32_t* name_count,
                     const char*** calibration_names) {
  return guard(NEEDS(symbol, result, dtype, mode, granularity, name_count, calibration_names), [&] {
    thread_local LentTexts names;
    const Symbol quantized = quantize_symbol(
        symbol_of(symbol),
        {name_set(excluded_layers, layer_count, "excluded_layers"),
         name_set(excluded_operators, operator_count, "excluded_operators"),
         name_set(parameters, parameter_count, "parameters"), dtype, mode, granularity});
    names.lend(mxrt::calibration_names(quantized), name_count, calibration_names);
    *result = new_handle(quantized);
  });
}

int MXSetCalibTableToQuantizedSymbol(SymbolHandle symbol, uint32_t count, const char** names,
                                     const float* lows, const float* highs, SymbolHandle* result) {
  return guard(NEEDS(symbol, result), [&] {
    const std::vector<std::string> keys = texts(names, count, "names");
    Thresholds thresholds;
    for (size_t i = 0; i < keys.size(); ++i)
      thresholds[keys[i]] = {items(lows, count, "lows")[i], items(highs, count, "highs")[i]};
    *result = new_handle(calibrate_symbol(symbol_of(symbol), thresholds));
  });
}
