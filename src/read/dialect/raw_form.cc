#include "read/dialect/raw_form.h"

#include <cstring>
#include <functional>

namespace stepscope {
namespace {

constexpr char kEndOfArgs = '\x7F';

char TakeByte(std::string_view& packed) {
  const char byte = packed.front();
  packed.remove_prefix(1);
  return byte;
}

std::string_view TakeText(std::string_view& packed) {
  std::uint32_t size = 0;
  std::memcpy(&size, packed.data(), sizeof size);
  const std::string_view text = packed.substr(sizeof size, size);
  packed.remove_prefix(sizeof size + size);
  return text;
}

}  // namespace

void RawFormWriter::AddText(std::string_view text) {
  const auto size = static_cast<std::uint32_t>(text.size());
  packed_.append(reinterpret_cast<const char*>(&size), sizeof size);
  packed_ += text;
}

void RawFormWriter::AddArg(std::string_view key, ArgType type, std::string_view value) {
  packed_ += static_cast<char>(type);
  AddText(key);
  AddText(value);
}

std::string_view RawFormWriter::Finish(char phase, std::string_view name, std::string_view category,
                                       std::string_view process, std::string_view thread) {
  packed_ += kEndOfArgs;
  packed_ += phase;
  for (const std::string_view text : {name, category, process, thread}) AddText(text);
  return packed_;
}

RawForm RawForm::Unpack(std::string_view packed) {
  RawForm form;
  form.bytes = packed.size();
  for (char type = 0; (type = TakeByte(packed)) != kEndOfArgs;) {
    const std::string_view key = TakeText(packed);
    form.args.push_back({key, static_cast<ArgType>(type), TakeText(packed)});
  }
  form.phase = TakeByte(packed);
  for (std::string_view* text : {&form.name, &form.category, &form.process, &form.thread})
    *text = TakeText(packed);
  return form;
}

RawFormId RawForms::Intern(std::string_view packed) {
  // A pool places its strings by the hash's low bits.
  const auto index = static_cast<RawFormId>(std::hash<std::string_view>()(packed) >> 27) % kShards;
  const std::lock_guard lock(shards_[index].mutex);
  return shards_[index].pool.Intern(packed) * kShards + index;
}

RawForm RawForms::Get(RawFormId id) {
  Shard& shard = shards_[id % kShards];
  std::unique_lock lock(shard.mutex);
  const std::string_view packed = shard.pool[id / kShards];
  lock.unlock();
  return RawForm::Unpack(packed);
}

std::string_view RawForm::ArgValue(std::string_view key) const {
  for (const RawArg& argument : args) {
    if (argument.key == key && argument.value != "null") return argument.value;
  }
  return {};
}

}  // namespace stepscope
