#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "blas.h"

class Sized : public testing::TestWithParam<int> {};

TEST_P(Sized, Axpy) {
  const std::vector<float> x(GetParam(), 2);
  const std::vector<float> y(GetParam(), 1);
  EXPECT_EQ(blas::axpy(3, x, y), std::vector<float>(GetParam(), 7));
}

TEST_P(Sized, Sum) { EXPECT_EQ(blas::sum(std::vector<float>(GetParam(), 2)), 2 * GetParam()); }

INSTANTIATE_TEST_SUITE_P(Blas, Sized, testing::Values(64, 100));

TEST(Axpy, RefusesUnequalSizes) { EXPECT_THROW(blas::axpy(1, {1, 2}, {1}), std::invalid_argument); }
