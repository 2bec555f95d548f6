// The datagrams that Kineto sends, and the settings that go back in the reply.

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "daemon/kineto/config.h"
#include "daemon/kineto/protocol.h"
#include "target.h"

namespace stepscope {
namespace {

constexpr std::size_t kHeaderBytes = 40;

bool IsFramed(std::string_view datagram) {
  std::uint64_t size = 0;
  if (datagram.size() < kHeaderBytes) return false;
  std::memcpy(&size, datagram.data(), sizeof size);
  return size == datagram.size() - kHeaderBytes;
}

void AskForTrace(std::string_view text, pid_t pid) {
  TraceOptions options{.duration = kSecond, .steps = std::ssize(text) % 2};
  const std::vector<std::string_view> words = Split(text, ';');
  options.settings.assign(words.begin() + 1, words.end());
  const std::string path(words[0]);
  std::string config;
  try {
    CheckOptions(options);
    config = OutputSetting(path) + ConfigFor(options, 0);
  } catch (const Error&) {
    return;
  }
  Check(IsFramed(PollReply(config)), "a reply gives its length");
  Check(PathAsWritten(path, pid).starts_with(path.substr(0, path.rfind('/') + 1)),
        "the trace stays in its folder", path);
  const std::vector<std::string_view> lines = Split(config, '\n');
  for (std::size_t line = 1; line + 1 < lines.size(); ++line)
    Check(!Setting::Parse(lines[line]).NamesAFile(), "only the daemon names a file", config);
}

void Run(std::string_view input) {
  const std::optional<KinetoMessage> message = ParseKinetoMessage(input);
  Check(!message || IsFramed(input), "a datagram of the wrong length is refused");
  AskForTrace(input, message ? message->inner_pid : 1);
}

std::vector<std::string> Seeds() {
  // A poll is framed like its reply.
  const std::array<std::int32_t, 6> poll = {2, 2, 0, 0, 4711, 1};
  const std::string datagram = PollReply({reinterpret_cast<const char*>(poll.data()), sizeof poll});
  return {datagram, std::string(datagram).replace(8, 4, "ctxt"), ContextReply(),
          "/traces/a.json;ACTIVITY_TYPES=kernel,cpu_op; PROFILE_WITH_STACK = true",
          "a.pt.trace.json;ACTIVITIES_LOG_FILE=b.json"};
}

}  // namespace

FuzzTarget KinetoTarget() { return {"kineto", Run, Seeds}; }

}  // namespace stepscope
