#include <cstddef>
#include <set>
#include <vector>

#include "laneway/detail/shards/seat.h"
#include "support/catch.h"

namespace laneway::detail {
namespace {

/// As a query does that is given the seat, and ends.
void offer(Seat& seat) {
  seats_around(seat).note_offer();
  seat.portable_offer.store(Seat::bits_of(1));
  seat.turns.store(1);
  REQUIRE(seat.put_back_portably());
}

void recall(Seat& seat) {
  seat.turns.store(Seat::recalled);
  seats_around(seat).note_recall();
}

Seat* take(Seats& seats) {
  Seat* seat = seats.find_vacant();
  return seat != nullptr && seat->take_portably(0) ? seat : nullptr;
}

TEST_CASE("Each seat on offer is found once, and then none") {
  Seats seats;
  CHECK(take(seats) == nullptr);
  for (Seat& seat : seats.all) offer(seat);
  std::set<Seat*> taken;
  while (Seat* seat = take(seats)) REQUIRE(taken.insert(seat).second);
  CHECK(taken.size() == seats.all.size());
}

TEST_CASE("A long query whose seat was recalled hides none behind it") {
  Seats seats;
  offer(seats.all[1]);
  offer(seats.all[0]);
  recall(seats.all[0]);
  CHECK(take(seats) == &seats.all[1]);
}

TEST_CASE("Once all are recalled there is nothing to search, until one is put back") {
  Seats seats;
  offer(seats.all[0]);
  recall(seats.all[0]);
  CHECK(seats.suggested.load() == nullptr);
  offer(seats.all[1]);
  CHECK(take(seats) == &seats.all[1]);
}

TEST_CASE("The seat that was put back last is tried first, among its own kind") {
  std::vector<SeatRow> rows(2);
  Seats& seats = rows[1][1];
  for (Seat& seat : seats.all) offer(seat);
  while (take(seats) != nullptr) {
  }
  for (std::size_t place = 0; place < seats.all.size(); ++place) {
    REQUIRE(seats.all[place].put_back_portably());
    CHECK(seats.find_vacant() == &seats.all[place]);
  }
  CHECK(rows[1][0].find_vacant() == nullptr);
}

}  // namespace
}  // namespace laneway::detail
