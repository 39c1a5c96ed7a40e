"""The simulation behind docs/coverage.md. Run it with benchmarks/coverage.py."""
