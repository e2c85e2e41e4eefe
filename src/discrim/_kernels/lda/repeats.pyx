"""Find rows that nearly repeat others."""
