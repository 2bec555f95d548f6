#include "daemon/kineto/socket.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>

#include <fcntl.h>
#include "base/error.h"
#include "base/text.h"

namespace stepscope {

namespace {

constexpr std::size_t kPathAt = offsetof(sockaddr_un, sun_path);

std::string PathIn(const std::string& folder) { return folder + "/dynolog"; }

// A killed daemon leaves its file behind.
void RemoveIfDead(const sockaddr_un& address, socklen_t size) {
  struct stat status {};
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (lstat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
      connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0 &&
      errno == ECONNREFUSED)
    unlink(address.sun_path);
}

Descriptor Bind(const std::string& folder) {
  // The closing zero is part of the abstract name.
  const std::string name = (folder.empty() ? std::string("\0dynolog", 8) : PathIn(folder)) + '\0';
  sockaddr_un address{AF_UNIX};
  if (name.size() > sizeof address.sun_path)
    throw Error(fmt::format("{} is too long for a socket. Choose a shorter KINETO_IPC_SOCKET_DIR.",
                            folder));
  name.copy(address.sun_path, name.size());
  const auto size = static_cast<socklen_t>(kPathAt + name.size());
  if (!folder.empty()) RemoveIfDead(address, size);
  Descriptor server(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(server.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  if (bind(server.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0)
    throw Error(
        fmt::format("PyTorch's socket{} cannot be taken: {}. If another daemon or dynolog has it, "
                    "stop that, or "
                    "serve one job with `stepscope daemon -- COMMAND`.",
                    folder.empty() ? "" : " in " + folder, LastError()));
  // Who may connect is for the folder's permissions to say.
  if (!folder.empty()) fchmodat(AT_FDCWD, address.sun_path, 0666, AT_SYMLINK_NOFOLLOW);
  return server;
}

// A reply from the other kind of socket would make Kineto end its process.
bool MayReplyTo(std::string_view name, const std::string& folder) {
  if (folder.empty()) return name.starts_with('\0');
  return name.starts_with(folder + '/') && !Contains(name.substr(folder.size() + 1), "/");
}

}  // namespace

KinetoSocket::KinetoSocket(std::string folder, OnPoll on_poll)
    : folder_(std::move(folder)),
      on_poll_(std::move(on_poll)),
      socket_(Bind(folder_)),
      thread_([this] {
        while (!is_stopping_) AnswerOne();
      }) {}

KinetoSocket::~KinetoSocket() {
  is_stopping_ = true;
  shutdown(socket_.get(), SHUT_RDWR);
  thread_.join();
  if (!folder_.empty()) unlink(PathIn(folder_).c_str());
}

void KinetoSocket::AnswerOne() {
  std::array<char, 1024> bytes;
  // Has room for the credentials alone, so the kernel drops any descriptors that are sent along.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  sockaddr_un source{};
  iovec part{bytes.data(), bytes.size()};
  msghdr header{&source, sizeof source, &part, 1, control.data(), control.size()};
  const ssize_t size = recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC);
  const cmsghdr* first = CMSG_FIRSTHDR(&header);
  if (size <= 0 || first == nullptr || first->cmsg_type != SCM_CREDENTIALS ||
      header.msg_namelen <= kPathAt || header.msg_namelen > sizeof source)
    return;
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(first), sizeof sender);
  const auto message = ParseKinetoMessage({bytes.data(), static_cast<std::size_t>(size)});
  if (!message || !MayReplyTo({source.sun_path, header.msg_namelen - kPathAt}, folder_)) return;
  const std::string reply =
      message->is_poll ? PollReply(on_poll_({sender.pid, sender.uid}, *message)) : ContextReply();
  sendto(socket_.get(), reply.data(), reply.size(), MSG_DONTWAIT | MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&source), header.msg_namelen);
}

}  // namespace stepscope
