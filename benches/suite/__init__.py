"""The benchmark suite. `cases` defines the work once, for asv and for benches/compare.py."""
