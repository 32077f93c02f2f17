// Trains a model file on its own data, and writes the result as ONNX.

#include <iostream>

#include <dagweft/dagweft.hpp>

int main(int count, char** words) try {
  if (count != 3) {
    std::cerr << "usage: train_model MODEL.json OUTPUT.onnx\n";
    return 2;
  }
  dagweft::Model model = dagweft::Model::load(words[1]);
  std::cout << to_string(dagweft::Json(model.fit().back())) << "\n";
  std::cerr << render(model.export_onnx(words[2]));
  return 0;
} catch (const dagweft::Error& error) {
  std::cerr << error.what();
  return 1;
}
