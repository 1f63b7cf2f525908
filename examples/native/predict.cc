// Prints a model's output for one input, which is a file of float32 values. It uses a GPU if there
// is one. Usage: predict_cpp SYMBOL.json WEIGHTS.params INPUT SIZE...

#include <mxnet/mxnet.h>

#include <fstream>
#include <iostream>

int main(int count, char** arguments) try {
  if (count < 5) throw mxnet::Error("usage: predict_cpp SYMBOL.json WEIGHTS.params INPUT SIZE...");
  mxnet::Shape shape;
  for (int i = 4; i < count; ++i) shape.push_back(std::stoll(arguments[i]));
  std::vector<float> input(std::filesystem::file_size(arguments[3]) / sizeof(float));
  std::ifstream file(arguments[3], std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.read(reinterpret_cast<char*>(input.data()),
            std::ssize(input) * std::streamsize{sizeof(float)});

  const mxnet::Device device = mxnet::gpu_count() > 0 ? mxnet::gpu() : mxnet::cpu();
  const mxnet::Model model(arguments[1], arguments[2], device);
  std::cout.precision(9);
  for (const float value : model(mxnet::Array(input, shape)).to_vector())
    std::cout << value << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
