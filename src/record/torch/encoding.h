#pragma once

// Writes a call's arguments in the form that ArgumentTag describes.

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <string_view>

#include "record/job/interface.h"

namespace stepscope {

inline constexpr std::size_t kMostListed = 30;  // As in torch.profiler.

using Bytes = c10::SmallVector<char, 512>;  // Spares an allocation for each operator.

inline void AddNumber(Bytes& out, std::int64_t number) {
  std::uint64_t bits =
      static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  for (; bits >= 0x80; bits >>= 7) out.push_back(static_cast<char>(bits | 0x80));
  out.push_back(static_cast<char>(bits));
}

inline void AddNumbers(Bytes& out, at::IntArrayRef numbers) {
  AddNumber(out, static_cast<std::int64_t>(numbers.size()));
  for (const std::int64_t number : numbers) AddNumber(out, number);
}

inline void AddField(Bytes& out, CollectiveField field, std::int64_t number) {
  out.append({kNumberField, field});
  AddNumber(out, number);
}

inline void AddField(Bytes& out, CollectiveField field, std::string_view text) {
  out.append({kTextField, field});
  AddNumber(out, static_cast<std::int64_t>(text.size()));
  out.append(text.begin(), text.end());
}

inline bool IsRowMajor(at::IntArrayRef sizes, at::IntArrayRef strides) {
  std::uint64_t expected = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (static_cast<std::uint64_t>(strides[axis]) != expected) return false;
    expected *= static_cast<std::uint64_t>(sizes[axis]);
  }
  return true;
}

// Asking a nested or symbolic tensor for its sizes can throw, or call into Python.
inline void AddLayout(Bytes& out, const at::Tensor& tensor) {
  const c10::TensorImpl& body = *tensor.unsafeGetTensorImpl();
  const bool is_plain = tensor.defined() && !body.is_nested() && !body.has_symbolic_sizes_strides();
  const at::IntArrayRef sizes = is_plain ? body.sizes_default() : at::IntArrayRef();
  AddNumbers(out, sizes);
  if (!is_plain || body.is_sparse() || body.is_mkldnn()) return AddNumbers(out, {});
  const at::IntArrayRef strides = body.strides_default();
  IsRowMajor(sizes, strides) ? AddNumber(out, kRowMajor) : AddNumbers(out, strides);
}

inline void AddScalar(Bytes& out, const c10::IValue& input) {
  if (input.isInt() || input.isBool()) {
    out.push_back(input.isInt() ? kIntegerInput : kBoolInput);
    AddNumber(out, input.isInt() ? input.toInt() : input.toBool());
  } else if (input.isDouble()) {
    const double value = input.toDouble();
    const auto* bytes = reinterpret_cast<const char*>(&value);
    out.push_back(kRealInput);
    out.append(bytes, bytes + sizeof value);
  } else {
    out.push_back(kOtherInput);
  }
}

inline void AddInput(Bytes& out, const c10::IValue& input) {
  if (input.isTensor() && input.toTensor().defined()) {
    const auto type = input.toTensor().dtype().name();  // Not std's string_view before 2.6.
    out.push_back(kTensorInput);
    out.append(type.begin(), type.end());
    out.push_back('\0');
    return AddLayout(out, input.toTensor());
  }
  if (!input.isList() || input.toListRef().size() > kMostListed) return AddScalar(out, input);
  const auto items = input.toListRef();
  const bool has_tensors = input.isTensorList();
  if (!has_tensors && !items.empty() && !items[0].isScalar()) return AddScalar(out, input);
  out.push_back(has_tensors ? kTensorListInput : kScalarListInput);
  AddNumber(out, static_cast<std::int64_t>(items.size()));
  for (const c10::IValue& item : items)
    has_tensors ? AddLayout(out, item.toTensor()) : AddScalar(out, item);
}

}  // namespace stepscope
