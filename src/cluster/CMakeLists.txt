laneway_require(ZooKeeper::zookeeper_mt ZooKeeper)

laneway_add_library(laneway_zookeeper zookeeper
  addresses.cc
  agent.cc
  allotment.cc
  board.cc
  coordinator.cc
  descriptors.cc
  dialer.cc
  layout.cc
  pool.cc
  session.cc
  store.cc
  tenant.cc
  tenant_proposal.cc
  tenant_step.cc
  view.cc)
target_link_libraries(laneway_zookeeper
  PUBLIC laneway::laneway
  PRIVATE absl::hash absl::strings Threads::Threads ZooKeeper::zookeeper_mt)
