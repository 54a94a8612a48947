"""The C and C++ libraries that are loaded into an app. Each is built on first use, and cached."""
