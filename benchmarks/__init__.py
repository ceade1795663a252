"""Benchmarks. Run them from the project's root; docs/performance.md says how."""
