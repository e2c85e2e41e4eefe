"""The search against explicit refits, and what its choice promises."""

import numpy as np
import oracle
import pytest
from oracle import SOLVERS, assert_close, blobs, correlated

import discrim
from discrim import LDA, QDA, Shrinkage, ThinDataWarning
from discrim._kernels.lda.held_out import judge
from discrim._policy import ALPHAS, WORST_MISS

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")

SHAPES = [([20, 15, 18], 7), ([7, 9, 6], 60), ([12, 14], 20)]


def tempered(scores, y, log_priors, weights):
    """The temperature and Brier score that docs/default.md defines, by a general optimiser."""
    optimize, special = (pytest.importorskip(f"scipy.{name}") for name in ("optimize", "special"))
    own = np.eye(scores.shape[1], dtype=bool)[y]
    margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    order = np.argsort(np.abs(margins))
    median = np.abs(margins)[order][
        np.searchsorted(weights[order].cumsum(), weights.sum() / 2 - 1e-9)
    ]
    damped = scores / np.maximum(1, -margins / (WORST_MISS * median))[:, None]
    imagined = np.square(weights).sum() / weights.sum() * np.abs(margins).min()

    def loss(log_beta):
        logs = special.log_softmax(np.exp(log_beta) * damped + log_priors, axis=1)
        return np.exp(log_beta) * imagined - weights @ logs[own]

    bounds = -np.log(median) + np.array([-10, 10])
    beta = np.exp(optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-9}).x)
    misses = oracle.softmax(beta * scores + log_priors) - own
    return 1 / beta, np.average(np.square(misses).sum(axis=1), weights=weights)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("rows", [7, 33, 200])
@pytest.mark.parametrize("lead", [1.5, 30])
def test_the_temperature_has_the_least_loss(rows, classes, lead):
    rng = np.random.default_rng(rows)
    y, weights = rng.integers(classes, size=rows).astype(np.int32), rng.uniform(0.5, 2, rows)
    scores = 1e4 * (rng.normal(size=(rows, classes)) + lead * np.eye(classes)[y])
    scores[0, y[0]] -= 1e6 * (rows > 7)
    log_priors = np.log(rng.dirichlet(np.full(classes, 9)))
    (beta,), (brier,) = judge(
        np.ascontiguousarray(scores.T)[None], y, weights, log_priors, WORST_MISS
    )
    np.testing.assert_allclose(
        [1 / beta, brier], tempered(scores, y, log_priors, weights), rtol=1e-3
    )


def refitted_scores(X, y, alpha, target, folds, fixed_target):
    """With the allowance for the error in the means."""
    scores, dof = np.empty((len(y), y.max() + 1)), len(y) - y.max() - 1
    sizes, shortfalls, expected = np.bincount(y), np.empty(len(y)), np.empty(len(y))
    for fold in np.unique(folds):
        rest, labels = X[folds != fold], y[folds != fold]
        S = oracle.pooled_covariance(rest, labels)
        T = oracle.shrunk(S, 1, target, rest)
        if fixed_target:
            T = oracle.shrunk(oracle.pooled_covariance(X, y), 1, target, X) * dof / (dof - 1)
        means = oracle.class_means(rest, labels)
        out, shrunk = folds == fold, (1 - alpha) * S + alpha * T
        scores[out] = oracle.squared_distances(X[out], means, shrunk) / -2
        solved = np.linalg.solve(shrunk, (means - rest.mean(axis=0)).T).T
        shortfalls[out] = ((means[y[out]] - X[out]) * solved[y[out]]).sum(axis=1)
        expected[out] = 1 / np.bincount(labels)[y[out]] - 1 / len(labels)
    if len(set(folds)) == len(y):
        own = np.sort(scores[np.arange(len(y)), y])[len(y) // 2]
        inflation = -2 * own / (1 + 1 / sizes)[y].mean()
    else:
        by_class = np.bincount(y, shortfalls) / np.bincount(y, expected)
        inflation = max(0, min(np.polyfit(1 / sizes, by_class / sizes, 1)[0], by_class.mean()))
    return scores + inflation / (2 * sizes)


def best_by_refits(X, y, target, folds, fixed_target):
    log_priors, ones = np.log(np.bincount(y)), np.ones(len(y))
    judged = [
        tempered(refitted_scores(X, y, a, target, folds, fixed_target), y, log_priors, ones)
        for a in ALPHAS
    ]
    return dict(zip(ALPHAS, judged, strict=True)), min(brier for _, brier in judged)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("target", ["identity", "range", "diagonal"])
def test_the_downdate_chooses_as_refits_do(shape, target):
    X, y = correlated(*shape)
    X += np.sin(np.outer(y, np.arange(X.shape[1])))
    chosen = LDA(shrinkage=Shrinkage.CV(target)).fit(X, y).shrinkage_
    judged, least = best_by_refits(X, y, target, np.arange(len(y)), fixed_target=True)
    temperature, brier = judged[chosen.alpha]
    assert brier == pytest.approx(least, rel=1e-4)
    if target == "diagonal":  # Its temperature is for a target without the row, to first order.
        scores = refitted_scores(X, y, chosen.alpha, target, np.arange(len(y)), False)
        temperature, _ = tempered(scores, y, np.log(np.bincount(y)), np.ones(len(y)))
    assert chosen.temperature == pytest.approx(
        temperature, rel=0.1 if target == "diagonal" else 0.05
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("target", ["range", "diagonal"])
def test_groups_are_held_out_whole(shape, target):
    X, y = correlated(*shape)
    X += np.sin(np.outer(y, np.arange(X.shape[1])))
    groups = np.arange(len(y)) % 6
    chosen = (
        LDA(shrinkage=Shrinkage.CV(target)).fit(X, y, groups=[f"g{g}" for g in groups]).shrinkage_
    )
    judged, least = best_by_refits(X, y, target, groups, fixed_target=False)
    assert judged[chosen.alpha][1] == pytest.approx(least, rel=1e-4)
    assert chosen.temperature == pytest.approx(judged[chosen.alpha][0], rel=0.05)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_groups_keep_loose_replicates_from_passing_for_knowledge(kind):
    (X, y), (new, truth) = blobs([15, 15], 10, separation=0), blobs([500, 500], 10, 1, 0)
    scans = X.repeat(12, axis=0) + 0.5 * oracle.normal(360, 10)

    def loss(**groups):
        logs = kind().fit(scans, y.repeat(12), **groups).predict_log_proba(new)
        return -logs[np.arange(1000), truth].mean()

    assert loss(groups=np.arange(30).repeat(12)) < 0.8 < loss()


@pytest.mark.parametrize("shape", [*SHAPES, ([90, 80], 5)])
@pytest.mark.parametrize(
    "model", [LDA(), LDA(shrinkage="cv"), QDA(), QDA(pooling=0), QDA(pooling=0.3)], ids=repr
)
@pytest.mark.filterwarnings("ignore::discrim.SeparatorWarning")
def test_what_was_applied_gives_the_same_model(model, shape):
    X, y = correlated(*shape)
    X = np.column_stack([X, y == 0, X[:, 0] + X[:, 1] + 1e-7 * np.sin(np.arange(len(y)))])
    applied = {"shrinkage": model.fit(X, y).shrinkage_}
    applied |= {"pooling": model.pooling_} if isinstance(model, QDA) else {}
    assert_close(
        type(model)(**applied).fit(X, y).predict_log_proba(X * 0.99),
        model.predict_log_proba(X * 0.99),
        1e-8,
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_solvers_priors_and_full_pooling_share_the_choice(shape):
    X, y = correlated(*shape)
    priors, model = np.arange(1, y.max() + 2), LDA().fit(X, y)
    expected = model.predict_proba(X * 0.9, priors=priors)
    for other in (
        *(LDA(solver=solver, priors=priors) for solver in SOLVERS),
        QDA(pooling=1, priors=priors),
    ):
        assert_close(other.fit(X, y).predict_proba(X * 0.9), expected, 1e-6)
    assert_close(
        QDA(priors=priors).fit(X, y).predict_proba(X),
        QDA().fit(X, y).predict_proba(X, priors=priors),
        1e-10,
    )


@pytest.mark.parametrize(("n", "p"), [(1200, 1500), (2200, 2400), (2600, 2100)])
def test_sparse_rows_get_the_model_of_dense_ones(n, p):
    sparse = pytest.importorskip("scipy.sparse")
    rng, y = np.random.default_rng(0), np.arange(n) % 3
    X = rng.poisson(rng.gamma(4, size=(3, p))[y] * 3 / (np.arange(p) + 20)) * 1.0
    X[:, 0] = 1e6 + rng.normal(size=n)
    weights = rng.integers(1, 3, n)
    dense, iterated = LDA().fit(X, y, weights), LDA().fit(sparse.csr_array(X), y, weights)
    assert iterated.shrinkage_ == dense.shrinkage_
    assert_close(iterated.predict_proba(X[:200]), dense.predict_proba(X[:200]), 1e-6)
    assert_close(iterated.transform(X[:200]), dense.transform(X[:200]), 1e-6)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_ample_data_gets_the_textbook_model(name, recwarn):
    X, y = getattr(pytest.importorskip("sklearn.datasets"), f"load_{name}")(return_X_y=True)
    assert np.array_equal(
        LDA().fit(X, y).predict_log_proba(X), LDA(shrinkage=None).fit(X, y).predict_log_proba(X)
    )
    assert not recwarn


def test_the_warning_is_constant_and_points_at_the_caller():
    with pytest.warns(ThinDataWarning, match=r"shrinkage_.*shrinkage=None") as caught:  # noqa: PT031
        LDA().fit(*blobs([9, 9], 4))
        QDA().fit(*blobs([5, 8, 6], 30))
    assert len({str(warning.message) for warning in caught}) == 1
    assert [warning.filename for warning in caught] == [__file__] * 2


@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize(("counts", "p"), [([15, 15], 2000), ([10, 10, 10], 40), ([200, 200], 5)])
def test_a_leaked_label_decides_among_noise(kind, counts, p):
    (X, y), (new, truth) = blobs(counts, p, separation=0), blobs(counts, p, 1, 0)
    with pytest.warns(discrim.SeparatorWarning, match=f"column {p}"):
        model = kind().fit(np.column_stack([X, y]), y)
    assert model.score(np.column_stack([new, truth]), truth) > 0.95
