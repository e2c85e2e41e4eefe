"""Input arrays, labels and data frames; model files."""
