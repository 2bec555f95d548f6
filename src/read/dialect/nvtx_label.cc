#include "read/dialect/nvtx_label.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "read/dialect/letters.h"

namespace stepscope {
namespace {

std::optional<std::int64_t> TakeLastNumber(std::string_view& text, std::string_view key) {
  std::size_t digits = text.size();
  while (digits > 0 && IsDigit(text[digits - 1])) --digits;
  if (!text.substr(0, digits).ends_with(key)) return std::nullopt;
  const std::optional<std::int64_t> number = ParseInteger(text.substr(digits));
  if (number) text = text.substr(0, digits - key.size());
  return number;
}

std::string_view TakeLastList(std::string_view& text, std::string_view key) {
  const std::size_t at = text.ends_with(']') ? text.find(key) : std::string_view::npos;
  if (at == std::string_view::npos) return {};
  const std::string_view list = text.substr(at + key.size());
  text = text.substr(0, at);
  return list;
}

}  // namespace

NvtxLabel NvtxLabel::Parse(std::string_view text) {
  NvtxLabel label;
  label.name = text;
  TakeLastList(label.name, ", input_op_ids = ");
  label.sizes = TakeLastList(label.name, ", sizes = ");
  TakeLastNumber(label.name, ", op_id = ");
  label.sequence = TakeLastNumber(label.name, ", seq = ");
  label.is_from_pytorch = label.name.size() < text.size();
  return label;
}

bool NvtxLabel::IsOperator() const {
  if (StartsWithAny(name, {"aten::", "autograd::engine::", "torch::autograd::"})) return true;
  if (!is_from_pytorch) return false;
  if (sequence || IsAnyOf(name, {"record_param_comms", "detach", "detach_"}) ||
      StartsWithAny(name, {"triton_", "TorchDynamo Cache Lookup", "Torch-Compiled Region"}))
    return true;
  // A library's namespace is in lower case, unlike that of "FSDP::all_gather".
  return Contains(name, "::") && !IsUpper(name.front()) && std::ranges::all_of(name, [](char c) {
           return IsLower(c) || IsUpper(c) || IsDigit(c) || c == '_' || c == ':' || c == '.';
         });
}

bool IsListOfSizes(std::string_view text) {
  return text.starts_with('[') && !Contains(text, "[[[[") &&
         text.find_first_not_of("[]0123456789-, ") == std::string_view::npos &&
         nlohmann::json::accept(text);
}

}  // namespace stepscope
