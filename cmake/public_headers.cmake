# The documented surface of the library: the headers that docs/cpp.md names, and all that they
# include. Those are installed, and only what they declare is exported.

# Lists the headers in `result`, as paths under `dagweft/`.
function(dagweft_public_headers result)
  set(headers dagweft.hpp ir/passes/step.hpp)
  set(unread ${headers})
  while(unread)
    list(POP_FRONT unread header)
    file(REAL_PATH "${DAGWEFT_INCLUDE_DIR}/dagweft/${header}" file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(STRINGS "${file}" included REGEX "^#include <dagweft/")
    list(TRANSFORM included REPLACE "^#include <dagweft/(.+)>.*" "\\1")
    list(REMOVE_ITEM included ${headers})
    list(APPEND headers ${included})
    list(APPEND unread ${included})
  endwhile()
  set(${result} ${headers} PARENT_SCOPE)
endfunction()

# Appends to `result` a line for each name that `regex` captures in `text`, and for each of the
# prefixes that follow. A name is mangled as its length and its letters.
function(dagweft_append_symbols result text regex)
  string(REGEX MATCHALL "${regex}" names "${text}")
  list(TRANSFORM names REPLACE "${regex}" "\\2")
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    string(LENGTH "${name}" length)
    foreach(prefix IN LISTS ARGN)
      string(APPEND ${result} "    ${prefix}7dagweft${length}${name}*;\n")
    endforeach()
  endforeach()
  set(${result} "${${result}}" PARENT_SCOPE)
endfunction()

# Writes the linker's version script. It relies on clang-format, which starts each declaration of a
# namespace at the start of a line, and indents all else.
function(dagweft_write_symbols script headers)
  set(text "")
  foreach(header IN LISTS headers)
    file(READ "${DAGWEFT_INCLUDE_DIR}/dagweft/${header}" part)
    string(APPEND text "${part}")
  endforeach()
  # These characters mean something in CMake's lists.
  string(REGEX REPLACE "[][;]" "!" text "${text}")
  string(REGEX REPLACE "\n(class|struct) [A-Za-z0-9]+!" "" text "${text}")  # Forward declarations.

  set(DAGWEFT_SYMBOLS "")
  dagweft_append_symbols(DAGWEFT_SYMBOLS "${text}"
    "\n(class |struct |namespace dagweft::|namespace )([A-Za-z_0-9]+)" _ZN _ZN[KO] _ZT[ISV]N)
  dagweft_append_symbols(DAGWEFT_SYMBOLS "${text}"
    "\n([A-Za-z!][^\n(=]*[ &*]|)([a-z_0-9]+)\\(" _ZN)
  dagweft_append_symbols(DAGWEFT_SYMBOLS "${text}"
    "\n(extern [^\n(=]* |inline [^\n(={]* )([a-z_0-9]+)(!| =|{)" _ZN)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/symbols.map" "${script}" @ONLY)
endfunction()
