"""Comparisons of what Vortex's simulators executed and measured."""
