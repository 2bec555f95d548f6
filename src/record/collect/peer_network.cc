#include "record/collect/peer_network.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <array>
#include <cstring>

#include "base/text.h"

namespace stepscope {

namespace {

constexpr std::size_t kSignatureBytes = 32;

}  // namespace

PeerNetwork::PeerNetwork(Rendezvous rendezvous, const std::string& token)
    : rendezvous_(std::move(rendezvous)),
      key_(fmt::format("{} hosts of {}", token, rendezvous_.job)),
      name_(RandomHex(24)) {}

void PeerNetwork::Open() {
  next_try_ = SteadyClock() + 5 * kSecond;
  // Rank 0's own name may stand for a loopback address there, and for another elsewhere.
  const bool is_hub = rendezvous_.has_rank_zero;
  const bool is_local =
      IsAnyOf(rendezvous_.host, {"localhost", "::1"}) || rendezvous_.host.starts_with("127.");
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | AI_PASSIVE, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(is_hub && !is_local ? nullptr : rendezvous_.host.c_str(),
                  rendezvous_.port.c_str(), &hints, &found) != 0)
    return;
  // A socket of the first family reaches both.
  for (const int family : {AF_INET6, AF_INET}) {
    Descriptor opened(socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int no = 0;
    setsockopt(opened.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    bool is_usable = false;
    for (const addrinfo* entry = found; opened && entry != nullptr; entry = entry->ai_next) {
      if (is_hub) {
        is_usable |= entry->ai_family == family &&
                     bind(opened.get(), entry->ai_addr, entry->ai_addrlen) == 0;
      } else {
        hub_.push_back({.size = entry->ai_addrlen});
        std::memcpy(&hub_.back().address, entry->ai_addr, entry->ai_addrlen);
        is_usable = true;
      }
    }
    if (!is_usable) continue;
    socket_ = std::move(opened);
    break;
  }
  freeaddrinfo(found);
}

std::string PeerNetwork::Signature(std::string_view text) const {
  std::array<unsigned char, kSignatureBytes> signature{};
  if (HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), signature.data(),
           nullptr) == nullptr)
    throw std::runtime_error("OpenSSL cannot sign with SHA-256.");
  return {signature.begin(), signature.end()};
}

void PeerNetwork::Remember(const std::string& line) {
  constexpr std::size_t kMostLines = 8;
  if (remembered_.insert(line).second) latest_.push_back(line);
  if (latest_.size() > kMostLines) latest_.pop_front();
}

// The signature, then lines: the sender's name, the receiver's, and those that are shared.
void PeerNetwork::Send(const Endpoint& to, std::string_view receiver) const {
  std::string text = fmt::format("{}\n{}", name_, receiver);
  for (const std::string& line : latest_) text += '\n' + line;
  text.insert(0, Signature(text));
  sendto(socket_.get(), text.data(), text.size(), 0, reinterpret_cast<const sockaddr*>(&to.address),
         to.size);
}

std::vector<std::string> PeerNetwork::Exchange(const std::vector<std::string>& told, bool asks) {
  constexpr int kMostAtOnce = 4096;
  if (!socket_ && SteadyClock() >= next_try_) Open();
  for (const std::string& line : told) Remember(line);
  std::vector<std::string> heard;
  std::array<char, 1400> bytes;
  for (int count = 0; count < kMostAtOnce; ++count) {
    Endpoint from;
    const ssize_t size = recvfrom(socket_.get(), bytes.data(), bytes.size(), 0,
                                  reinterpret_cast<sockaddr*>(&from.address), &from.size);
    if (size < 0) break;
    if (static_cast<std::size_t>(size) < kSignatureBytes) continue;
    const std::string_view text(bytes.data() + kSignatureBytes, size - kSignatureBytes);
    if (CRYPTO_memcmp(bytes.data(), Signature(text).data(), kSignatureBytes) != 0) continue;
    const std::vector<std::string_view> lines = Split(text, '\n');
    if (lines.size() < 2 || lines[0] == name_) continue;
    if (lines[1] == name_) {
      has_contact_ = true;
      asks |= std::exchange(hub_name_, lines[0]) != lines[0];
      heard.insert(heard.end(), lines.begin() + 2, lines.end());
    }
    if (!rendezvous_.has_rank_zero) continue;
    for (std::size_t at = 2; lines[1] == name_ && at < lines.size(); ++at)
      Remember(std::string(lines[at]));
    Send(from, lines[0]);
  }
  for (std::size_t at = 0; asks && at < hub_.size(); ++at) Send(hub_[at], hub_name_);
  return heard;
}

}  // namespace stepscope
