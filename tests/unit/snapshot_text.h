#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace stepscope {

// Pickles a memory snapshot of one segment, which is empty at the dump. Sizes are MiB.
class SnapshotText {
 public:
  SnapshotText& Entry(std::string_view action, std::int64_t at, std::int64_t size) {
    const std::string frame = Dict(
        {Text("filename"), Text("model.py"), Text("line"), Int(7), Text("name"), Text("forward")});
    history_ += Dict({Text("action"), Text(action), Text(action == "oom" ? "device_free" : "addr"),
                      Int(at << 20), Text("size"), Int(size << 20), Text("time_us"), Int(++time_),
                      Text("frames"), List(frame)});
    return *this;
  }

  [[nodiscard]] std::string Pickled(std::int64_t reserved) const {
    const std::string segment = Dict({Text("address"), Int(0), Text("total_size"),
                                      Int(reserved << 20), Text("blocks"), List("")});
    return "\x80\x04" +
           Dict({Text("segments"), List(segment), Text("device_traces"), List(List(history_))}) +
           '.';
  }

 private:
  static std::string Text(std::string_view text) {
    return std::string{'\x8C', static_cast<char>(text.size())}.append(text).append("\x94");
  }
  static std::string Int(std::int64_t value) {
    return std::string("\x8A\x08").append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  static std::string List(const std::string& items) { return "](" + items + 'e'; }
  static std::string Dict(std::initializer_list<std::string> items) {
    std::string text = "}(";
    for (const std::string& item : items) text += item;
    return text + 'u';
  }

  std::string history_;
  std::int64_t time_ = 1'780'000'000'000'000;
};

// Two of its four blocks are freed, and a request for one and a half fails.
inline std::string FragmentedSnapshot() {
  SnapshotText text;
  text.Entry("segment_alloc", 0, 400);
  for (const int at : {0, 100, 200, 300}) text.Entry("alloc", at, 100);
  text.Entry("free_completed", 0, 100).Entry("free_completed", 200, 100).Entry("oom", 3, 150);
  return text.Entry("free_completed", 100, 100).Entry("free_completed", 300, 100).Pickled(400);
}

}  // namespace stepscope
