#pragma once

#include <array>

#include "c_api/boundary.h"
#include "ops/registry.h"

namespace mxrt::c {

/// The parameters of an operator or an iterator, with types spelled as the generators of MXNet's
/// language bindings parse them.
class Description {
 public:
  explicit Description(const ops::Definition& definition);
  explicit Description(const std::vector<ops::AttributeInfo>& attributes);

  void lend(uint32_t* count, const char*** names, const char*** types, const char*** docs) const;

 private:
  struct Parameter {
    std::string name;
    std::string type;
    std::string doc;
  };

  void keep(std::vector<Parameter> first, const std::vector<ops::AttributeInfo>& attributes);

  uint32_t count_ = 0;
  std::array<LentTexts, 3> lists_;
  std::array<const char**, 3> pointers_{};
};

}  // namespace mxrt::c
