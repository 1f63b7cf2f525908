#include "io/iterators/reader.h"

#include <algorithm>

namespace mxrt::io {

void Batching::declare_size(Declaration& d) {
  d.attribute("batch_size", &batch_size, "The number of samples in a batch.", kRequired);
  d.attribute("round_batch", &round_batch,
              "Whether the next pass skips the samples that filled up the last batch.");
}

void Batching::declare_parts(Declaration& d) {
  d.attribute("num_parts", &num_parts, "Splits the samples into this many contiguous parts.");
  d.attribute("part_index", &part_index, "The part to read.");
}

void Batching::declare_prefetch(Declaration& d) {
  d.attribute("prefetch_buffer", &prefetch, "How many batches are prepared ahead.");
  d.hint("ctx");
}

void Batching::validate() const {
  require(batch_size >= 1, "batch_size must be at least 1, not ", batch_size);
  require(num_parts >= 1, "num_parts must be at least 1, not ", num_parts);
  require(part_index >= 0 && part_index < num_parts, "part_index must be from 0 to ", num_parts - 1,
          ", not ", part_index);
  require(prefetch >= 0, "prefetch_buffer cannot be negative, but is ", prefetch);
  require(threads >= 1, "preprocess_threads must be at least 1, not ", threads);
}

Batch Reader::allocate() const {
  return {NDArray(data_type, Context()), NDArray(label_type, Context()), {}};
}

void Reader::finish(Batch& batch) const {
  // The engine must learn of the writes, since cached results are keyed by an array's version.
  for (const NDArray* array : {&batch.data, &batch.label}) array->write([](std::byte* /*data*/) {});
}

Shape Reader::batch_of(std::string_view name, Shape sample) const {
  require(!sample.empty() && *std::min_element(sample.begin(), sample.end()) > 0, name,
          " must have positive sizes, but is ", sample);
  sample.insert(sample.begin(), batching.batch_size);
  blaming([&] { element_count(sample); }, name);
  return sample;
}

}  // namespace mxrt::io
