#include "read/dialect/patterns.h"

#include <string>

#include "base/text.h"

namespace stepscope {
namespace {

// Without "aten::", and empty for another library's operator.
std::string_view AtenName(std::string_view op) {
  constexpr std::string_view kPrefix = "aten::";
  return op.starts_with(kPrefix) ? op.substr(kPrefix.size()) : "";
}

}  // namespace

AttentionPart AttentionPartOfOperator(std::string_view name) {
  using enum AttentionPart;
  const std::string_view op = AtenName(name);
  if (IsAnyOf(op, {"bmm", "baddbmm", "baddbmm_"})) return kBatchedProduct;
  if (IsAnyOf(op, {"_softmax", "_masked_softmax"})) return kSoftmax;
  if (IsAnyOf(op, {"_softmax_backward_data", "_masked_softmax_backward"})) return kSoftmaxBackward;
  if (IsAnyOf(op, {"native_dropout", "_fused_dropout", "bernoulli_"})) return kDropout;
  if (IsAnyOf(op, {"matmul", "einsum"})) return kProductWrapper;
  if (op == "_scaled_dot_product_attention_math") return kMathPath;
  if (op.starts_with("_scaled_dot_product_")) return kFused;
  return IsAnyOf(op, {"mm", "addmm", "_scaled_mm", "_grouped_mm", "topk", "sort", "argmax",
                      "multinomial", "_log_softmax"}) ||
                 ContainsAny(op, {"convolution", "layer_norm", "batch_norm", "group_norm", "_loss"})
             ? kForeign
             : kNone;
}

AttentionPart AttentionPartOfKernel(std::string_view name) {
  using enum AttentionPart;
  const std::string lower = Lowercase(name);
  if (ContainsAny(lower, {"flash", "fmha", "attn", "attention", "_sdpa_"})) return kFused;
  if (ContainsAny(lower, {"topk", "moe", "logsoftmax", "log_softmax", "implicit", "conv2d"}))
    return kForeign;
  if (Contains(lower, "softmax")) return Contains(lower, "backward") ? kSoftmaxBackward : kSoftmax;
  if (ContainsAny(lower, {"gemm", "gemv", "nvjet", "cijk_"})) return kSomeProduct;
  if (Contains(lower, "dropout")) return kDropout;
  return ContainsAny(lower, {"elementwise", "reduce_kernel", "triu_tril", "triton_poi_"})
             ? kNone
             : kForeign;
}

UpdatePart UpdatePartOf(std::string_view op) {
  using enum UpdatePart;
  op = AtenName(op);
  if (op.starts_with("_fused_")) return kFused;
  if (op.starts_with("_foreach_")) return Contains(op, "norm") ? kNone : kTensorList;
  if (IsAnyOf(op, {"item", "result_type", "detach"})) return kBookkeeping;
  if (op.ends_with('_')) op.remove_suffix(1);
  return IsAnyOf(op, {"add", "sub", "mul", "div", "lerp", "addcmul", "addcdiv", "sqrt", "rsqrt",
                      "pow", "neg", "sign", "abs", "maximum", "reciprocal"})
             ? kOneTensor
             : kNone;
}

bool DecaysState(std::string_view op) { return IsAnyOf(AtenName(op), {"mul_", "_foreach_mul_"}); }

std::string_view OptimizerName(std::string_view step) {
  step.remove_prefix(step.find('#') + 1);
  return step.substr(0, step.rfind(".step"));
}

UpdateRule UpdateRuleOf(std::string_view optimizer) {
  if (IsAnyOf(optimizer, {"Adam", "AdamW"})) return UpdateRule::kAdam;
  if (optimizer == "SGD") return UpdateRule::kSgd;
  return optimizer == "Adagrad" ? UpdateRule::kAdagrad : UpdateRule::kOther;
}

std::optional<std::int64_t> CompiledFrameIn(std::string_view name) {
  constexpr std::string_view kPrefix = "Torch-Compiled Region: ";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  name.remove_prefix(kPrefix.size());
  return ParseInteger(name.substr(0, name.find('/')));
}

bool IsFirstCompilation(std::string_view region) { return region.ends_with("/0"); }

bool LooksUpCompiledCode(std::string_view op) { return op == "TorchDynamo Cache Lookup"; }

bool ReadsValues(std::string_view op) {
  return IsAnyOf(AtenName(op), {"item", "is_nonzero", "_local_scalar_dense", "nonzero", "equal",
                                "masked_select", "_unique2", "unique_consecutive", "bincount"});
}

std::string BrokenFunction(std::string_view function) {
  constexpr std::string_view kResume = "torch_dynamo_resume_in_";
  const std::size_t at = function.find(kResume);
  if (at == std::string_view::npos) return std::string(function);
  const std::string_view name = function.substr(at + kResume.size());
  return std::string(function.substr(0, at)).append(name.substr(0, name.rfind("_at_")));
}

}  // namespace stepscope
