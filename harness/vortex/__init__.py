"""Support for the Vortex GPU and its simulators."""
