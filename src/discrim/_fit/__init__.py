"""From rows to a fitted model.

    rows → moments → sample → within → covariance → metric and coefficients → model → scores

Each step is a value that the next one reads. Vectors are rows throughout: a set of r directions
in p features is an (r, p) array.
"""
