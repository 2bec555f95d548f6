#pragma once

// Writes a call's arguments in the form that ArgumentTag describes.

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <string_view>

#include "record/job/interface.h"

namespace stepscope {

inline constexpr std::size_t kMostListed = 30;  // As in torch.profiler.

using Bytes = c10::SmallVector<char, 512>;  // Spares an allocation for each operator.

inline constexpr std::size_t kLongestNumber = 10;

// `put` writes at most so many bytes and returns their end. That spares a check for each.
template <typename Put>
[[gnu::always_inline]] inline void AddUpTo(Bytes& out, std::size_t most, Put put) {
  out.reserve(out.size() + most);
  out.set_size(static_cast<std::size_t>(put(out.end()) - out.begin()));
}

[[gnu::always_inline]] inline char* PutNumber(char* end, std::int64_t number) {
  std::uint64_t bits =
      static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  for (; bits >= 0x80; bits >>= 7) *end++ = static_cast<char>(bits | 0x80);
  *end++ = static_cast<char>(bits);
  return end;
}

[[gnu::always_inline]] inline char* PutNumbers(char* end, at::IntArrayRef numbers) {
  end = PutNumber(end, static_cast<std::int64_t>(numbers.size()));
  for (const std::int64_t number : numbers) end = PutNumber(end, number);
  return end;
}

inline void AddNumber(Bytes& out, std::int64_t number) {
  AddUpTo(out, kLongestNumber, [&](char* end) { return PutNumber(end, number); });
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
[[gnu::always_inline]] inline void AddLayout(Bytes& out, const at::Tensor& tensor) {
  const c10::TensorImpl& body = *tensor.unsafeGetTensorImpl();
  const bool is_plain = tensor.defined() && !body.is_nested() && !body.has_symbolic_sizes_strides();
  const at::IntArrayRef sizes = is_plain ? body.sizes_default() : at::IntArrayRef();
  const bool is_strided = is_plain && !body.is_sparse() && !body.is_mkldnn();
  const at::IntArrayRef strides = is_strided ? body.strides_default() : at::IntArrayRef();
  AddUpTo(out, (2 + sizes.size() + strides.size()) * kLongestNumber, [&](char* end) {
    end = PutNumbers(end, sizes);
    return is_strided && IsRowMajor(sizes, strides) ? PutNumber(end, kRowMajor)
                                                    : PutNumbers(end, strides);
  });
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

inline void AddListOrScalar(Bytes& out, const c10::IValue& input) {
  if (!input.isList() || input.toListRef().size() > kMostListed) return AddScalar(out, input);
  const auto items = input.toListRef();
  const bool has_tensors = input.isTensorList();
  if (!has_tensors && !items.empty() && !items[0].isScalar()) return AddScalar(out, input);
  out.push_back(has_tensors ? kTensorListInput : kScalarListInput);
  AddNumber(out, static_cast<std::int64_t>(items.size()));
  for (const c10::IValue& item : items)
    has_tensors ? AddLayout(out, item.toTensor()) : AddScalar(out, item);
}

[[gnu::always_inline]] inline void AddInput(Bytes& out, const c10::IValue& input) {
  if (!input.isTensor() || !input.toTensor().defined()) return AddListOrScalar(out, input);
  const auto type = input.toTensor().dtype().name();  // Not std's string_view before 2.6.
  AddUpTo(out, type.size() + 2, [&](char* end) {
    *end++ = kTensorInput;
    for (const char letter : type) *end++ = letter;
    *end++ = '\0';
    return end;
  });
  AddLayout(out, input.toTensor());
}

}  // namespace stepscope
