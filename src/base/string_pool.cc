#include "base/string_pool.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace stepscope {
namespace {

std::uint32_t HashOf(std::string_view text) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(text));
}

}  // namespace

StringId StringPool::Intern(std::string_view text) {
  if (strings_.size() * 2 >= slots_.size()) Rehash();
  const std::uint32_t hash = HashOf(text);
  Slot& slot = slots_[Probe(text, hash)];
  if (slot.id == kFree) {
    strings_.push_back(Store(text));
    slot = {static_cast<StringId>(strings_.size() - 1), hash};
  }
  return slot.id;
}

std::optional<StringId> StringPool::Find(std::string_view text) const {
  const StringId id = slots_[Probe(text, HashOf(text))].id;
  return id == kFree ? std::nullopt : std::optional(id);
}

std::size_t StringPool::Probe(std::string_view text, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.id == kFree || (slot.hash == hash && strings_[slot.id] == text)) return at;
  }
}

std::string_view StringPool::Store(std::string_view text) {
  if (text.empty()) return "";
  if (text.size() > free_size_) {
    // Blocks start small because a run keeps several little pools for each of its ranks.
    const std::size_t usual = std::size_t{256} << std::min<std::size_t>(blocks_.size(), 15);
    free_size_ = std::max(text.size(), usual);
    free_ = blocks_.emplace_back(new char[free_size_]).get();
  }
  const std::string_view stored(free_, text.size());
  free_ = std::copy(text.begin(), text.end(), free_);
  free_size_ -= text.size();
  return stored;
}

void StringPool::Rehash() {
  const std::size_t count = std::max<std::size_t>(8, slots_.size() * 2);
  const std::size_t mask = count - 1;
  for (const Slot slot : std::exchange(slots_, std::vector<Slot>(count))) {
    if (slot.id == kFree) continue;
    std::size_t at = slot.hash & mask;
    while (slots_[at].id != kFree) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

}  // namespace stepscope
