"""Every threshold by which a model is chosen, with its reason. See also docs/default.md.

Figures are mean held-out accuracy and log-loss on benches/accuracy_tasks.py, with one threshold
changed at a time. Tolerances for rounding, and sizes that only set a cost, are beside their code.
"""

# How much evidence is enough.

AMPLE = 10
"""Degrees of freedom for each column, from which LDA is the textbook's. QDA also needs p² a class.
At 2, LDA loses 0.45 points and its log-loss rises from 0.43 to 0.57. At 30 it gains nothing."""

# Rows that only repeat others.

NEAR_COPY_GAP = 0.05
"""A row's near-copies lie at under this share of the squared distance to its next neighbour. On
none of the tasks do more than 5% of the rows have such a gap."""

NEAREST_SHARE = 1 / 3
"""Of its class, among which that gap must lie. It finds three subjects in a class. A gap further
out may only part two clumps, or an outlier from all the rest."""

MOSTLY = 0.5
"""The share of the rows that must look like near-copies, or mixtures, before any is taken so. It
is ten times the most that the tasks show."""

# The search.

ALPHAS = (1.0, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6)
POOLINGS = (1.0, 0.5, 0.2, 0.1, 0.03, 0.01, 0.001)
"""The candidates, simplest first, which is how ties are broken. Spectra need the smallest α."""

FOLDS = 10
"""Where rows cannot be left out in closed form. From 3 to 10, QDA moves by 0.04 points; ten keeps
each trial nearest to the size of the real fit. A group is held out only if it leaves its class at
least one fold's share to fit."""

MOST_SCORED = 1000
"""Held-out rows, or groups, that judge the candidates, which bounds the cost on large data. At 300
QDA's log-loss rises from 0.53 to 0.54, and at 100 to 0.59."""

WORST_MISS = 5.0
"""In median margins: the most that one missed row counts when the temperature is set. With no
limit, QDA loses 0.2 points."""

# The null space.

THIN_SPREAD = 1e-5
"""A standardised spread that rounding can explain. float32 leaves 1e-7 of the size of the values,
so this covers data that lies up to about a hundred standard deviations from zero."""

CHANCE = 1e-4
"""A direction that thin counts only if chance would set its class means so far apart less often.
So under one such data set in 10,000 keeps its rounding. Rows must beat the same chance to be
taken for mixtures."""

LUCK = 0.01
"""A column that is constant within classes is no proof, if luck would give this many such. Among
5,000 rare flags, luck gives about three that pick out a class of 2 rows in 30."""

TEXTBOOK_LEAST = (20, 12)
"""Not for the default. On wide data with a given shrinkage: the degrees of freedom that a
separating column needs, and the discrete columns above which it gets a stray row's spread."""
