#include "testbed/session.h"

#include <poll.h>

#include <chrono>
#include <stdexcept>

namespace laneway::testbed {
namespace {

std::string rows_of(const PGresult* result) {
  std::string rows;
  for (int row = 0; row < PQntuples(result); ++row) {
    if (row > 0) rows += '\n';
    for (int column = 0; column < PQnfields(result); ++column) {
      if (column > 0) rows += '|';
      rows += PQgetvalue(result, row, column);
    }
  }
  return rows;
}

void await_result(PGconn* connection) {
  constexpr std::chrono::milliseconds patience = std::chrono::seconds(90);
  while (PQisBusy(connection) != 0) {
    pollfd socket{PQsocket(connection), POLLIN, 0};
    if (poll(&socket, 1, patience.count()) == 0) throw std::runtime_error("The server has hung");
    if (PQconsumeInput(connection) == 0) return;
  }
}

}  // namespace

Session::Session(const std::string& address)
    : connection_(PQconnectdb(address.c_str()), PQfinish), pid_(PQbackendPID(connection())) {
  if (PQstatus(connection()) != CONNECTION_OK)
    throw std::runtime_error(PQerrorMessage(connection()));
  PQsetNoticeProcessor(
      connection(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
}

std::string Session::run(const std::string& sql) {
  send(sql);
  return finish();
}

Reply Session::attempt(const std::string& sql) {
  send(sql);
  return reply();
}

void Session::send(const std::string& sql) {
  if (PQsendQuery(connection(), sql.c_str()) == 0) {
    throw std::runtime_error(PQerrorMessage(connection()));
  }
}

Reply Session::reply() {
  Reply reply;
  for (;;) {
    await_result(connection());
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQgetResult(connection()), PQclear);
    if (!result) return reply;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_TUPLES_OK) reply.rows = rows_of(result.get());
    if (status == PGRES_FATAL_ERROR && reply.error.empty()) {
      const char* sqlstate = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
      reply.sqlstate = sqlstate != nullptr ? sqlstate : "";
      reply.error = PQresultErrorMessage(result.get());
    }
  }
}

std::string Session::finish() {
  Reply result = reply();
  if (!result.error.empty()) throw std::runtime_error(result.error);
  return std::move(result.rows);
}

}  // namespace laneway::testbed
