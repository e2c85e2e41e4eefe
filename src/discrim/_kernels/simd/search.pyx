"""The vector loops under the search for a shrinkage and a temperature."""
