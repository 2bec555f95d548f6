#include "read/dialect/model_calls.h"

#include "base/text.h"
#include "read/dialect/operators.h"

namespace stepscope {

ModelCall ModelCallOf(std::string_view name) {
  if (IsAnyOf(name, {"aten::argmax", "aten::multinomial", "aten::topk"})) return ModelCall::kChoice;
  if (IsAnyOf(name, {"aten::embedding", "aten::embedding_bag"})) return ModelCall::kEmbedding;
  const Operation operation = OperationOf(name);
  const bool is_product =
      (operation >= Operation::kProduct && operation <= Operation::kAttentionBackward) ||
      IsAnyOf(name, {"aten::mv", "aten::addmv", "aten::_int_mm", "aten::lstm", "aten::gru"}) ||
      StartsWithAny(name, {"Torch-Compiled Region", "quantized::linear", "quantized::conv"}) ||
      ContainsAny(name, {"gemm", "gemv", "matmul", "nvjet", "Cijk_"});
  return is_product ? ModelCall::kProduct : ModelCall::kNone;
}

}  // namespace stepscope
