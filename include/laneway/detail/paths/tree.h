#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "laneway/detail/base/now.h"
#include "laneway/detail/base/roster.h"
#include "laneway/detail/limits/metering.h"
#include "laneway/detail/limits/sizing.h"
#include "laneway/detail/paths/retention.h"

namespace laneway::detail {

/// Owns every `Node` and `Path`. It makes them when a query first needs them, and frees those of
/// templates and of dropped limits when none does. Passive.
///
/// Taking new limits costs nothing at once: each node is `apply`d when it is next used, or visited.
class Tree {
 public:
  /// Makes sure that nothing runs on a path, and that no shard knows of it. False if it cannot.
  using Retire = absl::FunctionRef<bool(Path&)>;

  Tree() : total_(&make(LimitKind::total, "", nullptr, nullptr)) {}
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() {
    for (Path& path : paths_) delete &path;
    for (Node& node : nodes_) delete &node;
  }

  [[nodiscard]] Node& total() const noexcept { return *total_; }
  [[nodiscard]] const LimitSpecs& specs() const noexcept { return *specs_; }
  [[nodiscard]] std::uint64_t version() const noexcept { return version_; }
  [[nodiscard]] Metering& metering() noexcept { return metering_; }
  /// Parents come before their children.
  [[nodiscard]] Roster<Node, InTree>& nodes() noexcept { return nodes_; }
  [[nodiscard]] Roster<Path, InTree>& paths() noexcept { return paths_; }

  /// Whether it has at most one group, which is in `specs`.
  [[nodiscard]] bool has_only(const LimitSpecs& specs) const {
    return groups_.empty() ||
           (groups_.size() == 1 && specs.groups.contains(groups_.begin()->first));
  }

  void set_specs(std::shared_ptr<const LimitSpecs> specs) {
    ++version_;
    if (specs->has_templates) retention_.prepare();
    has_overcommit_ |= specs->has_overcommit;
    specs_ = std::move(specs);
  }

  /// Makes budgets that allow overcommit hard, or soft again. Returns whether that changes any.
  bool set_strained(bool strained) noexcept {
    if (std::exchange(is_strained_, strained) == strained || !has_overcommit_) return false;
    ++version_;
    return true;
  }

  /// Brings a node that is shut up to date. One that is dropped keeps its old limit.
  void apply(Node& node, Now& now) {
    const LimitSpec* group = find_spec(specs_->groups, *node.group);
    std::shared_ptr<const LimitSpec> spec = spec_of(node, group);
    node.origin = !spec                         ? Node::Origin::dropped
                  : node.blueprint != nullptr   ? Node::Origin::from_template
                  : group && group->is_template ? Node::Origin::group_template
                                                : Node::Origin::declared;
    if (spec) node.spec = std::move(spec);
    if (group != nullptr && group->weight != node.share.weight()) {
      node.share.set_weight(group->weight, now());
    }
    size_by_spec(node, is_strained_, specs_->processors);
    if (node.meters || node.spec->traits.has(Trait::metered)) {
      metering_.apply(node, specs_->processors, now());
    }
    node.version = version_;
  }

  /// Call after applying all of its nodes.
  void apply(Path& path) const noexcept {
    path.traits = {};
    path.granter = total_;
    for (auto node = path.nodes.rbegin(); node != path.nodes.rend(); ++node) {
      path.traits.set((*node)->spec->traits);
      if ((*node)->spec->traits.has(Trait::memory_grant)) path.granter = *node;
    }
    path.version = version_;
  }

  Node& lane(const LimitSpec& spec) { return declared(lanes_, LimitKind::lane, spec); }
  Node& group(const LimitSpec& spec) { return declared(groups_, LimitKind::group, spec); }

  /// Null unless it is declared, or is still here. `made_from` is empty or the name of a template.
  Node* find(LimitKind kind, std::string_view name, std::string_view made_from = {}) {
    if (kind == LimitKind::total) return total_;
    const auto in = [](const auto& nodes, const auto& key) {
      const auto found = nodes.find(key);
      return found != nodes.end() ? found->second : nullptr;
    };
    if (!made_from.empty()) return in(instances_, InstanceKey{in(groups_, made_from), name});
    ByName& known = kind == LimitKind::lane ? lanes_ : groups_;
    const auto spec = in(kind == LimitKind::lane ? specs_->lanes : specs_->groups, name);
    return spec ? &declared(known, kind, *spec) : in(known, name);
  }

  /// The group called `name` that is made from a template. Null if too many are in use.
  Node* instance(const LimitSpec& spec, std::string_view name, Retire retire, Now& now) {
    Node& blueprint = group(spec);
    if (const auto found = instances_.find({&blueprint, name}); found != instances_.end()) {
      return found->second;
    }
    Node* parent = blueprint.parent;
    if (spec.parent != nullptr && spec.parent->is_template) {
      parent = instance(*spec.parent, name.substr(0, name.rfind('.')), retire, now);
      if (parent == nullptr) return nullptr;
    }
    retention_.note_needed(NameHash()(name), instances_.size());
    ++parent->references;
    const bool has_room = make_room_for_instance(retire, now);
    --parent->references;
    tidy(*parent);
    if (!has_room) return nullptr;
    Node& made = make(LimitKind::group, std::string(name), parent, nullptr, &blueprint);
    instances_.emplace(InstanceKey{&blueprint, made.name}, &made);
    tidy(made);
    return &made;
  }

  /// `lane` may be null, and `group` the total.
  Path& path(Node* lane, Node& group) {
    for (Path* path : group.paths) {
      if (path->lane == lane) return *path;
    }
    Node& leaf = lane != nullptr ? lane_in(group, *lane) : group;
    Path& made = *group.paths.emplace_back(new Path(leaf));
    paths_.add(made);
    return made;
  }

  /// Call when a group may have become idle.
  void tidy(Node& group) noexcept {
    if (group.blueprint != nullptr && !unused_.is_linked(group)) unused_.push_back(group);
  }

  /// Frees a path that has been retired. Its nodes keep what it counted.
  void remove(Path& path) {
    gather(path);
    paths_.remove(path);
    std::erase(path.group.paths, &path);
    delete &path;
  }

  /// Frees `node` if it is dropped and unused, and likewise what only it was using.
  void remove_if_dropped(Node& node) {
    const auto is_its_own = [&node](const auto& path) { return &path->leaf == &node; };
    if (node.origin != Node::Origin::dropped || node.version != version_ || node.references > 0 ||
        std::any_of(node.group->paths.begin(), node.group->paths.end(), is_its_own)) {
      return;
    }
    // Each is held while the others are tried, since one may be the last user of another.
    const auto used = nodes_used_by(node);
    for (Node* other : used) ++other->references;
    remove(node);
    for (Node* other : used) {
      --other->references;
      remove_if_dropped(*other);
    }
  }

  /// Moves what a path has counted into its nodes, and into their templates.
  static void gather(Path& path) noexcept {
    for (Node* node : path.nodes) {
      node->tally += path.tally;
      if (node->blueprint != nullptr) node->blueprint->tally += path.tally;
    }
    path.tally = {};
  }

 private:
  using ByName = absl::flat_hash_map<std::string_view, Node*, NameHash, SameName>;
  using InstanceKey = std::pair<const Node*, std::string_view>;
  struct InstanceHash {
    std::size_t operator()(const InstanceKey& key) const noexcept {
      return hash_text(mix(reinterpret_cast<std::uintptr_t>(key.first)), key.second);
    }
  };

  static const LimitSpec* find_spec(const LimitSpecs::ByName& specs, const Node& node) noexcept {
    const auto found = specs.find((node.blueprint != nullptr ? *node.blueprint : node).name);
    return found != specs.end() ? found->second.get() : nullptr;
  }

  [[nodiscard]] std::shared_ptr<const LimitSpec> spec_of(const Node& node,
                                                         const LimitSpec* group) const {
    if (node.kind == LimitKind::total) return specs_->total;
    if (node.lane == nullptr) return group != nullptr ? specs_->groups.at(group->name) : nullptr;
    const auto lane = specs_->lanes.find(node.lane->name);
    if (lane == specs_->lanes.end()) return nullptr;
    if (node.kind == LimitKind::lane) return lane->second;
    if (group == nullptr) return nullptr;
    const auto found = group->lanes.find(node.lane->name);
    return found != group->lanes.end() ? found->second : unbounded_;
  }

  static absl::InlinedVector<Node*, 3> nodes_used_by(const Node& node) {
    absl::InlinedVector<Node*, 3> used;
    Node* group = node.kind == LimitKind::lane_in_group ? node.group : nullptr;
    for (Node* other : {node.parent, group, node.blueprint}) {
      if (other != nullptr) used.push_back(other);
    }
    return used;
  }

  Node& make(LimitKind kind, const std::string& name, Node* parent, Node* group,
             Node* blueprint = nullptr) {
    Node& node = *new Node(kind, name, parent, group);
    node.spec = unbounded_;
    node.serial = ++serials_;
    node.blueprint = blueprint;
    for (Node* other : nodes_used_by(node)) ++other->references;
    nodes_.add(node);
    return node;
  }

  void remove(Node& node) {
    if (node.kind == LimitKind::lane_in_group) {
      std::erase(node.group->lanes, &node);
    } else if (node.blueprint != nullptr) {
      instances_.erase({node.blueprint, node.name});
      if (unused_.is_linked(node)) unused_.unlink(node);
      tidy(*node.parent);
    } else {
      (node.kind == LimitKind::lane ? lanes_ : groups_).erase(node.name);
    }
    for (Node* other : nodes_used_by(node)) --other->references;
    metering_.forget(node);
    nodes_.remove(node);
    delete &node;
  }

  Node& declared(ByName& known, LimitKind kind, const LimitSpec& spec) {
    if (const auto found = known.find(spec.name); found != known.end()) return *found->second;
    Node& parent = spec.parent != nullptr ? group(*spec.parent) : *total_;
    Node& made = make(kind, spec.name, &parent, kind == LimitKind::lane ? total_ : nullptr);
    known.emplace(made.name, &made);
    return made;
  }

  Node& lane_in(Node& group, Node& lane) {
    if (&group == total_) return lane;
    for (Node* node : group.lanes) {
      if (node->lane == &lane) return *node;
    }
    Node& parent = lane_in(*group.parent, lane);
    Node* blueprint = group.blueprint != nullptr ? &lane_in(*group.blueprint, lane) : nullptr;
    return *group.lanes.emplace_back(
        &make(LimitKind::lane_in_group, group.name + '/' + lane.name, &parent, &group, blueprint));
  }

  // A group that turns out to be in use leaves the list, and comes back when it is next tidied.
  bool make_room_for_instance(Retire retire, Now& now) {
    const auto count = [this] { return std::ssize(instances_); };
    // Giving up after a few debtors keeps a refusal quick when every idle group is one.
    for (int debtors = 0; debtors < 8 && !unused_.empty() &&
                          count() >= std::min(specs_->most_instances, retention_.size());) {
      Node& oldest = unused_.pop_front();
      // Forgetting what it has used would hand its user a fresh burst or quota.
      const auto owes = [&](const Node* node) {
        return node->meters && node->meters->has_debt(now());
      };
      if (owes(&oldest) || std::any_of(oldest.lanes.begin(), oldest.lanes.end(), owes)) {
        unused_.push_back(oldest);
        ++debtors;
      } else if (oldest.references == std::ssize(oldest.lanes)) {
        evict(oldest, retire);
      }
    }
    return count() < specs_->most_instances;
  }

  void evict(Node& instance, Retire retire) {
    while (!instance.paths.empty()) {
      if (!retire(*instance.paths.back())) return;
      remove(*instance.paths.back());
    }
    while (!instance.lanes.empty()) remove(*instance.lanes.back());
    retention_.note_freed(NameHash()(instance.name));
    remove(instance);
  }

  const std::shared_ptr<const LimitSpec> unbounded_ = std::make_shared<LimitSpec>();
  std::shared_ptr<const LimitSpecs> specs_;
  std::uint64_t version_ = 0;
  bool is_strained_ = false;
  /// In this config or an earlier one, whose dropped limits may linger.
  bool has_overcommit_ = false;

  Roster<Node, InTree> nodes_;
  Roster<Path, InTree> paths_;
  std::uint64_t serials_ = 0;
  Node* total_;
  ByName lanes_;
  /// By full name. Templates and dropped groups are here too.
  ByName groups_;
  absl::flat_hash_map<InstanceKey, Node*, InstanceHash> instances_;
  /// Instances that may be idle, oldest first.
  List<Node, Unused> unused_;
  Retention retention_;
  Metering metering_;
};

}  // namespace laneway::detail
