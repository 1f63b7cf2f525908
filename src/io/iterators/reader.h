#pragma once

// What each file format gives to the iterator, which adds order, threads and prefetching.

#include <any>

#include "ops/operator.h"
#include "runtime/array/ndarray.h"

namespace mxrt::io {

using ops::Declaration;
using ops::kRequired;

struct Batch {
  NDArray data;
  NDArray label;
  /// The id of each sample, or else its position in the file.
  std::vector<uint64_t> index;
  /// How many samples at the end only fill the batch up.
  int64_t pad = 0;
  /// What `Reader::fill` leaves for `Reader::finish`.
  std::any unfinished{};
};

/// Some neighbouring samples of a batch.
struct Portion {
  int64_t first_slot;
  std::span<const int64_t> positions;
  /// For each sample's random augmentation.
  std::span<const uint32_t> seeds;
};

/// How samples are put into batches.
struct Batching {
  int64_t batch_size = 0;
  bool round_batch = true;
  bool drop_short_batch = false;
  bool shuffle = false;
  /// Otherwise each pass has the order of the first.
  bool shuffle_anew = true;
  int64_t seed = 0;
  std::optional<int64_t> augmentation_seed;
  int64_t num_parts = 1;
  int64_t part_index = 0;
  int64_t prefetch = 4;
  int64_t threads = 1;
  /// The samples in one Portion, or 0 for the whole batch.
  int64_t portion = 0;

  void declare_size(Declaration& d);
  void declare_parts(Declaration& d);
  void declare_prefetch(Declaration& d);
  void validate() const;
};

class Reader {
 public:
  virtual ~Reader() = default;

  virtual void declare(Declaration& d) = 0;
  /// Checks the attributes, opens the files, sets the two types and returns the number of samples.
  virtual int64_t open() = 0;
  /// The arrays that `fill` writes to.
  virtual Batch allocate() const;
  /// Runs on several threads at once, for different portions. It must not use the engine.
  virtual void fill(Batch& batch, const Portion& portion) const = 0;
  /// Makes the arrays ready for use, on the thread that asked for the batch.
  virtual void finish(Batch& batch) const;

  Batching batching;
  /// Of a whole batch.
  TensorType data_type;
  TensorType label_type;
  /// What was asked for and cannot be done, but is no reason to stop.
  std::vector<std::string> warnings;

 protected:
  /// The shape of a batch of such samples. `name` is the attribute that gave theirs.
  Shape batch_of(std::string_view name, Shape sample) const;
};

/// The memory of one sample, in an array that no task knows yet.
template <class Element>
Element* slot_of(const NDArray& array, int64_t slot) {
  return reinterpret_cast<Element*>(array.data() + array.bytes() / array.shape()[0] * slot);
}

std::unique_ptr<Reader> make_csv_reader();
std::unique_ptr<Reader> make_libsvm_reader();
std::unique_ptr<Reader> make_mnist_reader();
std::unique_ptr<Reader> make_image_reader(DType dtype);
std::unique_ptr<Reader> make_detection_reader();

}  // namespace mxrt::io
