#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stepscope {

// The names by which attention, an optimizer's update and compiled code are recognised.

enum class AttentionPart : std::uint8_t {
  kNone,  // It may lie between the others, as a scale, a mask or a dropout does.
  kBatchedProduct,
  kSomeProduct,  // A kernel, whose name does not say whether it is batched.
  kSoftmax,
  kSoftmaxBackward,
  kDropout,
  kProductWrapper,  // Lays out a product's operands, and calls it.
  kMathPath,        // scaled_dot_product_attention's fallback.
  kFused,
  kForeign,  // It never lies inside attention.
};
[[nodiscard]] AttentionPart AttentionPartOfOperator(std::string_view name);
[[nodiscard]] AttentionPart AttentionPartOfKernel(std::string_view name);

enum class UpdatePart : std::uint8_t { kNone, kOneTensor, kTensorList, kBookkeeping, kFused };
// Of an operator in an optimizer's step.
[[nodiscard]] UpdatePart UpdatePartOf(std::string_view op);
// Whether it scales a tensor in place, as momentum does.
[[nodiscard]] bool DecaysState(std::string_view op);

enum class UpdateRule : std::uint8_t { kOther, kAdam, kSgd, kAdagrad };
// "AdamW", from "Optimizer.step#AdamW.step".
[[nodiscard]] std::string_view OptimizerName(std::string_view step);
// kOther unless PyTorch has a fused form of that optimizer.
[[nodiscard]] UpdateRule UpdateRuleOf(std::string_view optimizer);

// Dynamo's number for the function that a compiled region runs. Null for any other name.
[[nodiscard]] std::optional<std::int64_t> CompiledFrameIn(std::string_view name);
// Whether a compiled region runs the first code that Dynamo made for its function.
[[nodiscard]] bool IsFirstCompilation(std::string_view region);
// Whether it checks that compiled code may run.
[[nodiscard]] bool LooksUpCompiledCode(std::string_view op);
// Whether its result, or the size of that, depends on a tensor's values.
[[nodiscard]] bool ReadsValues(std::string_view op);
// For the Python function that goes on after a graph break, the one that broke, with the break's
// line. Other names stay as they are.
[[nodiscard]] std::string BrokenFunction(std::string_view function);

}  // namespace stepscope
