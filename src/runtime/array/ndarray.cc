#include "runtime/array/ndarray.h"

#include <array>

#include "base/shared_memory.h"
#include "runtime/array/snapshot.h"
#include "runtime/autograd/aliases.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

namespace mxrt {
namespace {

void require_dense(const NDArray& array) {
  require(!array.is_sparse(), "this needs a dense array. Convert it with tostype('default').");
}

void when_readable(const NDArray& array, const engine::Engine::Work& work) {
  require_dense(array);
  engine::Engine::get().wait({std::array{array.region()}, {}}, work);
}

void when_writable(const NDArray& array, const engine::Engine::Work& work) {
  require_dense(array);
  engine::Engine::get().wait({{}, std::array{array.region_to_write()}}, work);
}

bool is_shared(Context context) { return context.type == DeviceType::kCpuShared; }

compiler::Memory allocate(Context context, int64_t bytes) {
  if (!is_shared(context)) return {backend_for(context), bytes};
  const SharedBytes shared = allocate_shared(bytes);
  return {backend_for(context), shared.get(), bytes, shared};
}

}  // namespace

Storage::Storage(Context context, int64_t bytes)
    : context(context),
      memory(allocate(context, bytes)),
      exposed(is_shared(context)),
      loans(exposed ? 1 : 0) {}

Storage::Storage(Context context, std::byte* data, int64_t bytes, std::shared_ptr<void> lender)
    : context(context),
      memory(backend_for(context), data, bytes, std::move(lender)),
      exposed(true),
      loans(1) {}

NDArray::NDArray(TensorType type, Context context)
    : type_(std::move(type)),
      bytes_(type_.bytes()),
      storage_(std::make_shared<Storage>(context, bytes_)) {}

NDArray::NDArray(TensorType type, Context context, std::byte* data, std::shared_ptr<void> lender)
    : type_(std::move(type)),
      bytes_(type_.bytes()),
      storage_(std::make_shared<Storage>(context, data, bytes_, std::move(lender))) {}

NDArray::NDArray(TensorType type, Context context, StorageType storage_type,
                 std::shared_ptr<SparseContents> contents)
    : type_(std::move(type)), storage_(std::make_shared<Storage>(context, 0)) {
  storage_->type = storage_type;
  storage_->sparse = std::move(contents);
}

NDArray NDArray::detached() const {
  NDArray result = *this;
  result.entry_ = {};
  result.last_write_seen_ = kDetached;
  return result;
}

NDArray NDArray::whole() const {
  NDArray result = detached();
  result.bytes_ = storage_->memory.bytes();
  result.type_.shape = {result.bytes_ / size_of(dtype())};
  result.offset_ = 0;
  return result;
}

engine::Region NDArray::region_to_write() const {
  if (storage_->has_snapshots) preserve_snapshots(*this);
  if (storage_->has_recorded_writes || has_aliases()) note_write(*this);
  return region();
}

uint64_t NDArray::version() const {
  // The engine counts up from zero, so these never meet its numbers.
  static std::atomic<uint64_t> unrepeated = ~uint64_t{0};
  return storage_->exposed ? unrepeated-- : variable()->version();
}

std::byte* NDArray::expose() const {
  require_dense(*this);
  preserve_snapshots(*this);
  wait_to_write();
  storage_->exposed = true;
  ++storage_->loans;
  return data();
}

NDArray NDArray::view(int64_t offset, Shape shape) const {
  require_dense(*this);
  const int64_t count = element_count(shape);
  require(offset >= 0 && offset <= type_.size() - count, "an array of shape ", type_.shape,
          " does not hold one of shape ", shape, " at element ", offset);
  NDArray result;
  result.type_ = {std::move(shape), dtype()};
  result.bytes_ = count * size_of(dtype());
  result.offset_ = offset_ + offset * size_of(dtype());
  result.storage_ = storage_;
  result.last_write_seen_ = last_write_seen_;
  return result;
}

void NDArray::wait_to_read() const {
  if (is_sparse()) return sparse::stored_parts(*this).values.wait_to_read();
  engine::Engine::get().wait({std::array{region_as_it_lies()}, {}},
                             [&] { backend().synchronize(); });
}

void NDArray::wait_to_write() const {
  if (is_sparse()) return sparse::stored_parts(*this).values.wait_to_write();
  engine::Engine::get().wait({std::array{region()}, std::array{region()}},
                             [&] { backend().synchronize(); });
}

void NDArray::copy_to_host(void* host) const {
  when_readable(*this, [&] { backend().download(static_cast<std::byte*>(host), data(), bytes_); });
}

void NDArray::copy_from_host(const void* host) const {
  when_writable(*this,
                [&] { backend().upload(data(), static_cast<const std::byte*>(host), bytes_); });
}

void NDArray::read(const std::function<void(const std::byte*)>& reader) const {
  if (backend().is_host()) {
    when_readable(*this, [&] { reader(data()); });
    return;
  }
  const NDArray staged(type_, Context());
  copy_to_host(staged.data());
  reader(staged.data());
}

void NDArray::write(const std::function<void(std::byte*)>& writer) const {
  if (backend().is_host()) {
    when_writable(*this, [&] { writer(data()); });
    return;
  }
  const NDArray staged(type_, Context());
  writer(staged.data());
  copy_from_host(staged.data());
}

NDArray lazy_zeros(TensorType type, Context context) {
  NDArray array(std::move(type), context);
  when_writable(array, [&] { array.backend().zero_lazily(array.data(), array.bytes()); });
  return array;
}

void raise_known_errors(const std::vector<NDArray>& arrays) {
  std::vector<NDArray> values;
  std::vector<engine::Region> regions;
  for (const NDArray& array : arrays) {
    const NDArray& dense =
        array.is_sparse() ? values.emplace_back(sparse::stored_parts(array).values) : array;
    regions.push_back(dense.region_as_it_lies());
  }
  engine::Engine::get().check(regions);
}

std::vector<const NDArray*> pointers_to(const std::vector<NDArray>& arrays) {
  std::vector<const NDArray*> pointers;
  pointers.reserve(arrays.size());
  for (const NDArray& array : arrays) pointers.push_back(&array);
  return pointers;
}

}  // namespace mxrt
