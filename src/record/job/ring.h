#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "record/segment.h"

namespace stepscope {

// Hands out a segment's chunks, without locks.
class Ring {
 public:
  Ring(SegmentHeader& header, std::size_t chunks, bool uses_counter);

  [[nodiscard]] Word Now() const { return ReadTicks(uses_counter_); }
  [[nodiscard]] bool uses_counter() const { return uses_counter_; }
  [[nodiscard]] SegmentHeader& header() const { return header_; }

  // An empty chunk, or null if threads hold them all.
  Chunk* Take();
  void Close(Chunk& chunk);
  // Short-lived threads share a chunk in turn, or they would push out everyone's history.
  void Park(Chunk& chunk);
  Chunk* TakeParked();

 private:
  SegmentHeader& header_;
  std::size_t chunks_;
  bool uses_counter_;
  std::array<std::atomic<Chunk*>, 16> parked_{};
};

// Writes one thread's records. A record is made by Reserve, any number of Text, and Put.
class RingWriter {
 public:
  RingWriter(Ring& ring, std::uint32_t thread)
      : ring_(ring), thread_(thread), uses_counter_(ring.uses_counter()) {}
  RingWriter(const RingWriter&) = delete;
  RingWriter& operator=(const RingWriter&) = delete;
  ~RingWriter();

  [[nodiscard]] Word Now() const { return ReadTicks(uses_counter_); }

  // False if the record must be dropped.
  bool Reserve(std::size_t text_bytes = 0) {
    constexpr std::size_t kLongestRecord = 12;  // With the headers and padding of three texts.
    const std::size_t words =
        kLongestRecord + std::min(text_bytes, 3 * kLongestText) / sizeof(Word);
    return used_ + words <= Chunk::kWords || NextChunk();
  }

  Word Text(std::string_view text) {
    text = text.substr(0, kLongestText);
    Word hash = text.size();
    ForEachWord(text, [&](Word word) { hash = (hash ^ word ^ (hash >> 32)) * kScrambler; });
    // A second place keeps two names that collide from evicting each other for ever.
    std::uint16_t* const pair = &known_[(hash >> 54) * 2];
    if (IsAt(pair[0], text)) return pair[0];
    if (IsAt(pair[1], text)) return pair[1];
    pair[1] = pair[0];
    pair[0] = static_cast<std::uint16_t>(used_);
    Append(static_cast<Word>(RecordKind::kText) | text.size() << 8);
    ForEachWord(text, [&](Word word) { Append(word); });
    return pair[0];
  }

  // The same for a text that is likely to be at the same address again, which spares the hashing.
  [[gnu::always_inline]] Word Name(std::string_view text) {
    const auto address = reinterpret_cast<Word>(text.data());
    std::uint16_t& place = by_address_[address * kScrambler >> 54];
    if (!IsAt(place, text)) [[unlikely]]
      place = static_cast<std::uint16_t>(Text(text));
    return place;
  }

  template <typename... Rest>
  void Put(RecordKind kind, Word first, Rest... rest) {
    SharedWord* next = &chunk_->words[used_];
    // The ring is far larger than the caches, and the job's next lock would wait for our stores.
    constexpr std::size_t kWordsAhead = 48;
    __builtin_prefetch(&chunk_->words[std::min(used_ + kWordsAhead, Chunk::kWords - 1)], 1);
    next->store(static_cast<Word>(kind) | first << 8, std::memory_order_relaxed);
    ((++next)->store(static_cast<Word>(rest), std::memory_order_relaxed), ...);
    used_ += 1 + sizeof...(rest);
    ++records_;
    chunk_->used.store(used_, std::memory_order_release);
  }

 private:
  static constexpr Word kScrambler = 0x9E37'79B9'7F4A'7C15;

  // The last word is filled with zeros.
  template <typename Visit>
  [[gnu::always_inline]] static void ForEachWord(std::string_view text, Visit visit) {
    std::size_t at = 0;
    Word word = 0;
    for (; at + sizeof word <= text.size(); at += sizeof word) {
      std::memcpy(&word, text.data() + at, sizeof word);
      visit(word);
    }
    const std::size_t left = text.size() - at;
    if (left == 0) return;
    if (at > 0) {
      std::memcpy(&word, text.data() + text.size() - sizeof word, sizeof word);
      return visit(word >> (8 * (sizeof word - left)));
    }
    for (std::size_t i = 0; i < left; ++i)
      word |= Word{static_cast<unsigned char>(text[i])} << (8 * i);
    visit(word);
  }

  [[nodiscard, gnu::always_inline]] bool IsAt(Word place, std::string_view text) const {
    if (place == kNoText) return false;
    const SharedWord* stored = &chunk_->words[place];
    if (stored->load(std::memory_order_relaxed) >> 8 != text.size()) return false;
    Word difference = 0;
    ForEachWord(
        text, [&](Word word) { difference |= word ^ (++stored)->load(std::memory_order_relaxed); });
    return difference == 0;
  }

  void Append(Word word) { chunk_->words[used_++].store(word, std::memory_order_relaxed); }
  bool NextChunk();

  Ring& ring_;
  std::uint32_t thread_;
  bool uses_counter_;  // A copy, beside all else that a record needs.
  Chunk* chunk_ = nullptr;
  std::size_t used_ = Chunk::kWords;
  Word records_ = 0;
  std::array<std::uint16_t, 2048> known_{};       // Texts in this chunk, by hash.
  std::array<std::uint16_t, 1024> by_address_{};  // And by where they were last seen.
};

}  // namespace stepscope
