# Run as a script: writes OUTPUT, a C++ source that defines FUNCTION over the files in FILES.
set(entries "")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ "${file}" text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include <dagweft/support/embedded.hpp>

namespace dagweft {

const EmbeddedFiles& ${FUNCTION}() {
  static const EmbeddedFiles files = {
${entries}  };
  return files;
}

}  // namespace dagweft
")
