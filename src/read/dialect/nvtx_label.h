#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stepscope {

// The text of a range. torch.autograd.profiler.emit_nvtx writes
// "NAME[, seq = N][, op_id = N][, sizes = [...]][, input_op_ids = [...]]".
struct NvtxLabel {
  static NvtxLabel Parse(std::string_view text);

  // PyTorch labels record_function's scopes like operators, so mostly the name decides.
  [[nodiscard]] bool IsOperator() const;

  std::string_view name;
  std::optional<std::int64_t> sequence;
  std::string_view sizes;  // Not checked.
  bool is_from_pytorch = false;
};

// Whether the text is a JSON array of integers and such arrays.
[[nodiscard]] bool IsListOfSizes(std::string_view text);

}  // namespace stepscope
