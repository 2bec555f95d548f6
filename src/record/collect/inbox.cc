#include "record/collect/inbox.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>

#include "base/error.h"
#include "process/system.h"

namespace stepscope {

Inbox::Inbox(std::size_t chunks)
    : bytes_(SegmentBytes(chunks)),
      name_("stepscope-" + RandomHex(24)),
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{AF_UNIX};
  const std::size_t size =
      offsetof(sockaddr_un, sun_path) + 1 + name_.copy(address.sun_path + 1, name_.size());
  const int yes = 1;
  setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(size)) != 0)
    throw Error(fmt::format("The recorder's socket cannot be opened: {}.", LastError()));
}

// Memory that could shrink under us would crash the reader.
std::shared_ptr<const SegmentHeader> Inbox::Map(const Descriptor& memory) const {
  struct stat status {};
  const int seals = fcntl(memory.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(memory.get(), &status) != 0 ||
      static_cast<std::size_t>(status.st_size) != bytes_)
    return nullptr;
  void* start = mmap(nullptr, bytes_, PROT_READ, MAP_SHARED, memory.get(), 0);
  if (start == MAP_FAILED) return nullptr;
  std::shared_ptr<const SegmentHeader> segment(
      static_cast<const SegmentHeader*>(start),
      [start, bytes = bytes_](auto) { munmap(start, bytes); });
  return segment->magic == kSegmentMagic ? segment : nullptr;
}

std::optional<Arrival> Inbox::Receive() const {
  while (true) {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(sizeof(int))>
        control{};
    msghdr message{.msg_control = control.data(),
                   .msg_controllen = CMSG_SPACE(sizeof(ucred)) + CMSG_LEN(sizeof(int))};
    if (recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC) < 0) return std::nullopt;
    ucred sender{.uid = ~uid_t{0}};
    int number = -1;
    for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
         part = CMSG_NXTHDR(&message, part)) {
      if (part->cmsg_type == SCM_CREDENTIALS) std::memcpy(&sender, CMSG_DATA(part), sizeof sender);
      if (part->cmsg_type == SCM_RIGHTS) std::memcpy(&number, CMSG_DATA(part), sizeof number);
    }
    const Descriptor memory(number);
    if (sender.uid != getuid() && getuid() != 0) continue;
    if (auto segment = Map(memory)) return Arrival{sender.pid, std::move(segment)};
  }
}

}  // namespace stepscope
