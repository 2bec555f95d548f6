#include "read/pickle/pickle.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/utf8.h"
#include "read/limits.h"
#include "read/pickle/opcodes.h"

namespace stepscope {
namespace {

static_assert(std::endian::native == std::endian::little);

// Ends the reading and keeps what came before.
struct PickleFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class PickleInput {
 public:
  explicit PickleInput(Source& source) : source_(source) { buffer_.ResizeUnfilled(64 << 10); }

  [[nodiscard]] std::uint64_t position() const { return fetched_ - Left(); }
  [[nodiscard]] bool Has(std::size_t count) { return Left() >= count || Fetch(count); }

  // Valid until the next call.
  std::string_view Take(std::size_t count) {
    if (!Has(count)) [[unlikely]]
      throw PickleFault("ends early");
    at_ += count;
    return {at_ - count, count};
  }
  template <typename T>
  T Take() {
    T value;
    std::memcpy(&value, Take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  // Copies a run of references to `out`, up to `most`. They are most of a snapshot's bytes.
  std::size_t TakeReferences(std::span<const PickleCell> memo, PickleCell* out, std::size_t most) {
    const char* at = at_;
    std::size_t count = 0;
    for (; count < most && end_ - at >= 5; ++count) {
      std::uint32_t index = 0;
      std::memcpy(&index, at + 1, 4);
      const auto opcode = static_cast<PickleOpcode>(*at);
      const bool is_short = opcode == PickleOpcode::kBinGet;
      if (is_short) index &= 0xFF;
      if ((!is_short && opcode != PickleOpcode::kLongBinGet) || index >= memo.size()) break;
      out[count] = memo[index];
      at += is_short ? 2 : 5;
    }
    at_ = at;
    return count;
  }

 private:
  [[nodiscard]] std::size_t Left() const { return static_cast<std::size_t>(end_ - at_); }

  [[gnu::noinline]] bool Fetch(std::size_t count) {
    if (count > kMaxValueBytes) throw PickleFault("has a value of over 64 MiB");
    const std::size_t left = Left();
    if (left > 0) std::memmove(buffer_.data(), at_, left);
    buffer_.ResizeUnfilled(std::max(count, buffer_.size()));
    const std::size_t read = source_.Read(std::span(buffer_).subspan(left));
    fetched_ += read;
    at_ = buffer_.data();
    end_ = at_ + left + read;
    return Left() >= count;
  }

  Source& source_;
  BigVector<char> buffer_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  std::uint64_t fetched_ = 0;
};

class Unpickler {
 public:
  explicit Unpickler(Source& source) : input_(source) { pickle_.text_starts.push_back(0); }

  Pickle Run() && {
    try {
      while (Execute(input_.Take<PickleOpcode>())) {
      }
      pickle_.root = Top();
      pickle_.has_trailing_data = input_.Has(1);
    } catch (const PickleFault& fault) {
      pickle_.fault = fmt::format("{}, near byte {}", fault.what(), input_.position());
      Salvage();
    }
    return std::move(pickle_);
  }

 private:
  using Cell = PickleCell;

  [[noreturn]] static void Damaged() { throw PickleFault("is damaged"); }

  static std::uint32_t Within(std::size_t count, std::uint32_t limit) {
    if (count > limit) [[unlikely]]
      throw Error(
          "is a pickle with over 500 million values or 4 GiB of text. Record fewer entries.");
    return static_cast<std::uint32_t>(count);
  }
  void Push(Cell::Type type, std::size_t payload) {
    stack_.push_back(Cell::Of(type, Within(payload, Cell::kMaxPayload)));
  }

  // False at the end.
  [[gnu::always_inline]] bool Execute(PickleOpcode opcode) {
    using enum PickleOpcode;
    // clang-format off
    switch (opcode) {
      case kStop: return false;
      case kProto: input_.Take(1); break;
      case kFrame: input_.Take(8); break;
      case kMark: marks_.push_back(Within(stack_.size(), UINT32_MAX)); break;
      case kPop: if (marks_.empty() || marks_.back() < stack_.size()) stack_.resize(Last(1));
                 else marks_.pop_back();
                 break;
      case kPopMark: stack_.resize(PopMark()); break;
      case kDup: stack_.push_back(Top()); break;
      case kNone: Push(Cell::kNone, 0); break;
      case kTrue: Push(Cell::kBool, 1); break;
      case kFalse: Push(Cell::kBool, 0); break;
      case kBinInt1: PushInt(input_.Take<std::uint8_t>()); break;
      case kBinInt2: PushInt(input_.Take<std::uint16_t>()); break;
      case kBinInt: PushInt(input_.Take<std::int32_t>()); break;
      case kLong1: PushLong(input_.Take<std::uint8_t>()); break;
      case kLong4: PushLong(input_.Take<std::uint32_t>()); break;
      case kBinFloat: PushNumber(Cell::kFloat, __builtin_bswap64(input_.Take<std::uint64_t>())); break;
      case kShortBinUnicode: case kShortBinBytes: case kShortBinString:
        PushText(input_.Take<std::uint8_t>()); break;
      case kBinUnicode: case kBinBytes: case kBinString:
        PushText(input_.Take<std::uint32_t>()); break;
      case kBinUnicode8: case kBinBytes8: case kByteArray8:
        PushText(input_.Take<std::uint64_t>()); break;
      case kEmptyList: case kEmptyTuple: case kEmptySet: Collect(stack_.size(), false); break;
      case kEmptyDict: Collect(stack_.size(), true); break;
      case kTuple1: Collect(Last(1), false); break;
      case kTuple2: Collect(Last(2), false); break;
      case kTuple3: Collect(Last(3), false); break;
      case kTuple: case kList: case kFrozenSet: Collect(PopMark(), false); break;
      case kDict: Collect(PopMark(), true); break;
      case kAppend: Extend(Last(1), false); break;
      case kAppends: case kAddItems: Extend(PopMark(), false); break;
      case kSetItem: Extend(Last(2), true); break;
      case kSetItems: Extend(PopMark(), true); break;
      case kMemoize: memo_.push_back(Top()); break;
      case kBinPut: Put(input_.Take<std::uint8_t>()); break;
      case kLongBinPut: Put(input_.Take<std::uint32_t>()); break;
      case kBinGet: Get(input_.Take<std::uint8_t>()); break;
      case kLongBinGet: Get(input_.Take<std::uint32_t>()); break;
      default: Refuse(opcode);
    }
    // clang-format on
    return true;
  }

  [[noreturn]] void Refuse(PickleOpcode opcode) const {
    const std::string_view name = RefusedOpcodeName(opcode);
    if (name.empty()) Damaged();
    throw Error(fmt::format(
        "is a pickle with more than plain data: byte {} is the opcode {}. Nothing in it was run. "
        "Memory snapshots and flight-recorder dumps never have that; pass the file as PyTorch "
        "wrote it.",
        input_.position() - 1, name));
  }

  [[nodiscard]] std::size_t Floor() const { return marks_.empty() ? 0 : marks_.back(); }
  // Where the last `count` values begin.
  [[nodiscard]] std::size_t Last(std::size_t count) const {
    if (stack_.size() < Floor() + count) Damaged();
    return stack_.size() - count;
  }
  [[nodiscard]] Cell Top() const { return stack_[Last(1)]; }
  std::size_t PopMark() {
    if (marks_.empty()) Damaged();
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return mark;
  }

  void Put(std::size_t index) {
    // Writers count up, so the memo is never longer than the file.
    if (index > input_.position()) Damaged();
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = Top();
  }
  void Get(std::size_t index) {
    constexpr std::size_t kRun = 256;
    if (index >= memo_.size()) Damaged();
    const std::size_t size = stack_.size();
    stack_.ResizeUnfilled(size + 1 + kRun);
    stack_[size] = memo_[index];
    stack_.ResizeUnfilled(size + 1 + input_.TakeReferences(memo_, &stack_[size + 1], kRun));
  }

  void PushNumber(Cell::Type type, std::uint64_t bits) {
    Push(type, pickle_.numbers.size());
    pickle_.numbers.push_back(static_cast<std::int64_t>(bits));
  }
  void PushInt(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    if (bits <= Cell::kMaxPayload) return Push(Cell::kSmallInt, bits);
    PushNumber(Cell::kInt, bits);
  }
  void PushLong(std::size_t size) {
    const std::string_view bytes = input_.Take(size);
    if (size > 9 || (size == 9 && bytes[8] != 0)) return Push(Cell::kAbsent, 0);
    std::int64_t value = size > 0 && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), std::min<std::size_t>(size, 8));
    PushInt(value);
  }
  void PushText(std::size_t size) {
    std::string_view text = input_.Take(size);
    std::string mended;
    unsigned char all_bits = 0;
    for (const char byte : text) all_bits |= static_cast<unsigned char>(byte);
    if (all_bits >= 0x80) {
      mended = text;
      MendUtf8(mended);
      text = mended;
    }
    Push(Cell::kText, pickle_.text_starts.size() - 1);
    pickle_.text.Append(text);
    pickle_.text_starts.push_back(Within(pickle_.text.size(), UINT32_MAX));
  }

  Pickle::Container* ContainerOf(Cell cell) {
    return cell.type() == Cell::kContainer ? &pickle_.containers[cell.payload()] : nullptr;
  }
  // Moves the stack's values from `first` on into `container`.
  void MoveInto(Pickle::Container& container, std::size_t first) {
    const std::size_t count = stack_.size() - first;
    if (count == 0) return;
    BigVector<Cell>& cells = pickle_.cells;
    const std::size_t size = container.size + count;
    if (!container.has_room || size > std::bit_ceil(std::size_t{container.size})) {
      // Most are filled at once. Those that grow double, which keeps the copying linear.
      container.has_room = container.size > 0;
      const std::size_t start = cells.size();
      cells.ResizeUnfilled(
          Within(start + (container.has_room ? std::bit_ceil(size) : size), UINT32_MAX));
      std::copy_n(&cells[container.first], container.size, &cells[start]);
      container.first = static_cast<std::uint32_t>(start);
    }
    std::copy_n(&stack_[first], count, &cells[container.first + container.size]);
    container.size = static_cast<std::uint32_t>(size);
    stack_.ResizeUnfilled(first);
  }
  void Collect(std::size_t first, bool is_dict) {
    if (is_dict && (stack_.size() - first) % 2 != 0) Damaged();
    pickle_.containers.push_back({.is_dict = is_dict});
    MoveInto(pickle_.containers.back(), first);
    Push(Cell::kContainer, pickle_.containers.size() - 1);
  }
  void Extend(std::size_t first, bool is_dict) {
    Pickle::Container* container = first > Floor() ? ContainerOf(stack_[first - 1]) : nullptr;
    if (container == nullptr || container->is_dict != is_dict ||
        (is_dict && (stack_.size() - first) % 2 != 0))
      Damaged();
    MoveInto(*container, first);
  }

  // Closes what is still open, from the inside out.
  void Salvage() {
    if (stack_.empty()) return;
    if (Pickle::Container* last = ContainerOf(stack_.back())) last->is_cut = true;
    while (!marks_.empty()) CloseAt(PopMark());
    CloseAt(1);
    if (!stack_.empty()) pickle_.root = stack_[0];
  }
  void CloseAt(std::size_t first) {
    if (first > stack_.size()) return;
    Pickle::Container* container = first > Floor() ? ContainerOf(stack_[first - 1]) : nullptr;
    if (container == nullptr) return stack_.resize(first);
    container->is_cut = true;
    if (container->is_dict) {
      std::size_t end = first;
      while (end + 1 < stack_.size() && stack_[end].type() == Cell::kText) end += 2;
      // Python writes a list of one item without a mark, so that item stands in a key's place.
      if (end > first && end + 1 == stack_.size() && ContainerOf(stack_[end]) != nullptr) {
        Pickle::Container* list = ContainerOf(stack_[end - 1]);
        if (list != nullptr && !list->is_dict && list->size == 0) {
          list->is_cut = true;
          MoveInto(*list, end);
        }
      }
      stack_.resize(end);
    }
    MoveInto(*container, first);
  }

  PickleInput input_;
  Pickle pickle_;
  BigVector<Cell> stack_;
  BigVector<Cell> memo_;
  BigVector<std::uint32_t> marks_;
};

}  // namespace

Pickle ParsePickle(Source& source) { return Unpickler(source).Run(); }

}  // namespace stepscope
