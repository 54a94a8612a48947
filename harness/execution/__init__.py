"""Builds, supervision and scheduling. Only this package owns a case's processes and signals."""
