#pragma once

// The data iterators that read files.

#include <sys/types.h>

#include "io/iterators/workers.h"
#include "ops/registry.h"

namespace mxrt::io {

struct IteratorInfo {
  std::string name;
  std::string doc;
  std::vector<ops::AttributeInfo> attributes;
};

std::vector<IteratorInfo> all_iterators();

/// Batches that are prepared ahead on threads of its own. A forked child can go on with it.
class Iterator {
 public:
  /// Throws if the first batch cannot be read. An unknown attribute only adds to the reader's
  /// warnings, since programs pass many that 1.9.1 does not know either.
  Iterator(const std::string& name, const ops::Attributes& attributes);
  ~Iterator();
  Iterator(const Iterator&) = delete;
  Iterator& operator=(const Iterator&) = delete;

  const Reader& reader() const { return *reader_; }
  /// Nothing at the end of a pass. After an error it goes on with the batch that follows.
  std::optional<Batch> next();
  void reset();

 private:
  Workers& workers();
  void abandon_inherited_workers();
  void read_ahead();

  std::string name_;
  std::unique_ptr<Reader> reader_;
  std::optional<Schedule> schedule_;
  std::mutex mutex_;
  std::unique_ptr<Workers> workers_;
  pid_t workers_process_ = 0;
  int64_t requested_ = 0;  // these two count the batches of this pass
  int64_t delivered_ = 0;
  int64_t last_pad_ = 0;
};

}  // namespace mxrt::io
