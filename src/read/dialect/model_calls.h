#pragma once

#include <cstdint>
#include <string_view>

namespace stepscope {

// What a name alone says about whether a model is running. A loop that polls has none of these.
enum class ModelCall : std::uint8_t {
  kNone,
  kChoice,  // Of a token, or a class.
  kEmbedding,
  kProduct,  // Or a convolution, attention, or a compiled region.
};

// Of an operator or a kernel.
[[nodiscard]] ModelCall ModelCallOf(std::string_view name);

}  // namespace stepscope
