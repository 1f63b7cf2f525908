#include "c_api/handles.h"

#include <algorithm>

namespace mxrt::c {

NDArray& array_of(NDArrayHandle handle) {
  auto& array = behind<NDArray>(handle);
  require(bool(array), "the array is blank: nothing has been written to it");
  return array;
}

NDArrayHandle new_handle(NDArray array) { return new NDArray(std::move(array)); }

std::vector<NDArray> arrays_of(const NDArrayHandle* handles, int64_t count, std::string_view name) {
  std::vector<NDArray> arrays;
  for (void* handle : present_items(handles, count, name))
    arrays.push_back(blaming([&] { return array_of(handle); }, name, "[", arrays.size(), "]"));
  return arrays;
}

std::vector<NDArray> optional_arrays(const NDArrayHandle* handles, int64_t count) {
  std::vector<NDArray> arrays(count);
  for (int64_t i = 0; handles != nullptr && i < count; ++i) {
    if (handles[i] != nullptr) arrays[i] = behind<NDArray>(handles[i]);
  }
  return arrays;
}

NDArrayHandle* LentArrays::keep(std::vector<NDArray> arrays) {
  handles_.clear();
  storage_.clear();
  for (NDArray& array : arrays) {
    storage_.push_back(array ? static_cast<int>(array.storage_type()) : -1);
    handles_.push_back(array ? new_handle(std::move(array)) : nullptr);
  }
  return handles_.data();
}

Outputs::Outputs(int* count, NDArrayHandle** handles) : count_(count), handles_(handles) {
  if (*handles == nullptr) return;
  for (void* handle : present_items(*handles, *count, "outputs"))
    given_.push_back(&behind<NDArray>(handle));
}

std::span<NDArray* const> Outputs::targets() const {
  const bool any_blank = std::any_of(given_.begin(), given_.end(), [](auto* x) { return !*x; });
  return any_blank ? std::span<NDArray* const>() : given_;
}

const int* Outputs::deliver(const ir::Function& function, std::vector<NDArray> results) const {
  if (given_.empty()) {
    thread_local LentArrays lent;
    *count_ = narrowed<int>(results.size());
    *handles_ = lent.keep(std::move(results));
    return lent.storage_types();
  }
  require(results.size() == given_.size(), function.name(), " has ", results.size(),
          " outputs, but ", given_.size(), " were given");
  const bool written = !targets().empty();
  thread_local std::vector<int> storage;
  storage.clear();
  for (size_t i = 0; i < given_.size(); ++i) {
    if (!*given_[i]) {
      *given_[i] = results[i];
    } else if (!written) {
      mxrt::deliver(function, {results[i]}, std::span(given_).subspan(i, 1));
    }
    storage.push_back(static_cast<int>(given_[i]->storage_type()));
  }
  return storage.data();
}

Symbol symbol_of(SymbolHandle handle) {
  const auto& contents = behind<SymbolBox>(handle).contents;
  const auto* atom = std::get_if<SymbolBox::Atom>(&contents);
  return atom != nullptr ? Symbol::compose(*atom->definition, "", atom->attributes, {})
                         : std::get<Symbol>(contents);
}

SymbolHandle new_handle(Symbol symbol) { return new SymbolBox{std::move(symbol)}; }

GradientRequest request_numbered(int64_t number) {
  require(number >= 0 && number <= 3, "a gradient request is from 0 to 3, not ", number);
  if (number == 0) return GradientRequest::kNone;
  return number == 3 ? GradientRequest::kAdd : GradientRequest::kWrite;
}

StorageType storage_numbered(int64_t number) {
  require(number >= 0 && number <= 2, "a storage type is from 0 to 2, not ", number);
  return static_cast<StorageType>(number);
}

void require_size(const NDArray& array, uint64_t count, std::string_view name) {
  require(std::cmp_equal(count, array.type().size()), name, " has shape ", array.shape(), ", or ",
          array.type().size(), " elements, but the count is ", count);
}

TypesByName unpack_types(const std::vector<std::string>& names, const int* dtypes) {
  items(dtypes, std::ssize(names), "dtypes");
  TypesByName types;
  for (size_t i = 0; i < names.size(); ++i) {
    if (dtypes[i] != -1) types[names[i]] = dtype_from_flag(dtypes[i]);
  }
  return types;
}

std::shared_ptr<const Monitor> monitor_for(ExecutorMonitorCallback show, void* user, bool inputs) {
  if (show == nullptr) return nullptr;
  const auto call = [=](const std::string& name, const std::string& /*op*/, const NDArray& array) {
    show(name.c_str(), new_handle(array), user);
  };
  return std::make_shared<Monitor>(Monitor{call, inputs, true});
}

}  // namespace mxrt::c
