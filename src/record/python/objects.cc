#include "record/python/objects.h"

#include <algorithm>

#include "base/utf8.h"

namespace stepscope::python {
namespace {

constexpr size_t kLongestText = 1024;
constexpr size_t kMostDictEntries = 1 << 15;

struct DictEntries {
  Address start = 0;
  size_t count = 0;
  size_t size = 0;  // Of each. It ends with the key and the value.
};

// A dict's keys are a header, a hash table of indices, and the entries in order of insertion.
std::optional<DictEntries> EntriesOfKeys(RemoteMemory& memory, Address keys, size_t minor) {
  char header[40];
  if (!memory.Read({keys, sizeof header}, header)) return std::nullopt;
  if (minor == 10) {
    const size_t slots = Load(header, 8);
    const size_t width = slots <= 0xFF ? 1 : slots <= 0xFFFF ? 2 : 4;
    return DictEntries{keys + 40 + slots * width, Load(header, 32), 24};
  }
  const bool has_hashes = header[10] == 0;
  return DictEntries{keys + 32 + (size_t{1} << (header[9] & 31)), Load(header, 24),
                     has_hashes ? size_t{24} : size_t{16}};
}

}  // namespace

Address ObjectReader::PointerAt(Address address) { return memory_.Value(address).value_or(0); }

std::optional<RemoteText> ObjectReader::TextAt(Address object) {
  const auto header = memory_.Bytes({object, layout_.text_ascii_data});
  if (!header) return std::nullopt;
  const size_t length = Load(header->data(), kObjectSize);
  const auto state = Load<uint8_t>(header->data(), layout_.text_state);
  const size_t width = state >> 2 & 7;
  const bool is_compact = state & 32, is_ascii = state & 64;
  if ((width != 1 && width != 2 && width != 4) || length >> 32 != 0) return std::nullopt;

  Address start =
      object + (is_compact && is_ascii ? layout_.text_ascii_data : layout_.text_wide_data);
  if (!is_compact) start = PointerAt(start);
  const size_t kept = std::min(length, kLongestText);
  auto bytes = memory_.Bytes({start, (kept + 1) * width});
  if (!bytes) return std::nullopt;
  const auto character = [&](size_t index) {
    char32_t code = 0;
    std::memcpy(&code, bytes->data() + index * width, width);
    return code;
  };
  if (kept == length && character(length) != 0) return std::nullopt;
  RemoteText text;
  for (size_t i = 0; i < kept; ++i) {
    if (character(i) > (is_ascii ? 0x7Fu : 0x10FFFFu)) return std::nullopt;
    AppendUtf8(text.utf8, character(i));
  }
  text.source = {start, std::move(*bytes)};
  return text;
}

std::optional<uint64_t> ObjectReader::UnsignedAt(Address object) {
  const auto size = memory_.Value(object + kObjectSize);
  if (!size) return std::nullopt;
  const size_t count = layout_.minor >= 12 ? *size >> 3 : *size;
  uint32_t digits[3] = {};  // Of 30 bits.
  if (count > 3 || !memory_.Read({object + kObjectSize + 8, count * 4}, digits))
    return std::nullopt;
  return digits[0] | uint64_t{digits[1]} << 30 | uint64_t{digits[2]} << 60;
}

ObjectReader::KeyTest ObjectReader::EqualTo(std::string_view text) {
  return [this, text](Address key) {
    if (memory_.Value(key + kObjectSize) != text.size()) return false;
    const auto found = TextAt(key);
    return found && found->utf8 == text;
  };
}

Address ObjectReader::FindInKeys(Address keys, Address values, const KeyTest& is_key) {
  const auto entries = EntriesOfKeys(memory_, keys, layout_.minor);
  if (!entries) return 0;
  const size_t count = std::min(entries->count, kMostDictEntries);
  const auto bytes = memory_.Bytes({entries->start, count * entries->size});
  for (size_t i = 0; bytes && i < count; ++i) {
    const char* pair = bytes->data() + (i + 1) * entries->size - 16;
    if (Load(pair) == 0 || !is_key(Load(pair))) continue;
    return values != 0 ? PointerAt(values + layout_.values_data + i * 8) : Load(pair, 8);
  }
  return 0;
}

Address ObjectReader::FindInDict(Address dict, const KeyTest& is_key) {
  return FindInKeys(PointerAt(dict + layout_.dict_keys), PointerAt(dict + layout_.dict_values),
                    is_key);
}

Address ObjectReader::Item(Address dict, std::string_view key) {
  return FindInDict(dict, EqualTo(key));
}

Address ObjectReader::Item(Address dict, uint64_t key) {
  return FindInDict(dict, [&](Address other) { return UnsignedAt(other) == key; });
}

Address ObjectReader::Attribute(Address object, std::string_view name) {
  const Address type = PointerAt(object + kObjectType);
  const auto offset = memory_.Value<int64_t>(type + layout_.type_dict_offset);
  if (!offset) return 0;
  if (*offset > 0) return Item(PointerAt(object + *offset), name);

  // From 3.11, the dict lies before the object. Until somebody asks for it there are only values,
  // whose keys the class keeps.
  const Address dict = PointerAt(object - 24);
  Address values = object + 16;
  if (layout_.minor == 12 && (dict & 1)) {
    values = dict + 1;
  } else if (dict != 0) {
    return Item(dict, name);
  } else if (layout_.minor == 11) {
    values = PointerAt(object - 32);
  }
  return FindInKeys(PointerAt(type + layout_.type_shared_keys), values, EqualTo(name));
}

}  // namespace stepscope::python
