#include "read/nsight/nccl_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "read/dialect/process_groups.h"
#include "trace/args.h"

namespace stepscope {
namespace {

constexpr std::string_view kNcclGroupStart = "(";
constexpr std::string_view kNcclGroupEnd = ")";
constexpr std::int64_t kMostNcclRanks = 1 << 20;
constexpr std::int64_t kMostNcclBytes = std::int64_t{1} << 42;

// As PyTorch's profiler names it. Empty for NCCL's other functions.
std::string_view NcclOpOf(std::string_view range) {
  constexpr std::pair<std::string_view, std::string_view> kOps[] = {
      {"ncclGroupStart", kNcclGroupStart},
      {"ncclGroupEnd", kNcclGroupEnd},
      {"ncclAllReduce", "allreduce"},
      {"ncclAllGather", "all_gather"},
      {"ncclReduceScatter", "reduce_scatter"},
      {"ncclAlltoAll", "all_to_all"},
      {"ncclBroadcast", "broadcast"},
      {"ncclBcast", "broadcast"},
      {"ncclReduce", "reduce"},
      {"ncclGather", "gather"},
      {"ncclScatter", "scatter"},
      {"ncclSend", "send"},
      {"ncclRecv", "recv"}};
  for (const auto& [name, op] : kOps) {
    if (name == range) return op;
  }
  return {};
}

std::int64_t LittleEndianIn(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t at = bytes.size(); at-- > 0;)
    value = value << 8 | static_cast<unsigned char>(bytes[at]);
  return static_cast<std::int64_t>(value);
}

}  // namespace

NcclPayloads::NcclPayloads(SqliteDatabase& database) {
  const std::map<std::string_view, Field> wanted = {
      {"NCCL communicator ID", {&NcclPayload::communicator, 0, 8}},
      {"Message size [bytes]", {&NcclPayload::bytes, 0, 8}},
      {"Peer rank", {&NcclPayload::peer, 0, 4}},
      {"No. of ranks", {&NcclPayload::size, 0, 4}},
      {"Rank", {&NcclPayload::rank, 0, 4}}};
  for (SqliteRows rows = database.Select("NVTX_PAYLOAD_SCHEMA_ENTRIES",
                                         {"domainId", "schemaId", "name", "offset", "idx"});
       rows.Next();) {
    const auto known = wanted.find(rows.Text(2));
    // Only the first field's offset may be 0: otherwise that means that none was given.
    if (known == wanted.end() || (rows.Integer(3) == 0 && rows.Integer(4) != 0)) continue;
    Field field = known->second;
    field.offset = static_cast<std::size_t>(rows.Integer(3));
    schemas_[{rows.Integer(0), rows.Integer(1)}].emplace(known->first, field);
  }
}

// The header is four 8-byte words: domain, schema, the payload's size and the size with the header.
NcclPayload NcclPayloads::Decode(std::string_view blob) const {
  constexpr std::size_t kHeaderBytes = 32;
  if (blob.size() < kHeaderBytes) return {};
  const auto schema =
      schemas_.find({LittleEndianIn(blob.substr(0, 4)), LittleEndianIn(blob.substr(8, 4))});
  const auto size = static_cast<std::size_t>(LittleEndianIn(blob.substr(16, 8)));
  if (schema == schemas_.end() || size > blob.size() - kHeaderBytes) return {};
  NcclPayload payload;
  for (const auto& [name, field] : schema->second) {
    if (field.offset > size || field.width > size - field.offset) return {};
    payload.*field.member = LittleEndianIn(blob.substr(kHeaderBytes + field.offset, field.width));
  }
  const bool is_absurd = payload.bytes.value_or(0) < 0 || payload.bytes > kMostNcclBytes ||
                         payload.size > kMostNcclRanks || payload.peer > kMostNcclRanks;
  return is_absurd ? NcclPayload{} : payload;
}

bool NcclCalls::IsRequest(std::string_view range) { return !NcclOpOf(range).empty(); }

void NcclCalls::AddRange(std::string_view range, std::int64_t thread, Interval span,
                         const NcclPayload& payload) {
  if (payload.communicator && payload.size && payload.rank && *payload.rank < *payload.size)
    communicators_[*payload.communicator] = {*payload.size, *payload.rank};
  if (const std::string_view op = NcclOpOf(range); !op.empty())
    calls_.push_back({thread, span, op, payload});
}

// A request is launched within its own range, or within the end of the outermost group around it.
void NcclCalls::Group() {
  std::ranges::sort(calls_, {}, [](const Call& c) { return std::pair(c.thread, c.span.start); });
  std::map<Request, std::int64_t> numbers;
  std::vector<Call> pending;
  std::int64_t depth = 0;
  const Call* before = nullptr;
  for (const Call& call : calls_) {
    if (before != nullptr && before->thread != call.thread) {
      pending.clear();
      depth = 0;
    } else if (before != nullptr && call.span.start < before->span.end) {
      continue;  // One function of NCCL's calls another.
    }
    before = &call;
    if (call.op == kNcclGroupStart) {
      ++depth;
    } else if (call.op == kNcclGroupEnd) {
      depth = std::max<std::int64_t>(0, depth - 1);
    } else {
      pending.push_back(call);
    }
    if (depth > 0 || pending.empty()) continue;
    const auto [known, is_new] = numbers.try_emplace(Merge(pending), std::ssize(requests_));
    if (is_new) requests_.push_back(known->first);
    windows_[{call.thread, call.span.start}] = {call.span.end, known->second};
    pending.clear();
  }
  calls_ = std::vector<Call>();
}

NcclCalls::Request NcclCalls::Merge(std::span<const Call> calls) const {
  Request request{calls[0].op, calls[0].payload.communicator, 0, std::nullopt, std::nullopt};
  std::map<std::string_view, std::set<std::int64_t>> peers;  // By op.
  for (const Call& call : calls) {
    if (call.payload.communicator != request.communicator) return {};
    peers[call.op].insert(call.payload.peer.value_or(-1));
  }
  if (const auto known = communicators_.find(request.communicator.value_or(0));
      known != communicators_.end())
    request.size = known->second.size;
  std::string_view counted = request.op;
  if (peers.size() > 1) {
    // PyTorch's all-to-all is a send to and a receive from every rank, itself included.
    const std::set<std::int64_t>& to = peers["send"];
    const bool is_all_to_all = to.size() > 1 && to == peers["recv"] && peers.size() == 2 &&
                               *to.begin() == 0 && *to.rbegin() + 1 == std::ssize(to) &&
                               request.size.value_or(std::ssize(to)) == std::ssize(to);
    if (!is_all_to_all) return {{}, request.communicator, std::nullopt, request.size, std::nullopt};
    request = {"all_to_all", request.communicator, 0, std::ssize(to), std::nullopt};
    counted = "send";
  } else if (IsAnyOf(request.op, {"send", "recv"}) && calls.size() > 1) {
    return {{}, request.communicator, std::nullopt, request.size, std::nullopt};
  } else if (request.size && request.size == World().value_or(Membership{}).size) {
    request.peer = calls[0].payload.peer;
  }
  for (const Call& call : calls) {
    if (call.op != counted || !request.bytes) continue;
    request.bytes = call.payload.bytes && *request.bytes < kMostNcclBytes / 2
                        ? std::optional(*request.bytes + *call.payload.bytes)
                        : std::nullopt;
  }
  // These state one rank's share.
  if (request.bytes &&
      IsAnyOf(counted, {"all_gather", "reduce_scatter", "all_to_all", "gather", "scatter"}))
    request.bytes = request.size ? std::optional(*request.bytes * *request.size) : std::nullopt;
  return request;
}

void NcclCalls::AddLaunch(std::int64_t thread, Nanos start, std::int64_t correlation) {
  auto window = windows_.upper_bound({thread, start});
  if (window == windows_.begin()) return;
  --window;
  if (window->first.first == thread && start < window->second.end)
    request_of_launch_[correlation] = window->second.request;
}

std::int64_t NcclCalls::RequestOf(std::int64_t correlation) const {
  const auto known = request_of_launch_.find(correlation);
  return known == request_of_launch_.end() ? 0 : known->second;
}

void NcclCalls::Describe(std::int64_t request, EventWriter& out) const {
  const Request& of = requests_[static_cast<std::size_t>(request)];
  if (!of.op.empty()) out.Shared(arg::kCollective, of.op);
  if (of.communicator)
    out.Shared(arg::kGroup, fmt::format("{:#x}", static_cast<std::uint64_t>(*of.communicator)));
  if (of.size) out.Shared(arg::kGroupSize, *of.size);
  if (of.bytes) out.Shared(kCollectiveBytes, *of.bytes);
  if (of.peer) out.Shared(of.op == "send" ? "Dst Rank" : "Src Rank", *of.peer);
}

std::optional<NcclCalls::Membership> NcclCalls::World() const {
  std::optional<Membership> largest;
  for (const auto& [id, membership] : communicators_) {
    if (!largest || membership.size > largest->size) largest = membership;
  }
  return largest;
}

}  // namespace stepscope
