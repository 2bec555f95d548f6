#include "record/python/remote_memory.h"

#include <algorithm>
#include <cerrno>
#include <climits>

namespace stepscope::python {
namespace {

// Copying this much costs about as much as another range. It is less than a page, so it is mapped
// if both neighbours are.
constexpr size_t kWidestGap = 1024;
constexpr size_t kLargestRange = size_t{16} << 20;

bool IsPlausible(AddressRange range) {
  return range.start != 0 && range.start < (Address{1} << 57) && range.size <= kLargestRange;
}

iovec RemoteVector(AddressRange range) {
  return {reinterpret_cast<void*>(range.start), range.size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

size_t RemoteMemory::ReadPairs(const iovec* local, const iovec* remote, size_t count) {
  size_t done = 0;
  while (done < count && !is_gone_) {
    const size_t end = std::min<size_t>(count, done + IOV_MAX);
    ssize_t left =
        process_vm_readv(process_, local + done, end - done, remote + done, end - done, 0);
    is_gone_ = left < 0 && errno == ESRCH;
    refusal_ = left < 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS) ? errno : 0;
    while (done < end && left >= static_cast<ssize_t>(local[done].iov_len)) {
      left -= static_cast<ssize_t>(local[done++].iov_len);
    }
    if (done < end) break;
  }
  return done;
}

bool RemoteMemory::Read(AddressRange range, void* out) {
  const iovec local{out, range.size};
  const iovec remote = RemoteVector(range);
  return IsPlausible(range) && ReadPairs(&local, &remote, 1) == 1;
}

std::optional<std::string> RemoteMemory::Bytes(AddressRange range) {
  if (!IsPlausible(range)) return std::nullopt;
  std::string bytes(range.size, '\0');
  if (!Read(range, bytes.data())) return std::nullopt;
  return bytes;
}

void MemoryCopy::Clear() { pieces_.clear(); }

void MemoryCopy::Expect(AddressRange range) {
  if (IsPlausible(range) && range.size > 0) pieces_.push_back({range});
}

void MemoryCopy::JoinNeighbours() {
  std::sort(pieces_.begin(), pieces_.end(),
            [](const Piece& a, const Piece& b) { return a.range.start < b.range.start; });
  size_t kept = 0;
  for (const Piece& piece : pieces_) {
    AddressRange* last = kept > 0 ? &pieces_[kept - 1].range : nullptr;
    if (last && piece.range.start <= last->start + last->size + kWidestGap) {
      last->size = std::max(last->size, piece.range.start + piece.range.size - last->start);
    } else {
      pieces_[kept++] = piece;
    }
  }
  pieces_.resize(kept);
  size_t total = 0;
  for (Piece& piece : pieces_) {
    piece.place = total;
    piece.is_read = false;
    total += piece.range.size;
  }
  if (bytes_.size() < total) bytes_.resize(total);
}

void MemoryCopy::Fetch(std::initializer_list<MemoryCopy*> copies) {
  MemoryCopy& first = **copies.begin();
  first.local_.clear();
  first.remote_.clear();
  first.fetched_.clear();
  for (MemoryCopy* copy : copies) {
    copy->JoinNeighbours();
    for (Piece& piece : copy->pieces_) {
      first.local_.push_back({copy->bytes_.data() + piece.place, piece.range.size});
      first.remote_.push_back(RemoteVector(piece.range));
      first.fetched_.push_back(&piece);
    }
  }
  const size_t count = first.fetched_.size();
  // A piece that was unmapped ends the call, so the next one starts behind it.
  for (size_t next = 0; next < count; ++next) {
    size_t read = first.memory_.ReadPairs(&first.local_[next], &first.remote_[next], count - next);
    for (; read > 0; --read) first.fetched_[next++]->is_read = true;
  }
}

const char* MemoryCopy::At(AddressRange range) {
  if (!IsPlausible(range)) return nullptr;
  const auto after =
      std::upper_bound(pieces_.begin(), pieces_.end(), range.start,
                       [](Address start, const Piece& piece) { return start < piece.range.start; });
  if (after != pieces_.begin()) {
    const Piece& piece = *(after - 1);
    const size_t offset = range.start - piece.range.start;
    if (piece.is_read && offset + range.size <= piece.range.size) {
      return bytes_.data() + piece.place + offset;
    }
  }
  if (unexpected_.size() <= range.size) unexpected_.resize(range.size + 1);
  return memory_.Read(range, unexpected_.data()) ? unexpected_.data() : nullptr;
}

}  // namespace stepscope::python
