// Imports and runs one model after another, for checks that could not wait for the program to start
// thousands of times. It reads a folder's path from each line, and answers with an empty line.
//
// In the folder, `model.onnx` gives `model.json` or `refusal.txt`. Then `0.feed`, `1.feed` and so
// on each give a file with the ending `.results` or `.refusal`.

#include <fstream>
#include <iostream>

#include <dagweft/dagweft.hpp>
#include <dagweft/data/array_files.hpp>
#include <dagweft/interop/import/import.hpp>
#include <dagweft/ir/model/document.hpp>
#include <dagweft/ir/model/format.hpp>
#include <dagweft/support/file.hpp>

namespace {

using namespace dagweft;
namespace fs = std::filesystem;

/// Unlike `write_file`, it does not wait for the disk.
std::ofstream scratch_file(const fs::path& file) { return std::ofstream(file, std::ios::binary); }

void run_feeds(Model& model, const fs::path& folder) {
  for (int index = 0;; ++index) {
    fs::path file = folder / (std::to_string(index) + ".feed");
    if (!exists(file)) return;
    try {
      const Arrays results = model.forward(read_safetensors(file).arrays);
      std::ofstream out = scratch_file(file.replace_extension(".results"));
      write_safetensors(out, results);
    } catch (const Error& error) {
      scratch_file(file.replace_extension(".refusal")) << error.what();
    }
  }
}

void import_and_run(const fs::path& folder) {
  interop::Imported imported;
  try {
    imported = interop::import_onnx(folder / "model.onnx");
  } catch (const Error& error) {
    scratch_file(folder / "refusal.txt") << error.what();
    return;
  }
  scratch_file(folder / "model.json") << format_model(imported.document.root);
  Model model(load_document(folder / "model.json"));
  model.set_threads(1);
  model.set_weights(read_all(imported.weights));
  run_feeds(model, folder);
}

}  // namespace

int main() try {
  for (std::string folder; std::getline(std::cin, folder);) {
    import_and_run(folder);
    std::cout << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
