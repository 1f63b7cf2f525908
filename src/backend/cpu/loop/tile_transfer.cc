#include "backend/cpu/loop/transfer.h"

namespace mxrt::cpu {

TileTransfer load_function(DType dtype) {
  return with_type(dtype, []<class T>(T /*tag*/) { return vectorized<transfer<T, Working<T>>>(); });
}

TileTransfer store_function(DType dtype) {
  return with_type(dtype, []<class T>(T /*tag*/) { return vectorized<transfer<Working<T>, T>>(); });
}

TileTransfer load_as_float_function(DType dtype) {
  return dtype == DType::kInt8 ? vectorized<transfer<int8_t, float>>()
                               : vectorized<transfer<uint8_t, float>>();
}

TileTransfer store_from_float_function(DType dtype) {
  return dtype == DType::kInt8 ? vectorized<transfer<float, int8_t>>()
                               : vectorized<transfer<float, uint8_t>>();
}

TileTransfer copy_function(DType dtype) {
  return with_sized_type(dtype, []<class T>(T /*tag*/) { return vectorized<transfer<T, T>>(); });
}

}  // namespace mxrt::cpu
