"""Seeded data, and textbook formulas in plain NumPy to check the library against."""

import numpy as np

SOLVERS = ["svd", "eigen", "lsqr"]


def blobs(counts, p, seed=0, separation=1.0):
    """Unit Gaussian noise about Gaussian class means, in shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    means = separation * rng.standard_normal((len(counts), p))
    return rng.standard_normal((len(y), p)) + means[y], y


def correlated(counts, p, seed=0):
    """Overlapping classes whose columns are correlated and differ in scale and origin."""
    X, y = blobs(counts, p, seed, separation=1 / np.sqrt(p))
    rng = np.random.default_rng(seed + 1)
    X += 0.7 * rng.standard_normal((len(X), 1))
    return X * rng.uniform(0.5, 3, p) + rng.normal(0, 2, p), y


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def with_values(m, n, values):
    left = np.linalg.qr(normal(m, len(values)))[0]
    right = np.linalg.qr(normal(len(values), n).T)[0]
    return left * values @ right.T


def class_means(X, y):
    return np.array([X[y == k].mean(axis=0) for k in np.unique(y)])


def residuals(X, y):
    return X - class_means(X, y)[np.unique(y, return_inverse=True)[1]]


def pooled_covariance(X, y):
    Z = residuals(X, y)
    return Z.T @ Z / (len(X) - len(np.unique(y)))


def shrunk(S, alpha, target="identity", X=None, ridge=0.0):
    units = np.ptp(X, axis=0) ** 2 if target == "range" else np.ones(len(S))
    T = np.diag(S) if target == "diagonal" else units * np.mean(np.diag(S) / units)
    return (1 - alpha) * S + np.diag(alpha * T + ridge * np.trace(S) / len(S))


def squared_distances(X, means, covariances):
    covariances = np.broadcast_to(covariances, (len(means), X.shape[1], X.shape[1]))
    gaps = [X - mean for mean in means]
    return np.array(
        [(g.T * np.linalg.solve(S, g.T)).sum(0) for g, S in zip(gaps, covariances, strict=True)]
    ).T


def softmax(scores):
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def posteriors(X, y, queries, covariances):
    """Bayes' rule for Gaussian classes, with one covariance or one for each class."""
    distances = squared_distances(queries, class_means(X, y), covariances)
    counts = np.unique(y, return_counts=True)[1]
    return softmax(np.log(counts) - (distances + np.linalg.slogdet(covariances)[1]) / 2)


def assert_close(actual, expected, tolerance):
    """Equal shapes, and errors within `tolerance` × max(1, |expected|)."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    error = (np.abs(actual - expected) / np.maximum(1, np.abs(expected))).max(initial=0.0)
    assert error <= tolerance


def assert_close_up_to_sign(actual, expected, tolerance):
    assert_close(actual * np.sign((actual * np.asarray(expected)).sum(axis=0)), expected, tolerance)
