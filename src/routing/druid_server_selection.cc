#include <algorithm>
#include <optional>
#include <random>
#include <tuple>

#include "laneway/config/druid/server_selection.h"

namespace laneway::druid {
namespace {

// Lower is better, field by field.
struct ServerRank {
  bool realtime = false;
  bool outside_preferred_tier = false;
  bool unlisted = false;
  std::int64_t place = 0;

  [[nodiscard]] auto key() const {
    return std::tuple(realtime, outside_preferred_tier, unlisted, place);
  }
};

struct RankedServer {
  ServerRank rank;
  std::size_t index = 0;
};

// Unset for a server that must not be picked.
std::optional<ServerRank> rank_of(const ServerSelection& selection, const DataServer& server) {
  using Order = ServerSelection::Order;
  ServerRank rank{.realtime = server.kind == DataServer::Kind::realtime,
                  .outside_preferred_tier =
                      !selection.preferred_tier.empty() && server.tier != selection.preferred_tier,
                  .place = -std::int64_t{server.priority}};
  if (selection.order == Order::lowest_priority) rank.place = server.priority;
  if (selection.order == Order::lowest_priority || selection.order == Order::highest_priority) {
    return rank;
  }

  // From the back, because a priority that is listed twice takes its last place.
  const std::vector<int>& listed = selection.priorities;
  const auto found = std::find(listed.rbegin(), listed.rend(), server.priority);
  rank.unlisted = found == listed.rend();
  if (rank.unlisted) return selection.order == Order::custom ? std::optional(rank) : std::nullopt;
  rank.place = selection.order == Order::pooled ? 0 : listed.rend() - found;
  return rank;
}

// Brings the servers to prefer to the front.
void balance(std::span<RankedServer> equals, ServerSelection::Balancer balancer,
             std::span<const DataServer> servers, std::uint64_t seed) {
  // Neighbouring seeds would start the engine alike, so spread them by the golden ratio first.
  std::minstd_rand chance(static_cast<std::uint32_t>(seed * 0x9e3779b97f4a7c15U >> 32U));
  std::shuffle(equals.begin(), equals.end(), chance);
  if (balancer == ServerSelection::Balancer::connection_count) {
    std::stable_sort(equals.begin(), equals.end(), [&](const auto& a, const auto& b) {
      return servers[a.index].connections < servers[b.index].connections;
    });
  }
}

}  // namespace

std::vector<std::size_t> pick_servers(const ServerSelection& selection,
                                      std::span<const DataServer> servers, std::size_t count,
                                      std::uint64_t seed) {
  const bool historicals_only =
      count == 1 && std::any_of(servers.begin(), servers.end(), [](const auto& server) {
        return server.kind == DataServer::Kind::historical;
      });
  std::vector<RankedServer> ranked;
  for (std::size_t i = 0; i < servers.size(); ++i) {
    const std::optional<ServerRank> rank = rank_of(selection, servers[i]);
    if (rank && !(historicals_only && rank->realtime)) ranked.push_back({*rank, i});
  }
  const auto by_rank = [](const RankedServer& a, const RankedServer& b) {
    return a.rank.key() < b.rank.key();
  };
  std::stable_sort(ranked.begin(), ranked.end(), by_rank);

  // Only where the cut falls among equals is there a choice to make.
  if (count > 0 && count < ranked.size() && !by_rank(ranked[count - 1], ranked[count])) {
    const auto equals = std::equal_range(ranked.begin(), ranked.end(), ranked[count], by_rank);
    balance({equals.first, equals.second}, selection.balancer, servers, seed);
  }

  std::vector<std::size_t> picked(std::min(count, ranked.size()));
  for (std::size_t i = 0; i < picked.size(); ++i) picked[i] = ranked[i].index;
  return picked;
}

}  // namespace laneway::druid
