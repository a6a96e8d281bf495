#pragma once

#include <string>
#include <string_view>

namespace laneway::detail {

/// A native file's regex in Java's syntax. The two differ only where version 1 of the format gave
/// something RE2's meaning: octal escapes, `\v`, `\C`, `\p{^name}` and the flag `U`. What is
/// malformed is left for the compiler to refuse.
std::string java_spelling_of(std::string_view native);

}  // namespace laneway::detail
