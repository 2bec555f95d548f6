#include "run/replay/workloads.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "base/units.h"

namespace stepscope {
namespace {

std::vector<Workload> SumPieces(const ReplayGraph& graph) {
  constexpr Nanos kOddsAndEnds = 20;  // Times smaller than the largest piece.
  std::vector<Workload> steps(graph.steps.size());
  const auto pass_of = [&](const ReplayGraph::Piece& piece) -> Workload::OfPass& {
    return steps[piece.step].passes[static_cast<std::size_t>(piece.pass)];
  };
  for (const ReplayGraph::Piece& piece : graph.pieces) {
    if (piece.step == kNoStep) continue;
    for (const Load load : kAllLoads) steps[piece.step].total[load] += piece.load[load];
    pass_of(piece).least = std::max(pass_of(piece).least, piece.load[Load::kWork] / kOddsAndEnds);
  }
  for (const ReplayGraph::Piece& piece : graph.pieces) {
    if (piece.step == kNoStep || piece.load[Load::kWork] <= pass_of(piece).least) continue;
    pass_of(piece).work += piece.load[Load::kWork];
    ++pass_of(piece).pieces;
  }
  return steps;
}

}  // namespace

Nanos LowerMedian(std::vector<Nanos> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

Workloads::Workloads(const Run& run, Plan base) : stages(run), run_(run), base_(std::move(base)) {
  for (const RunFile& file : run.files) {
    by_file_.push_back(SumPieces(GraphOf(run.IndexOf(file))));
    meets_others_.push_back(std::ranges::any_of(
        file.matches->collectives,
        [](const CollectiveMatch& match) { return match.meeting != CollectiveMatch::kUnmatched; }));
    for (const Step& step : file.digest->steps) {
      const StepRef ref{&file, &step};
      if (meets_others_.back() && !step.is_cut)
        groups_[{ref.job_step(), stages.of_worker[file.worker]}].steps.push_back(ref);
    }
  }
  for (auto& [key, peers] : groups_) {
    peers.mean_work = MeanWork(peers.steps);
    for (const Load load : kAllLoads) {
      std::vector<Nanos> totals;
      totals.reserve(peers.steps.size());
      for (const StepRef ref : peers.steps) totals.push_back(Of(ref).total[load]);
      peers.usual[load] = LowerMedian(std::move(totals));
    }
  }
}

const ReplayGraph& Workloads::GraphOf(std::size_t file) const {
  const ReplayGraph* changed = base_.files[file].graph;
  return changed != nullptr ? *changed : run_.files[file].digest->Get<ReplayGraph>();
}

const Workloads::Peers* Workloads::GroupOf(StepRef step) const {
  if (!meets_others_[run_.IndexOf(*step.file)] || step.step->is_cut) return nullptr;
  return &groups_.at({step.job_step(), stages.of_worker[step.file->worker]});
}

std::span<const StepRef> Workloads::PeersOf(StepRef step) const {
  const Peers* peers = GroupOf(step);
  return peers == nullptr ? std::span<const StepRef>() : peers->steps;
}

ByLoad<Nanos> Workloads::ExcessOf(StepRef step) const {
  ByLoad<Nanos> excess;
  if (const Peers* peers = GroupOf(step)) {
    for (const Load load : kAllLoads)
      excess[load] = std::max<Nanos>(0, Of(step).total[load] - peers->usual[load]);
  }
  return excess;
}

std::array<double, kPasses> Workloads::MeanWork(std::span<const StepRef> steps) const {
  std::array<double, kPasses> means{};
  for (const StepRef ref : steps) {
    for (std::size_t pass = 0; pass < kPasses; ++pass)
      means[pass] += Share(Of(ref).passes[pass].work, std::ssize(steps));
  }
  return means;
}

Plan Workloads::ByPiece(const SetFactors& set) const {
  constexpr ByLoad<float> kUnchanged = {{1, 1, 1}};
  Plan plan = base_;
  for (const RunFile& file : run_.files) {
    const std::vector<ReplayGraph::Piece>& pieces = GraphOf(run_.IndexOf(file)).pieces;
    std::vector<ByLoad<float>> factors(pieces.size(), kUnchanged);
    bool changes = false;
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      if (pieces[index].step == kNoStep) continue;
      set({&file, &file.digest->steps[pieces[index].step]}, pieces[index], factors[index]);
      changes = changes || factors[index].values != kUnchanged.values;
    }
    if (changes) plan.files[run_.IndexOf(file)].factors = std::move(factors);
  }
  return plan;
}

Plan Workloads::RemoveExcess(const std::vector<bool>& is_chosen) const {
  std::pair<const Step*, ByLoad<float>> known;
  return ByPiece([&](StepRef step, const ReplayGraph::Piece&, ByLoad<float>& factors) {
    if (!is_chosen[step.file->worker]) return;
    if (std::exchange(known.first, step.step) != step.step) {
      const ByLoad<Nanos> excess = ExcessOf(step);
      for (const Load load : kAllLoads)
        known.second[load] = static_cast<float>(1 - Share(excess[load], Of(step).total[load]));
    }
    factors = known.second;
  });
}

void Workloads::Even(StepRef step, const ReplayGraph::Piece& piece,
                     const std::array<double, kPasses>& mean_work, ByLoad<float>& factors) const {
  const Workload::OfPass& own = Of(step).In(piece.pass);
  if (step.step->is_cut || piece.load[Load::kWork] <= own.least) return;
  factors[Load::kWork] = static_cast<float>(mean_work[static_cast<std::size_t>(piece.pass)] /
                                            static_cast<double>(own.pieces) /
                                            static_cast<double>(piece.load[Load::kWork]));
}

Plan Workloads::ShareAmongPeers() const {
  return ByPiece([&](StepRef step, const ReplayGraph::Piece& piece, ByLoad<float>& factors) {
    const Peers* peers = GroupOf(step);
    if (peers == nullptr) return;
    // A light rank would come to run as the heavy ones then do. Stretching it would also stretch
    // its fixed costs, and have the two wait for each other in turn.
    const bool is_light = static_cast<double>(Of(step).In(piece.pass).work) <
                          peers->mean_work[static_cast<std::size_t>(piece.pass)];
    if (!is_light || stages.is_in_pipeline[step.file->worker])
      Even(step, piece, peers->mean_work, factors);
  });
}

Plan Workloads::Balance(std::span<const StepRef> steps) const {
  const std::array<double, kPasses> mean_work = MeanWork(steps);
  return ByPiece([&](StepRef step, const ReplayGraph::Piece& piece, ByLoad<float>& factors) {
    Even(step, piece, mean_work, factors);
  });
}

Plan Workloads::ScaleStages(std::span<const std::array<double, kPasses>> factors) const {
  return ByPiece([&](StepRef step, const ReplayGraph::Piece& piece, ByLoad<float>& own) {
    if (!stages.is_in_pipeline[step.file->worker]) return;
    double factor =
        factors[stages.of_worker[step.file->worker]][static_cast<std::size_t>(piece.pass)];
    // On the host, a long piece also holds whatever else the thread did, which no layer changes.
    if (!GraphOf(run_.IndexOf(*step.file)).has_device_work) {
      const Workload::OfPass& pass = Of(step).In(piece.pass);
      if (piece.load[Load::kWork] <= pass.least) return;
      factor = 1 + (factor - 1) * Share(pass.work, pass.pieces * piece.load[Load::kWork]);
    }
    own[Load::kWork] = static_cast<float>(std::max(0.0, factor));
  });
}

}  // namespace stepscope
