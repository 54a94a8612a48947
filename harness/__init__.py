"""A test harness for GPU tools, simulators and apps: green means it was checked, and red says where.

The public interface is the command line, the stored formats, `harness.api`, `harness.ostream` and `harness.compat`.
Every other module is private.
"""

__version__ = "0.1.0"
