#include "analysis/roofline/work_model.h"
#include "base/text.h"

namespace stepscope {
namespace {

using Inputs = std::span<const Input>;

// The first `count` inputs, broadcast together.
WorkModel Elementwise(Inputs inputs, std::size_t count) {
  Input output = inputs[0];
  double bytes = 0;
  for (const Input& input : inputs.first(std::min(count, inputs.size()))) {
    if (!input.dtype || input.dims.empty()) continue;
    bytes += input.Bytes();
    if (output.dims.empty() || input.dtype->width > output.dtype->width) output.dtype = input.dtype;
    if (input.dims.size() > output.dims.size())
      output.dims.insert(output.dims.begin(), input.dims.size() - output.dims.size(), 1);
    auto extent = output.dims.rbegin();
    for (auto own = input.dims.rbegin(); own != input.dims.rend(); ++own, ++extent)
      *extent = *extent == 1 ? *own : *extent;
  }
  return {"elementwise", output.dtype->name, output.Elements(), bytes + output.Bytes()};
}

WorkModel Reduction(Inputs inputs) {
  Input output = inputs[0];
  const std::string_view axes = inputs.size() > 1 ? inputs[1].value : "";
  bool reduces_all = true;
  for (const std::string_view text :
       Split(axes.starts_with('[') ? axes.substr(1, axes.size() - 2) : axes, ',')) {
    const std::optional<std::int64_t> axis = ParseInteger(Trim(text));
    const std::int64_t rank = std::ssize(output.dims);
    if (!axis || *axis < -rank || *axis >= rank) continue;
    output.dims[(*axis + rank) % rank] = 1;
    reduces_all = false;
  }
  return {"reduction", "", inputs[0].Elements(),
          inputs[0].Bytes() + (reduces_all ? output.dtype->width : output.Bytes())};
}

// Reads every input and writes one tensor like the first.
WorkModel Normalization(Inputs inputs, double flops_per_element) {
  return {"normalization", "", flops_per_element * inputs[0].Elements(),
          BytesOf(inputs) + inputs[0].Bytes()};
}

}  // namespace

std::optional<WorkModel> ModelVectorWork(std::string_view name, Inputs inputs) {
  // Scale and shift are two operations an element, and the statistics three more.
  if (IsAnyOf(name, {"native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm"}))
    return Normalization(inputs, inputs.size() > 5 && inputs[5].value == "False" ? 2 : 5);
  if (IsAnyOf(name, {"native_layer_norm", "native_group_norm", "_fused_rms_norm", "_softmax",
                     "_log_softmax"}))
    return Normalization(inputs, 5);
  if (name.ends_with("_norm_backward") ||
      IsAnyOf(name, {"_softmax_backward_data", "_log_softmax_backward_data"}))
    return Normalization(inputs, 8);
  if (IsAnyOf(name, {"sum", "mean", "amax", "amin", "argmax", "argmin", "prod", "var", "std", "any",
                     "all"}))
    return Reduction(inputs);

  if (name == "copy_")
    return inputs.size() > 1 && inputs[1].dtype
               ? std::optional(WorkModel{"elementwise", "", 0, BytesOf(inputs.first(2))})
               : std::nullopt;
  if (name == "fill_") return WorkModel{"elementwise", "", 0, inputs[0].Bytes()};
  if (name.ends_with('_')) name.remove_suffix(1);
  if (IsAnyOf(name, {"relu",       "gelu",     "silu",       "sigmoid", "tanh",      "exp",
                     "log",        "sqrt",     "rsqrt",      "neg",     "abs",       "sin",
                     "cos",        "erf",      "reciprocal", "clamp",   "clamp_min", "clamp_max",
                     "leaky_relu", "hardtanh", "hardswish",  "softplus"}))
    return Elementwise(inputs, 1);
  if (IsAnyOf(name, {"add", "sub", "rsub", "mul", "div", "pow", "maximum", "minimum", "lerp",
                     "threshold_backward", "gelu_backward", "silu_backward", "sigmoid_backward",
                     "tanh_backward"}))
    return Elementwise(inputs, 2);
  if (IsAnyOf(name, {"addcmul", "addcdiv"})) return Elementwise(inputs, 3);
  return std::nullopt;
}

}  // namespace stepscope
