// Tests that end in every way that GoogleTest's tests can.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

TEST(Plain, Passes) { std::printf("no newline"); }
TEST(Plain, Fails) { EXPECT_EQ(1 + 1, 3) << "arithmetic"; }
TEST(Plain, Skips) { GTEST_SKIP() << "no device here"; }
TEST(Plain, Throws) { throw std::runtime_error("out of memory"); }
TEST(Plain, DISABLED_Later) { FAIL(); }
TEST(Plain, PrintsAReport) { std::puts("other.cpp:1: Failure\n[  FAILED  ] Other.Test (0 ms)"); }

TEST(Fatal, Before) {}
TEST(Fatal, Crashes) { std::raise(SIGSEGV); }
TEST(Fatal, Exits) { std::exit(0); }
TEST(Fatal, Hangs) { pause(); }
TEST(Fatal, PrintsAFault) { std::fputs("Memory access fault by GPU node-1\n", stderr); }
TEST(Fatal, PrintsAFaultToo) { std::fputs("Memory access fault by GPU node-2\n", stderr); }
TEST(Fatal, After) {}

TEST(Odd, Größe) {}
TEST(OddDeathTest, Dies) { EXPECT_DEATH(std::abort(), ""); }

class Even : public testing::TestWithParam<int> {};
TEST_P(Even, Is) { EXPECT_EQ(GetParam() % 2, 0); }
INSTANTIATE_TEST_SUITE_P(Small, Even, testing::Values(2, 3));

template <typename Number>
class Wide : public testing::Test {};
using Numbers = testing::Types<double, char>;
TYPED_TEST_SUITE(Wide, Numbers);
TYPED_TEST(Wide, Is) { EXPECT_GT(sizeof(TypeParam), 1U); }

struct BadSetUp : testing::Test {
  static void SetUpTestSuite() { FAIL() << "no set-up"; }
};
TEST_F(BadSetUp, Test) {}
TEST_F(BadSetUp, Second) {}

struct CrashingSetUp : testing::Test {
  static void SetUpTestSuite() { std::raise(SIGSEGV); }
};
TEST_F(CrashingSetUp, Test) {}

struct BadTearDown : testing::Test {
  static void TearDownTestSuite() { FAIL() << "no tear-down"; }
};
TEST_F(BadTearDown, Test) {}

class Slow : public testing::TestWithParam<int> {};
TEST_P(Slow, Is) { usleep(400'000); }
INSTANTIATE_TEST_SUITE_P(Many, Slow, testing::Range(0, 8));

class Loud : public testing::TestWithParam<int> {};
TEST_P(Loud, Is) {
  std::printf("%900d\n", GetParam());
  EXPECT_NE(GetParam(), 5);
}
INSTANTIATE_TEST_SUITE_P(Many, Loud, testing::Range(0, 8));

struct Device : testing::Environment {
  void SetUp() override {
    if (std::getenv("NO_DEVICE") != nullptr) {
      GTEST_SKIP() << "there is no device";
    }
  }
};

int main(int argc, char** argv) {
  if (std::getenv("CRASH_AT_START") != nullptr) {
    std::raise(SIGSEGV);
  }
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Device);
  const int code = RUN_ALL_TESTS();
  if (std::getenv("CRASH_AT_EXIT") != nullptr && !testing::GTEST_FLAG(list_tests)) {
    std::raise(SIGSEGV);
  }
  return code;
}
