"""Starts and supervises processes. No other package starts or signals a process of a case."""
