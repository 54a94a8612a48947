"""Kernels in assembly for the standalone simulators: generates random ones, runs them, and shrinks those that fail."""
