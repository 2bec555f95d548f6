#include "table/arrow.h"

#include <bit>
#include <cerrno>
#include <string>

#include "base/utf8.h"

namespace stepscope {
namespace {

// What a schema or an array owns. A consumer may move a child out and release it by itself.
template <typename Node>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  // Hands itself over to `node`.
  static Node Into(std::unique_ptr<Owned> owned, Node node) {
    for (Node& child : owned->children) owned->pointers.push_back(&child);
    node.n_children = std::ssize(owned->children);
    node.children = owned->pointers.data();
    node.private_data = owned.release();
    node.release = [](Node* self) {
      delete static_cast<Owned*>(self->private_data);
      self->release = nullptr;
    };
    return node;
  }

  std::vector<Node> children;
  std::vector<Node*> pointers;
  std::string text;
  std::vector<std::uint8_t> validity;
  std::vector<std::uint8_t> flags;
  std::vector<std::int64_t> words;
  std::array<const void*, 3> buffers{};
};

ArrowSchema SchemaOf(const Table& table) {
  constexpr std::int64_t kNullable = 2;
  auto whole = std::make_unique<Owned<ArrowSchema>>();
  for (const Column& column : table.columns()) {
    auto field = std::make_unique<Owned<ArrowSchema>>();
    const char* name = field->text.assign(column.name).c_str();
    const char* format = IsText(column.unit)          ? "U"
                         : IsReal(column.unit)        ? "g"
                         : column.unit == Unit::kFlag ? "b"
                                                      : "l";
    whole->children.push_back(Owned<ArrowSchema>::Into(
        std::move(field), {.format = format, .name = name, .flags = kNullable}));
  }
  return Owned<ArrowSchema>::Into(std::move(whole), {.format = "+s", .name = ""});
}

ArrowArray ColumnOf(const Table& table, std::size_t column, std::size_t first, std::size_t count) {
  const Unit unit = table.columns()[column].unit;
  auto owned = std::make_unique<Owned<ArrowArray>>();
  ArrowArray array{.length = static_cast<std::int64_t>(count),
                   .n_buffers = IsText(unit) ? 3 : 2,
                   .buffers = owned->buffers.data()};
  owned->flags = owned->validity = std::vector<std::uint8_t>((count + 7) / 8);
  if (IsText(unit)) owned->words.push_back(0);
  std::string text;
  for (std::size_t row = 0; row < count; ++row) {
    const Cell cell = table.At(first + row, column);
    const auto bit = static_cast<std::uint8_t>(1 << row % 8);
    array.null_count += cell.is_null() ? 1 : 0;
    if (!cell.is_null()) owned->validity[row / 8] |= bit;
    if (IsText(unit)) {
      MendUtf8(text = cell.is_null() ? "" : cell.text());
      owned->words.push_back(std::ssize(owned->text += text));
    } else {
      owned->words.push_back(cell.is_null() ? 0
                             : IsReal(unit) ? std::bit_cast<std::int64_t>(cell.real())
                                            : cell.integer());
      if (owned->words.back() != 0) owned->flags[row / 8] |= bit;
    }
  }
  owned->buffers = {
      owned->validity.data(),
      unit == Unit::kFlag ? static_cast<void*>(owned->flags.data()) : owned->words.data(),
      owned->text.data()};
  return Owned<ArrowArray>::Into(std::move(owned), array);
}

struct Stream {
  std::shared_ptr<const Table> table;
  std::size_t next_row = 0;
};

Stream& StateOf(ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }

int GetSchema(ArrowArrayStream* stream, ArrowSchema* out) try {
  *out = SchemaOf(*StateOf(stream).table);
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

int GetNext(ArrowArrayStream* stream, ArrowArray* out) try {
  constexpr std::size_t kBatchRows = 1 << 16;
  Stream& state = StateOf(stream);
  const std::size_t count = std::min(kBatchRows, state.table->size() - state.next_row);
  *out = {};
  if (count == 0) return 0;
  auto batch = std::make_unique<Owned<ArrowArray>>();
  for (std::size_t column = 0; column < state.table->columns().size(); ++column)
    batch->children.push_back(ColumnOf(*state.table, column, state.next_row, count));
  const ArrowArray array{
      .length = static_cast<std::int64_t>(count), .n_buffers = 1, .buffers = batch->buffers.data()};
  *out = Owned<ArrowArray>::Into(std::move(batch), array);
  state.next_row += count;
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

}  // namespace

ArrowArrayStream ToArrow(std::shared_ptr<const Table> table) {
  return {GetSchema, GetNext, [](ArrowArrayStream* /*stream*/) { return "Out of memory."; },
          [](ArrowArrayStream* stream) {
            delete &StateOf(stream);
            stream->release = nullptr;
          },
          new Stream{std::move(table)}};
}

}  // namespace stepscope
