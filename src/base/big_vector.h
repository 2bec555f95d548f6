#pragma once

#include <algorithm>
#include <cassert>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "base/pages.h"

namespace stepscope {

// A vector of plain values for data that grows with the trace. Unlike std::vector it never holds
// the old and the new buffer at once, so growing does not double the peak memory.
template <typename T>
class BigVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  BigVector() = default;
  BigVector(std::size_t count, T value) { resize(count, value); }
  BigVector(const BigVector& other) { Append(other); }
  BigVector(BigVector&& other) noexcept { swap(other); }
  BigVector& operator=(BigVector other) noexcept {
    swap(other);
    return *this;
  }
  ~BigVector() { FreePages(pages_); }

  void swap(BigVector& other) noexcept {
    std::swap(pages_, other.pages_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  [[nodiscard]] T* data() { return static_cast<T*>(pages_.data); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(pages_.data); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] T* end() { return end_; }
  [[nodiscard]] const T* end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - data()); }
  [[nodiscard]] bool empty() const { return end_ == data(); }
  [[nodiscard]] const T& front() const { return (*this)[0]; }
  [[nodiscard]] T& back() { return (*this)[size() - 1]; }
  [[nodiscard]] const T& back() const { return (*this)[size() - 1]; }
  T& operator[](std::size_t index) {
    assert(index < size());
    return data()[index];
  }
  const T& operator[](std::size_t index) const {
    assert(index < size());
    return data()[index];
  }

  void reserve(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - data())) Grow(count);
  }
  void push_back(T value) {
    if (end_ == limit_) [[unlikely]]
      Grow(size() + 1);
    *end_++ = value;
  }
  void pop_back() { --end_; }
  void clear() { end_ = data(); }
  void resize(std::size_t count, T value = T{}) {
    const std::size_t old_size = size();
    ResizeUnfilled(count);
    if (count > old_size) std::fill(data() + old_size, end_, value);
  }
  // New elements hold no defined value.
  void ResizeUnfilled(std::size_t count) {
    reserve(count);
    end_ = data() + count;
  }
  void Append(std::span<const T> values) {
    if (values.empty()) return;
    ResizeUnfilled(size() + values.size());
    std::memcpy(end_ - values.size(), values.data(), values.size_bytes());
  }
  template <typename Predicate>
  void EraseIf(Predicate predicate) {
    end_ = std::remove_if(begin(), end(), predicate);
  }

 private:
  [[gnu::noinline]] void Grow(std::size_t count) {
    const std::size_t old_size = size();
    pages_ = GrowPages(pages_, std::max({count * sizeof(T), pages_.size * 2, 8 * sizeof(T)}));
    end_ = data() + old_size;
    limit_ = data() + pages_.size / sizeof(T);
  }

  Pages pages_;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

}  // namespace stepscope
