#pragma once

// The format of .params and .nd files. docs/formats.md gives the layout.

#include "base/safe_save.h"
#include "runtime/array/ndarray.h"

namespace mxrt::io {

struct ArrayList {
  /// A record that says "no array" gives an empty handle.
  std::vector<NDArray> arrays;
  /// None, or one for each array.
  std::vector<std::string> names;
};

/// Every array goes to cpu(0).
ArrayList load_arrays(const std::string& path);
ArrayList load_arrays_from_buffer(std::string_view bytes);

/// Writes V3 records in NumPy-shape mode, and V2 records outside it.
void write_arrays(Draft& draft, const ArrayList& list);
void save_arrays(const std::string& path, const ArrayList& list);

/// One record on its own, which is what a pickled array holds. It loads in either shape mode.
std::string array_to_record(const NDArray& array);
NDArray array_from_record(std::string_view bytes);

/// Whether a file that starts with these bytes is an array list.
bool is_array_list(std::string_view start);

}  // namespace mxrt::io
