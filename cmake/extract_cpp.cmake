# Joins the cpp blocks of the Markdown file PAGE into the file SOURCE. Errors in it point at the
# lines of the page. The text is never treated as a list, which would split it at each semicolon.
cmake_minimum_required(VERSION 3.22)

file(READ ${PAGE} rest)
string(PREPEND rest "\n")
set(line 0)
set(code "")

# Moves the start of `rest`, up to the end of the first `marker`, into `taken`, and counts its lines.
function(take_through marker)
  string(FIND "${rest}" "${marker}" start)
  if(start EQUAL -1)
    message(FATAL_ERROR "${PAGE}:${line}: this cpp block is not closed")
  endif()
  string(SUBSTRING "${rest}" 0 ${start} taken)
  string(LENGTH "${taken}${marker}" end)
  string(SUBSTRING "${rest}" ${end} -1 rest)
  string(REGEX REPLACE "[^\n]+" "" newlines "${taken}${marker}")
  string(LENGTH "${newlines}" count)
  math(EXPR line "${line} + ${count}")
  set(taken "${taken}" PARENT_SCOPE)
  set(rest "${rest}" PARENT_SCOPE)
  set(line ${line} PARENT_SCOPE)
endfunction()

while(rest MATCHES "(\n *```cpp *\n)")
  take_through("${CMAKE_MATCH_1}")
  string(APPEND code "#line ${line} \"${PAGE}\"\n")
  take_through("```")
  string(APPEND code "${taken}\n")
endwhile()

file(WRITE ${SOURCE} "${code}")
