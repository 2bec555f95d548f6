#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/big_vector.h"
#include "read/bytes/source.h"

namespace stepscope {

// A value in 32 bits: its type, and the value itself or its place in the Pickle.
struct PickleCell {
  enum Type : std::uint8_t { kAbsent, kNone, kBool, kSmallInt, kInt, kFloat, kText, kContainer };
  static constexpr int kTypeBits = 3;
  static constexpr std::uint32_t kMaxPayload = UINT32_MAX >> kTypeBits;

  [[nodiscard]] static PickleCell Of(Type type, std::uint32_t payload) {
    return {payload << kTypeBits | type};
  }
  [[nodiscard]] Type type() const { return static_cast<Type>(bits & ((1U << kTypeBits) - 1)); }
  [[nodiscard]] std::uint32_t payload() const { return bits >> kTypeBits; }

  std::uint32_t bits = 0;
};

class PickleValue;

// The data in a pickle. What the file refers to twice is kept once.
struct Pickle {
  struct Container {
    std::uint32_t first = 0;  // In `cells`. A dictionary's keys and values take turns.
    std::uint32_t size = 0;
    bool is_dict = false;
    bool is_cut = false;
    bool has_room = false;  // Up to the next power of two.
  };

  [[nodiscard]] PickleValue Root() const;

  PickleCell root;
  BigVector<PickleCell> cells;
  BigVector<Container> containers;
  BigVector<std::int64_t> numbers;
  BigVector<char> text;
  BigVector<std::uint32_t> text_starts;  // And where the last one ends.

  // Why reading stopped before the pickle's end, as in "ends early, near byte 12". Else empty.
  std::string fault;
  bool has_trailing_data = false;
};

// A view of one value. Asking for what it is not gives null, nothing or an absent value, so
// lookups can be chained. Containers may be shared and may hold themselves: never recurse without
// a bound, and remember by id() what was made of one.
class PickleValue {
 public:
  class Iterator {
   public:
    Iterator(const Pickle* pickle, const PickleCell* at) : pickle_(pickle), at_(at) {}
    PickleValue operator*() const { return {pickle_, *at_}; }
    void operator++() { ++at_; }
    bool operator==(const Iterator&) const = default;

   private:
    const Pickle* pickle_;
    const PickleCell* at_;
  };

  PickleValue() = default;
  PickleValue(const Pickle* pickle, PickleCell cell) : pickle_(pickle), cell_(cell) {}

  [[nodiscard]] bool IsAbsent() const { return cell_.type() == PickleCell::kAbsent; }
  [[nodiscard]] bool IsNone() const { return cell_.type() == PickleCell::kNone; }
  [[nodiscard]] bool IsText() const { return cell_.type() == PickleCell::kText; }
  [[nodiscard]] bool IsDict() const { return IsContainer() && container().is_dict; }
  // Also a tuple or a set.
  [[nodiscard]] bool IsList() const { return IsContainer() && !container().is_dict; }
  // The file ended inside it, so it may lack items, and its last one may be cut too.
  [[nodiscard]] bool IsCut() const { return IsContainer() && container().is_cut; }

  // Equal for two references to one object.
  [[nodiscard]] std::uint32_t id() const { return cell_.bits; }
  // Of a container: its place in Pickle::containers.
  [[nodiscard]] std::uint32_t place() const { return cell_.payload(); }

  [[nodiscard]] std::optional<bool> Bool() const {
    if (cell_.type() != PickleCell::kBool) return std::nullopt;
    return cell_.payload() != 0;
  }
  // One beyond 64 bits is absent, except that an unsigned one wraps around.
  [[nodiscard]] std::optional<std::int64_t> Int() const {
    if (cell_.type() == PickleCell::kSmallInt) return cell_.payload();
    if (cell_.type() == PickleCell::kInt) return pickle_->numbers[cell_.payload()];
    return std::nullopt;
  }
  // Of an integer too.
  [[nodiscard]] std::optional<double> Float() const {
    if (cell_.type() == PickleCell::kFloat)
      return std::bit_cast<double>(pickle_->numbers[cell_.payload()]);
    if (const auto integer = Int()) return static_cast<double>(*integer);
    return std::nullopt;
  }
  // Valid UTF-8.
  [[nodiscard]] std::string_view Text() const {
    if (!IsText()) return {};
    const std::uint32_t* start = &pickle_->text_starts[cell_.payload()];
    return {pickle_->text.data() + start[0], start[1] - start[0]};
  }

  // A list's items, or a dictionary's pairs.
  [[nodiscard]] std::size_t size() const {
    return IsContainer() ? container().size >> (container().is_dict ? 1 : 0) : 0;
  }
  [[nodiscard]] PickleValue At(std::size_t index) const {
    return IsList() && index < size() ? Cell(index) : PickleValue();
  }
  [[nodiscard]] Iterator begin() const { return {pickle_, IsList() ? cells() : nullptr}; }
  [[nodiscard]] Iterator end() const { return {pickle_, IsList() ? cells() + size() : nullptr}; }

  [[nodiscard]] PickleValue KeyAt(std::size_t index) const {
    return IsDict() && index < size() ? Cell(2 * index) : PickleValue();
  }
  [[nodiscard]] PickleValue ValueAt(std::size_t index) const {
    return IsDict() && index < size() ? Cell(2 * index + 1) : PickleValue();
  }
  // For records. It looks at the first 64 keys only, so that a huge shared dictionary costs no
  // more.
  [[nodiscard]] PickleValue operator[](std::string_view key) const {
    const std::size_t count = IsDict() ? std::min<std::size_t>(size(), 64) : 0;
    for (std::size_t index = 0; index < count; ++index) {
      if (Cell(2 * index).Text() == key) return Cell(2 * index + 1);
    }
    return {};
  }

 private:
  [[nodiscard]] bool IsContainer() const { return cell_.type() == PickleCell::kContainer; }
  [[nodiscard]] const Pickle::Container& container() const {
    return pickle_->containers[cell_.payload()];
  }
  [[nodiscard]] const PickleCell* cells() const {
    return pickle_->cells.data() + container().first;
  }
  [[nodiscard]] PickleValue Cell(std::size_t index) const { return {pickle_, cells()[index]}; }

  const Pickle* pickle_ = nullptr;
  PickleCell cell_;
};

inline PickleValue Pickle::Root() const { return {this, root}; }

// Knows the data opcodes of protocols 2 to 5 and runs nothing. Of a cut or damaged file it keeps
// what came before the fault. Throws Error, to follow the file's name, at any other opcode.
[[nodiscard]] Pickle ParsePickle(Source& source);

}  // namespace stepscope
