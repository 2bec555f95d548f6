#include "record/job/attach.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstdlib>
#include <new>
#include <optional>

#include <sys/resource.h>
#include "process/descriptor.h"

namespace stepscope {

namespace {

bool Send(const Descriptor& memory, std::string_view socket_name) {
  sockaddr_un address{AF_UNIX};
  const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 +
                           socket_name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  char byte = 0;
  iovec part{&byte, 1};
  const msghdr message{&address,      static_cast<socklen_t>(size), &part, 1, control.data(),
                       control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int number = memory.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);

  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval longest{1, 0};  // The kernel may queue as few as ten.
  setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &longest, sizeof longest);
  return sendmsg(sender.get(), &message, MSG_NOSIGNAL) == 1;
}

// There can be dozens for each rank, and torch.profiler leaves them out too.
bool IsDataLoaderWorker() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()) == "pt_data_worker";
}

}  // namespace

Ring* Attach() {
  const char* setting = std::getenv(kRecorderVariable);
  if (setting == nullptr || IsDataLoaderWorker()) return nullptr;
  const std::string_view socket_name(setting, std::strcspn(setting, " "));
  char* clock = nullptr;
  const std::size_t chunks = std::strtoul(setting + socket_name.size(), &clock, 10);
  const std::size_t bytes = SegmentBytes(chunks);

  // The limit counts for memory too, and passing it would kill the job.
  if (rlimit file_size{}; getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < bytes)
    return nullptr;
  const Descriptor memory(memfd_create("stepscope", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (chunks == 0 || ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return nullptr;
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (start == MAP_FAILED) return nullptr;
  madvise(start, bytes, MADV_DONTFORK);
  // Never freed: threads may record until the process's last instruction.
  auto* ring = new (std::nothrow)
      Ring(*static_cast<SegmentHeader*>(start), chunks, std::string_view(clock) == " counter");
  if (ring != nullptr && Send(memory, socket_name)) return ring;
  delete ring;
  munmap(start, bytes);
  return nullptr;
}

}  // namespace stepscope
