"""Runs suites: plans the cases, builds them, schedules them and judges them."""
