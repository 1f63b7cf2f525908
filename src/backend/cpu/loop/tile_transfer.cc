#include "backend/cpu/loop/transfer.h"

namespace mxrt::cpu {

TileTransfer load_function(DType dtype) {
  return with_type(dtype, []<class T>(T /*tag*/) { return vectorized<transfer<T, Working<T>>>(); });
}

TileTransfer store_function(DType dtype) {
  return with_type(dtype, []<class T>(T /*tag*/) { return vectorized<transfer<Working<T>, T>>(); });
}

TileTransfer copy_function(DType dtype) {
  return with_sized_type(dtype, []<class T>(T /*tag*/) { return vectorized<transfer<T, T>>(); });
}

}  // namespace mxrt::cpu
