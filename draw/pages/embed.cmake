# Run as a script: writes OUTPUT, a C++ source that defines `page_asset` over the files in FILES.
set(entries "")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ "${file}" text)
  string(APPEND entries "  if (name == \"${name}\") return R\"asset(${text})asset\";\n")
endforeach()
file(WRITE "${OUTPUT}" "#include <dagweft/draw/pages/web_page.hpp>

std::string_view dagweft::page_asset(std::string_view name) {
${entries}  return {};
}
")
