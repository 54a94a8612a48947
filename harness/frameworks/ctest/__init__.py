"""CTest, the test runner of CMake."""
