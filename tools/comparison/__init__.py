"""A seeded comparison of operators with Apache's 1.9.1 wheel. See tools/compare."""
