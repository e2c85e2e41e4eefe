"""Every statistical threshold, with its reason. docs/default.md explains how they work together.

Tolerances for rounding, and sizes that only set a cost, are beside the code that they serve.
"""

# How much evidence is enough.

AMPLE = 10
"""Degrees of freedom for each column, from which LDA is the textbook's. QDA also needs p² a class."""

# Rows that only repeat others.

NEAR_COPY_GAP = 0.05
"""A row's near-copies lie at under this share of the squared distance to its next neighbour."""

NEAREST_SHARE = 1 / 3
"""Of its class, among which that gap must lie. A gap further out parts clumps, and not copies."""

MOSTLY = 0.5
"""The share of the rows that must look like near-copies, or mixtures, before any is taken so."""

# The search.

ALPHAS = (1.0, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6)
POOLINGS = (1.0, 0.5, 0.2, 0.1, 0.03, 0.01, 0.001)
"""The candidates, simplest first, which is how ties are broken. Spectra need the smallest α."""

FOLDS = 10
"""Where rows cannot be left out in closed form. Fewer would choose for a smaller sample."""

MOST_SCORED = 1000
"""Held-out rows, or groups, that judge the candidates. It bounds the cost on large data."""

WORST_MISS = 5.0
"""In median margins: the most that one missed row counts when the temperature is set."""

# The null space.

THIN_SPREAD = 1e-5
"""A standardised spread that rounding can explain. float32 leaves 1e-7 times the offset."""

CHANCE = 1e-4
"""A direction that thin counts only if chance would set its class means so far apart less often."""

LUCK = 0.01
"""A column that is constant within classes is no proof, if luck would give this many such."""

TEXTBOOK_LEAST = (20, 12)
"""On wide data with a given shrinkage: the degrees of freedom that a separating column needs, and
the number of discrete columns above which it gets the spread of a stray row."""
