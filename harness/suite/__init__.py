"""From `suite.toml` to cases: finding, validating, expanding and selecting."""
