// A descriptor of the backend API: attributes, held to the types that cuDNN documents.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "cudnn/library.h"

namespace stand_in {

class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Children = std::vector<std::shared_ptr<const Descriptor>>;

  explicit Descriptor(cudnnBackendDescriptorType_t type) : type(type) {}

  void set(Name name, cudnnBackendAttributeType_t element, int64_t count, const void* values);
  void set(Name name, Children children);

  bool has(Name name) const { return attributes_.contains(name); }
  const Children& children(Name name) const { return attribute(name).children; }
  const Descriptor& child(Name name) const { return *children(name).front(); }
  // An alpha or a beta, which must be of the type that goes with the data.
  double scale(Name name, Float data) const;

  template <class T>
  std::vector<T> list(Name name) const {
    const auto& bytes = attribute(name).bytes;
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }

  template <class T>
  T one(Name name) const {
    return list<T>(name).front();
  }

  cudnnBackendDescriptorType_t type;
  bool finalized = false;

 private:
  struct Attribute {
    cudnnBackendAttributeType_t element;
    std::vector<char> bytes;
    Children children;
  };

  const Attribute& attribute(Name name) const;

  std::map<Name, Attribute> attributes_;
};

}  // namespace stand_in
