#include "record/collect/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/json_writer.h"
#include "record/job/interface.h"

namespace stepscope {

namespace {

// As Kineto spells them, by CollectiveField. The last is ours.
constexpr std::array kFieldKeys = {"Collective name",
                                   "dtype",
                                   "In msg nelems",
                                   "Out msg nelems",
                                   "Group size",
                                   "Process Group Name",
                                   "Process Group Ranks",
                                   "Seq",
                                   "Dst Rank",
                                   "Src Rank",
                                   "Tag"};
static_assert(kFieldKeys.size() == kFieldTag + 1);

// As PyTorch prints it. The point tells a probability of 0 from an integer.
std::string SpellReal(double value) {
  return std::abs(value) < 0x1p63 && value == std::trunc(value) ? fmt::format("{:.0f}.", value)
                                                                : fmt::format("{:.17g}", value);
}

class ValuesReader {
 public:
  explicit ValuesReader(std::string_view bytes) : rest_(bytes) {}

  std::string Members() {
    JsonWriter fields;
    while (is_valid_ && (rest_.starts_with(kNumberField) || rest_.starts_with(kTextField)))
      ReadField(fields);
    while (is_valid_ && !rest_.empty()) ReadInput();
    if (!is_valid_) return "";
    std::string members = fields.Take();
    if (types_.empty()) return members;
    return fmt::format(
        R"({}{}"Concrete Inputs":[{}],"Input type":[{}],"Input Strides":[{}],"Input Dims":[{}])",
        members, members.empty() ? "" : ",", Join(values_, ","), Join(types_, ","),
        Join(strides_, ","), Join(dims_, ","));
  }

 private:
  std::string_view Take(std::size_t size) {
    is_valid_ = is_valid_ && size <= rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::int64_t Number() {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::string_view byte = Take(1);
      if (byte.empty()) break;
      bits |= static_cast<std::uint64_t>(byte[0] & 0x7F) << shift;
      if ((byte[0] & 0x80) == 0) break;
    }
    return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
  }

  std::string_view Text() { return Take(static_cast<std::size_t>(Number())); }

  void ReadField(JsonWriter& fields) {
    const bool is_number = Tag() == kNumberField;
    const auto field = static_cast<std::size_t>(static_cast<unsigned char>(Tag()));
    is_valid_ = is_valid_ && field < kFieldKeys.size();
    if (!is_valid_) return;
    if (is_number) {
      fields.Member(kFieldKeys[field], Number());
    } else {
      fields.Member(kFieldKeys[field], Text());
    }
  }

  template <typename ReadItem>
  std::string List(ReadItem read_item) {
    std::vector<std::string> items;
    for (std::int64_t left = Number(); left > 0 && is_valid_; --left) items.push_back(read_item());
    return '[' + Join(items, ", ") + ']';
  }

  struct Layout {
    std::string dims = "[]", strides = "[]";
  };

  std::vector<std::int64_t> Numbers(std::int64_t count) {
    std::vector<std::int64_t> numbers;
    for (; count > 0 && is_valid_; --count) numbers.push_back(Number());
    return numbers;
  }

  Layout ReadLayout() {
    const std::vector<std::int64_t> sizes = Numbers(Number());
    const std::int64_t count = Number();
    std::vector<std::int64_t> strides = count == kRowMajor ? sizes : Numbers(count);
    std::uint64_t stride = 1;
    for (std::size_t axis = sizes.size(); count == kRowMajor && axis-- > 0;) {
      strides[axis] = static_cast<std::int64_t>(stride);
      stride *= static_cast<std::uint64_t>(sizes[axis]);
    }
    return {fmt::format("[{}]", fmt::join(sizes, ", ")),
            fmt::format("[{}]", fmt::join(strides, ", "))};
  }

  Layout ReadLayouts() {
    std::vector<std::string> strides;
    std::string dims = List([&] {
      Layout layout = ReadLayout();
      strides.push_back(std::move(layout.strides));
      return layout.dims;
    });
    return {std::move(dims), '[' + Join(strides, ", ") + ']'};
  }

  void Add(std::string_view type, Layout layout, std::string_view value) {
    AppendJsonString(types_.emplace_back(), type);
    dims_.push_back(std::move(layout.dims));
    strides_.push_back(std::move(layout.strides));
    AppendJsonString(values_.emplace_back(), value);
  }

  char Tag() {
    const std::string_view tag = Take(1);
    return tag.empty() ? char{0} : tag[0];
  }

  std::string Scalar(char tag) {
    if (tag == kIntegerInput) return std::to_string(Number());
    if (tag == kBoolInput) return Number() != 0 ? "True" : "False";
    is_valid_ = is_valid_ && (tag == kRealInput || tag == kOtherInput);
    if (tag != kRealInput) return "";
    double value = 0;
    Take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return SpellReal(value);
  }

  void ReadInput() {
    const char tag = Tag();
    if (tag == kTensorListInput) return Add("TensorList", ReadLayouts(), "");
    if (tag == kScalarListInput)
      return Add("ScalarList", {}, List([this] { return Scalar(Tag()); }));
    if (tag != kTensorInput) return Add(tag == kOtherInput ? "" : "Scalar", {}, Scalar(tag));
    const std::string_view type = Take(rest_.find('\0'));
    Take(1);
    Add(type, ReadLayout(), "");
  }

  std::string_view rest_;
  bool is_valid_ = true;
  std::vector<std::string> types_, dims_, strides_, values_;
};

}  // namespace

std::string ArgumentMembers(std::string_view arguments) {
  if (arguments.empty()) return "";
  if (!arguments.starts_with('{')) return ValuesReader(arguments).Members();
  // The library takes a zero byte for the end of its input.
  if (!arguments.ends_with('}') || Contains(arguments, {"\0", 1}) ||
      !nlohmann::json::accept(arguments))
    return "";
  return std::string(Trim(arguments.substr(1, arguments.size() - 2)));
}

}  // namespace stepscope
