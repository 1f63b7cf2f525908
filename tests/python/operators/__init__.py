"""The one list of operator cases, and the tests that drive it."""
