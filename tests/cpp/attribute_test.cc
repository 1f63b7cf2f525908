#include "ops/attribute.h"

#include <gtest/gtest.h>

namespace mxrt::ops {
namespace {

template <class T>
T parsed(const char* text) {
  T field{};
  assign(&field, std::string(text));
  return field;
}

TEST(Attribute, TuplesAreReadInEverySpellingThatFilesUse) {
  for (const char* text : {"(3,4)", "(3, 4)", " (3L, 4L) ", "[3,4]", "(3, 4,)", "(3.0, 4)"}) {
    EXPECT_EQ(parsed<Ints>(text), (Ints{3, 4})) << text;
  }
  for (const char* text : {"-1", "(-1)", "(-1,)"}) EXPECT_EQ(parsed<Ints>(text), Ints{-1}) << text;
  EXPECT_EQ(parsed<Ints>("()"), Ints{});
  EXPECT_EQ(parsed<OptionalInts>("(None, 2)"), (OptionalInts{std::nullopt, 2}));
}

TEST(Attribute, NumbersAndFlagsAreReadInEverySpellingThatFilesUse) {
  for (const char* text : {"True", "true", "TRUE", "1"}) EXPECT_TRUE(parsed<bool>(text)) << text;
  for (const char* text : {"False", "false", "0"}) EXPECT_FALSE(parsed<bool>(text)) << text;
  EXPECT_EQ(parsed<double>("1e-05"), 1e-5);
  EXPECT_EQ(parsed<int64_t>("9007199254740993"), 9007199254740993);
  EXPECT_EQ(parsed<std::optional<int64_t>>("None"), std::nullopt);
}

TEST(Attribute, IllFormedTextIsRefused) {
  for (const char* text : {"(3,4", "(3,,4)", "(3.5)", "(a)", "((3))", "3 4", "(None)"}) {
    EXPECT_THROW(parsed<Ints>(text), Error) << text;
  }
  EXPECT_THROW(parsed<bool>("2"), Error);
  EXPECT_THROW(parsed<double>("0,5"), Error);
  EXPECT_THROW(parsed<int64_t>("1e30"), Error);
  EXPECT_THROW(parsed<DType>("complex64"), Error);
}

}  // namespace
}  // namespace mxrt::ops
