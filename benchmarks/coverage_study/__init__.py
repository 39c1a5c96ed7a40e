"""The simulation behind benchmarks/results/coverage.md. Run it with benchmarks/coverage.py."""
