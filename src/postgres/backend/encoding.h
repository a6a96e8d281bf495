#pragma once

#include <cstring>

#include "postgres/server.h"

namespace laneway::postgres {

/// Puts "?" for each byte that is not valid in this database's encoding. Names come from config
/// files and from other databases. Raises no error.
inline void clean_for_database(char* text) {
  const char* end = text + std::strlen(text);
  while ((text += pg_encoding_verifymbstr(GetDatabaseEncoding(), text,
                                          static_cast<int>(end - text))) != end) {
    *text = '?';
  }
}

}  // namespace laneway::postgres
