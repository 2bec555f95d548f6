#include "read/dialect/cues.h"

#include "base/text.h"
#include "read/dialect/model_calls.h"
#include "read/dialect/operators.h"

namespace stepscope {
namespace {

void AddOperatorCues(std::string_view op, Cues& cues) {
  constexpr std::string_view kPrefix = "aten::";
  if (!op.starts_with(kPrefix)) return;
  const Operation operation = OperationOf(op);
  const ModelCall call = ModelCallOf(op);
  op.remove_prefix(kPrefix.size());
  if (op.ends_with('_')) op.remove_suffix(1);
  cues.Add(Cue::kProduct,
           operation == Operation::kProduct || operation == Operation::kProductWithBias ||
               operation == Operation::kConvolution ||
               IsAnyOf(op, {"mv", "addmv", "_int_mm", "_cudnn_rnn", "mkldnn_rnn_layer"}));
  cues.Add(Cue::kAttention, Contains(op, "attention"));
  cues.Add(Cue::kNorm, op.ends_with("_norm") || IsAnyOf(op, {"rsqrt", "_softmax"}));
  cues.Add(Cue::kAddition, op == "add");
  cues.Add(Cue::kActivation,
           op.ends_with("lu") || IsAnyOf(op, {"tanh", "sigmoid", "hardswish", "mish"}));
  cues.Add(Cue::kPooling, Contains(op, "_pool"));
  cues.Add(Cue::kEmbedding, call == ModelCall::kEmbedding);
  cues.Add(Cue::kChoice, call == ModelCall::kChoice);
  cues.Add(Cue::kSampling, op == "multinomial");
  cues.Add(Cue::kConcatenation, op == "cat");
  cues.Add(Cue::kNoise, op.starts_with("randn"));
  cues.Add(Cue::kSine, op == "sin");
  cues.Add(Cue::kExponential, op == "exp");
  cues.Add(Cue::kGroupNorm, op == "group_norm");
}

void AddKernelCues(std::string_view lower, const Form& form, Cues& cues) {
  const bool attends = ContainsAny(lower, {"attn", "attention", "flash", "fmha", "sdpa"});
  cues.Add(Cue::kAttention, attends);
  cues.Add(Cue::kProduct,
           !attends && (form.Has(Trait::kMatrixCores) || form.Has(Trait::kPlainProduct) ||
                        ContainsAny(lower, {"gemm", "gemv", "matmul", "cijk_"})));
  cues.Add(Cue::kNorm, ContainsAny(lower, {"_norm", "rmsnorm", "layernorm", "batchnorm", "softmax",
                                           "bn_fw", "rsqrt"}));
  cues.Add(Cue::kAddition, Contains(lower, "_add"));
  cues.Add(Cue::kActivation,
           ContainsAny(lower, {"relu", "gelu", "silu", "clamp", "tanh", "sigmoid"}));
  cues.Add(Cue::kPooling, Contains(lower, "pool"));
  cues.Add(Cue::kEmbedding, Contains(lower, "embedding") && !Contains(lower, "rotary"));
}

}  // namespace

Cues CuesOf(const Trace& trace, const Form& form) {
  Cues cues;
  if (form.kind == Kind::kOperator) AddOperatorCues(trace.strings[form.name], cues);
  if (form.kind == Kind::kKernel) AddKernelCues(Lowercase(trace.strings[form.name]), form, cues);
  cues.Add(Cue::kBackward, form.Has(Trait::kAutograd));
  cues.Add(Cue::kDataLoading, form.role == Role::kDataLoading);
  cues.Add(Cue::kDeviceSync, form.role == Role::kDeviceSync);
  cues.Add(Cue::kGraphLaunch, form.role == Role::kGraphLaunch);
  return cues;
}

}  // namespace stepscope
