#pragma once

#include <vector>

// Each function works on the GPU, and throws std::runtime_error if a HIP call fails.
namespace blas {

// Returns a * x + y. Throws std::invalid_argument if the sizes differ.
std::vector<float> axpy(float a, const std::vector<float>& x, const std::vector<float>& y);

float sum(const std::vector<float>& x);

}  // namespace blas
