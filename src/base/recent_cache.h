#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace stepscope {

// Keeps the values used last, up to a budget but at least one. Safe on any thread: those that ask
// for the same key wait for one to make it, and a value outlives its eviction while it is held.
template <typename T>
class RecentCache {
 public:
  RecentCache(std::size_t budget, std::function<std::size_t(const T&)> cost_of)
      : budget_(budget), cost_of_(std::move(cost_of)) {}

  std::shared_ptr<const T> Get(const std::string& key,
                               const std::function<std::shared_ptr<const T>()>& make) {
    const std::shared_ptr<Entry> entry = Touch(key);
    const std::lock_guard making(entry->making);
    if (entry->value == nullptr) {
      entry->value = make();
      Charge(*entry, cost_of_(*entry->value));
    }
    return entry->value;
  }

 private:
  struct Entry {
    std::string key;
    std::size_t cost = 0;  // Guarded by the cache's mutex.
    std::mutex making;
    std::shared_ptr<const T> value;
  };

  std::shared_ptr<Entry> Touch(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto known = std::ranges::find(
        entries_, key, [](const auto& entry) -> const std::string& { return entry->key; });
    if (known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
    } else {
      entries_.push_front(std::make_shared<Entry>());
      entries_.front()->key = key;
    }
    return entries_.front();
  }

  void Charge(Entry& entry, std::size_t cost) {
    constexpr std::size_t kMostEntries = 1024;
    const std::lock_guard lock(mutex_);
    entry.cost = cost;
    std::size_t total = 0;
    for (const auto& kept : entries_) total += kept->cost;
    for (; entries_.size() > 1 && (total > budget_ || entries_.size() > kMostEntries);
         entries_.pop_back())
      total -= entries_.back()->cost;
  }

  std::size_t budget_;
  std::function<std::size_t(const T&)> cost_of_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  // The last used first.
};

}  // namespace stepscope
