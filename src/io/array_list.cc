#include "io/array_list.h"

#include <algorithm>
#include <array>
#include <bit>

#include "io/file.h"
#include "io/mistakes.h"
#include "runtime/call/compute.h"
#include "runtime/call/state.h"
#include "runtime/sparse/array.h"

namespace mxrt::io {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are stored");

constexpr uint64_t kListMagic = 0x112;
constexpr uint32_t kV1 = 0xF993FAC8;
constexpr uint32_t kV2 = 0xF993FAC9;
constexpr uint32_t kV3 = 0xF993FACA;

void check_start(Source& source) {
  const std::string_view start = source.peek(kLookalikeBytes);
  if (is_array_list(start)) {
    source.read<std::array<uint64_t, 2>>("the header");
    return;
  }
  refuse_lookalike(start);
  require(first_character(start) != '{',
          "it is JSON, not a list of arrays. A symbol is read with mx.sym.load.");
  fail("it does not start as a list of arrays does, so it is damaged or in another format");
}

/// The two modes disagree only about rank 0 and size 0, which the classic one takes for unknown.
void check_mode(uint32_t version, const std::optional<Shape>& shape) {
  if (shape && !shape->empty() && std::ranges::find(*shape, 0) == shape->end()) return;
  if (version == kV3) {
    require(current_mode().numpy_shape,
            "it is a scalar or empty, and was saved in NumPy-shape mode. Load it inside "
            "'with mx.np_shape():'.");
  } else {
    require(!thread_state().numpy_shape || global_numpy_shape(),
            "it is empty, and was saved outside NumPy-shape mode. Load it inside "
            "'with mx.np_shape(False):'.");
  }
}

StorageType read_storage(Source& source) {
  const auto number = source.read<int32_t>("its storage type");
  require(number >= -1 && number <= static_cast<int32_t>(StorageType::kCsr),
          "it is damaged: there is no storage type ", number);
  // -1 comes before the shape of a record that holds no array.
  return static_cast<StorageType>(std::max(number, 0));
}

/// Null for a record that holds no array. In V0, `first` is the rank.
std::optional<Shape> read_shape(Source& source, uint32_t first) {
  const bool versioned = first == kV1 || first == kV2 || first == kV3;
  const int64_t rank = versioned ? int64_t{source.read<int32_t>("its rank")} : int64_t{first};
  require(rank >= -1 && rank <= kMaxRank, "it is damaged: its rank reads as ", rank);
  if (rank == -1 || (rank == 0 && first != kV3)) return std::nullopt;
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(versioned ? source.read<int64_t>("its shape")
                              : int64_t{source.read<uint32_t>("its shape")});
  }
  if (first == kV3 && std::find(shape.begin(), shape.end(), -1) != shape.end()) return std::nullopt;
  return shape;
}

NDArray read_values(Source& source, const TensorType& type, Context context) {
  const std::string what = join_text("its ", type.dtype, " values of shape ", type.shape);
  source.expect(type.size(), size_of(type.dtype), what);
  NDArray array(type, context);
  array.write([&](std::byte* data) {
    source.read(data, array.bytes(), what);
    // Kernels count on a bool being 0 or 1.
    for (int64_t i = 0; type.dtype == DType::kBool && i < array.bytes(); ++i)
      data[i] = std::min(data[i], std::byte{1});
  });
  return array;
}

DType read_dtype(Source& source) { return dtype_from_flag(source.read<int32_t>("its dtype")); }

/// 1.9.1 gives an empty matrix no row pointers. They take memory that the file's size does not
/// vouch for, so a file may leave out only so many.
constexpr int64_t kMostUnstoredRows = int64_t{1} << 24;

/// What follows the dtype. `stored` is the shape of the values.
NDArray read_sparse(Source& source, StorageType storage, const TensorType& type,
                    const Shape& stored, Context context, int64_t& unstored_rows) {
  element_count(type.shape);  // refuses impossible shapes
  require(!type.shape.empty(), "it is damaged: a sparse array has no axes");
  std::vector<TensorType> index_types(storage == StorageType::kCsr ? 2 : 1);
  for (TensorType& index : index_types) {
    index.dtype = read_dtype(source);
    require(!is_float(index.dtype), "it is damaged: its indices are ", index.dtype);
    index.shape = read_shape(source, kV2).value_or(Shape{0});
  }
  const NDArray values = read_values(source, {stored, type.dtype}, context);
  std::vector<Ints> lists;
  for (const TensorType& index : index_types)
    lists.push_back(download_integers(read_values(source, index, Context())));
  if (values.type().size() == 0 && lists.front().empty()) {
    if (storage == StorageType::kCsr) unstored_rows += type.shape[0];
    require(unstored_rows <= kMostUnstoredRows, "it has ", type.shape[0],
            " rows, but no row pointers. A file may leave out those of ", kMostUnstoredRows,
            " rows");
    return sparse::zeros(storage, type, context);
  }
  NDArray array = sparse::make(
      storage, type.shape,
      {values, sparse::pattern_from_indices(storage, type.shape, lists.back(),
                                            lists.size() > 1 ? lists.front() : Ints())});
  sparse::check_format(array, false);
  return array;
}

NDArray read_array(Source& source, int64_t& unstored_rows, bool in_any_mode = false) {
  const auto first = source.read<uint32_t>("its header");
  const StorageType storage =
      first == kV2 || first == kV3 ? read_storage(source) : StorageType::kDense;
  const Shape stored =
      storage == StorageType::kDense ? Shape() : read_shape(source, first).value_or(Shape{0});
  const std::optional<Shape> shape = read_shape(source, first);
  if (!in_any_mode) check_mode(first, shape);
  if (!shape) return {};
  const bool from_gpu =
      source.read<int32_t>("its device") == static_cast<int32_t>(DeviceType::kGpu);
  const Context gpu{DeviceType::kGpu, source.read<int32_t>("its device")};
  const Context context = from_gpu && is_available(gpu) ? gpu : Context();
  const TensorType type{*shape, read_dtype(source)};
  return storage == StorageType::kDense
             ? read_values(source, type, context)
             : read_sparse(source, storage, type, stored, context, unstored_rows);
}

ArrayList read_list(Source source) {
  check_start(source);
  ArrayList list;
  int64_t unstored_rows = 0;
  const auto count = source.read<uint64_t>("the number of arrays");
  source.expect(count, sizeof(uint32_t), join_text(count, " arrays"));
  for (uint64_t i = 0; i < count; ++i)
    list.arrays.push_back(blaming([&] { return read_array(source, unstored_rows); }, "array ", i));
  const auto name_count = source.read<uint64_t>("the number of names");
  require(name_count == 0 || name_count == count, "it is damaged: it has ", count, " arrays but ",
          name_count, " names");
  for (uint64_t i = 0; i < name_count; ++i)
    list.names.push_back(source.read_text(source.read<uint64_t>("a name"), "a name"));
  return list;
}

using Sink = std::function<void(const void* data, size_t bytes)>;

template <class T>
void put(const Sink& sink, T number) {
  sink(&number, sizeof(T));
}

void put_shape(const Sink& sink, const Shape& shape) {
  put(sink, static_cast<int32_t>(shape.size()));
  for (const int64_t size : shape) put(sink, size);
}

void write_array(const Sink& sink, const NDArray& array, bool numpy_shape) {
  require(!numpy_shape || !array.is_sparse(), "NumPy-shape mode has no format for sparse arrays");
  const auto [values, pattern] =
      array.is_sparse() ? sparse::parts_of(array) : sparse::Parts{array, nullptr};
  std::vector<const Ints*> lists;
  if (array.storage_type() == StorageType::kCsr) lists.push_back(&pattern->indptr);
  if (array.is_sparse()) lists.push_back(&pattern->indices);

  put(sink, numpy_shape ? kV3 : kV2);
  put(sink, static_cast<int32_t>(array.storage_type()));
  if (array.is_sparse()) put_shape(sink, values.shape());
  // In V2 a rank of 0 would mean that there is no array.
  put_shape(sink, array.shape().empty() && !numpy_shape ? Shape{1} : array.shape());
  put(sink, static_cast<int32_t>(array.context().type));
  put(sink, array.context().id);
  put(sink, static_cast<int32_t>(array.dtype()));
  for (const Ints* list : lists) {
    put(sink, static_cast<int32_t>(DType::kInt64));
    put_shape(sink, {std::ssize(*list)});
  }
  values.read([&, bytes = values.bytes()](const std::byte* data) { sink(data, bytes); });
  for (const Ints* list : lists) sink(list->data(), list->size() * sizeof(int64_t));
}

void write_list(const Sink& sink, const ArrayList& list) {
  require(list.names.empty() || list.names.size() == list.arrays.size(), "there are ",
          list.arrays.size(), " arrays but ", list.names.size(), " names");
  put(sink, kListMagic);
  put<uint64_t>(sink, 0);
  put<uint64_t>(sink, list.arrays.size());
  for (const NDArray& array : list.arrays) write_array(sink, array, current_mode().numpy_shape);
  put<uint64_t>(sink, list.names.size());
  for (const std::string& name : list.names) {
    put<uint64_t>(sink, name.size());
    sink(name.data(), name.size());
  }
}

}  // namespace

bool is_array_list(std::string_view start) {
  const std::string_view magic(reinterpret_cast<const char*>(&kListMagic), sizeof(kListMagic));
  return !start.empty() && magic.starts_with(start.substr(0, magic.size()));
}

ArrayList load_arrays(const std::string& path) {
  return blaming([&] { return read_list(Source::open(path)); }, "cannot load '", path, "'");
}

ArrayList load_arrays_from_buffer(std::string_view bytes) {
  return blaming([&] { return read_list(Source::over(bytes)); }, "cannot load the buffer");
}

std::string array_to_record(const NDArray& array) {
  std::string record;
  const auto append = [&](const void* data, size_t bytes) {
    record.append(static_cast<const char*>(data), bytes);
  };
  write_array(append, array,
              !array.is_sparse() && (current_mode().numpy_shape || array.shape().empty()));
  return record;
}

NDArray array_from_record(std::string_view bytes) {
  Source source = Source::over(bytes);
  int64_t unstored_rows = 0;
  NDArray array =
      blaming([&] { return read_array(source, unstored_rows, true); }, "cannot load the record");
  require(bool(array), "cannot load the record: it holds no array");
  return array;
}

void write_arrays(Draft& draft, const ArrayList& list) {
  draft.naming_errors([&] { write_list(std::bind_front(&Draft::write, &draft), list); });
}

void save_arrays(const std::string& path, const ArrayList& list) {
  Draft draft(path);
  write_arrays(draft, list);
  draft.commit();
}

}  // namespace mxrt::io
