#include "daemon/capture/fleet.h"

#include <fmt/format.h>

#include <csignal>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "control/api/directory.h"
#include "control/api/token.h"

namespace stepscope {

namespace {

constexpr const char* kEndsWithJob =
    "Either the job ended or died during the capture, which ends `stepscope daemon -- COMMAND` and "
    "`stepscope record` with it, or the daemon or its host was stopped. See the job's output.";
constexpr int kAtOnce = 128;
constexpr std::size_t kLongestReport = std::size_t{16} << 20;

}  // namespace

Fleet::Fleet(const FleetOptions& options, Say warn)
    : token_(LoadToken(options.token_file)),
      tls_(options.tls_authority.empty() ? nullptr : ClientTls(options.tls_authority)),
      warn_(std::move(warn)) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  std::set<Address> addresses;
  for (const std::string& host : ExpandHosts(options.hosts))
    addresses.insert(Address::Parse(host, {.port = kUsualPort}));
  for (Address daemon : options.hosts.empty() ? AnnouncedDaemons() : std::vector<Address>()) {
    if (IsAnyOf(daemon.host, {"0.0.0.0", "::"})) daemon.host = "localhost";
    addresses.insert(daemon);
  }
  // One that serves the whole machine runs as another user.
  if (addresses.empty()) addresses.insert({.port = kUsualPort});
  for (const Address& address : addresses) members_.push_back({address});
  if (!options.hosts.empty()) AddNeighbours();
}

// Of several daemons on a host, only the first gets the usual port.
void Fleet::AddNeighbours() {
  Ask("neighbours", {}, [](const Member& member) { return member.address.port == kUsualPort; });
  std::set<Address> added;
  for (const Member& member : members_) {
    for (const int port : member.report.neighbours) added.insert({member.address.host, port});
  }
  for (const Member& member : members_) added.erase(member.address);
  for (const Address& address : added) members_.push_back({address});
}

void Fleet::Send(const Member& member, const HttpRequest& request, Nanos patience,
                 const Output& output) const {
  const HttpOutcome outcome =
      AskHttp({member.address, tls_, token_, {.silence = patience}}, request, output);
  if (outcome.status != 0 && !outcome.is_accepted()) throw Error("refused: " + outcome.refusal);
  switch (outcome.fault) {
    case NetFault::kNone:
      return;
    case NetFault::kUnreachable:
      if (!member.report.processes.empty()) throw Error(std::string("has gone. ") + kEndsWithJob);
      throw Error(
          "does not answer. Check that the host is up, and that `stepscope daemon` listens there.");
    case NetFault::kNoTls:
      throw Error("does not speak TLS. Leave out --tls-ca, or start it with --tls-cert.");
    case NetFault::kUntrusted:
      throw Error("has a certificate that --tls-ca does not vouch for under that host name.");
    case NetFault::kBrokenOff:
      if (!member.report.processes.empty())
        throw Error(std::string("stopped answering. ") + kEndsWithJob);
      throw Error("stopped answering. Check that it still runs, and whether it needs --tls-ca.");
  }
}

void Fleet::Ask(const std::string& route, const std::function<std::string()>& body,
                const std::function<bool(const Member&)>& wanted) {
  std::vector<Member*> asked;
  for (Member& member : members_) {
    if (!member.is_lost && (!wanted || wanted(member))) asked.push_back(&member);
  }
  ParallelFor(kAtOnce, asked.size(), [&](std::size_t index) {
    Member& member = *asked[index];
    try {
      std::string reply;
      Send(member, {"POST", "/v1/" + route, body ? body() : "{}"}, 5 * kSecond,
           [&](std::string_view piece) {
             if (reply.append(piece).size() > kLongestReport)
               throw Error("answers at too great a length.");
           });
      member.report = ParseHostReport(reply);
    } catch (const Error& error) {
      member.is_lost = true;
      std::string message = fmt::format("The daemon at {} {}", member.address.Text(), error.what());
      for (const JobProcess& process : member.report.processes)
        message += fmt::format(" Lost: {}.", NameOf(process, member.report));
      warn_(message);
    }
  });
}

void Fleet::Download(const Member& member, const std::string& route, const Output& output) const {
  Send(member, {"GET", "/v1/" + route}, 30 * kSecond, output);
}

std::vector<JobProcess> Fleet::Processes() const {
  std::vector<JobProcess> processes;
  for (const Member& member : members_) {
    if (!member.is_lost)
      processes.insert(processes.end(), member.report.processes.begin(),
                       member.report.processes.end());
  }
  return processes;
}

std::string NameOf(const JobProcess& process, const HostReport& host) {
  const std::string place = fmt::format("process {} on {}", process.pid, host.host);
  return process.rank ? fmt::format("rank {} ({})", *process.rank, place) : place;
}

}  // namespace stepscope
