"""Makes cases of the files in Vortex 3.0's ci/testcases."""
