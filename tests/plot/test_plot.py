"""What the plots draw, read back from their artists."""

import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import discrim
from discrim import LDA, QDA, Shrinkage, plot
from discrim.stats import report

# The third is not valid mathtext, so drawing fails if it is parsed.
ODD = ["$x$", "<b>", r"<c> $\nonsense{$", "_hidden", "a & b"]


@pytest.fixture
def ax():
    return Figure().subplots()


def texts(items):
    return [item.get_text() for item in items]


def shaded_class(ax, points):
    """The class whose shade covers each point, for plots in which every class has a region."""
    shades = [c for c in ax.collections if isinstance(c, ContourSet) and c.filled]
    inside = np.array(
        [
            sum(
                matplotlib.path.Path(ring).contains_points(points)
                for ring in shade.get_paths()[0].to_polygons()
            )
            % 2
            for shade in shades
        ]
    )
    assert (inside.sum(axis=0) == 1).all()
    return inside.argmax(axis=0)


def test_projection_draws_the_chosen_axes(gaussians, ax):
    X, y = gaussians([20] * 4)
    model = LDA().fit(X, y)
    assert plot.projection(model, X, y, components=(3, 1), ax=ax) is ax
    drawn = np.concatenate([each.get_offsets() for each in ax.collections])
    assert_array_equal(drawn, model.transform(X)[:, [2, 0]])
    assert ax.get_xlabel() == f"LD3 ({model.explained_variance_ratio_[2]:.1%})"


def test_ellipses_hold_their_level(gaussians, ax):
    X, y = gaussians([4000] * 3)
    X[y == 1] *= [3, 1, 0.3, 1, 2]
    model = LDA().fit(X, y)
    plot.projection(model, X, y, level=0.8, ax=ax)
    assert len(ax.patches) == 3
    for k, ellipse in enumerate(ax.patches):
        unit = ellipse.get_patch_transform().inverted().transform(model.transform(X[y == k]))
        assert_allclose(np.cov(unit.T), np.eye(2) / (-2 * np.log(0.2)), atol=1e-12)


def test_one_axis_gives_histograms(gaussians, ax):
    X, y = gaussians((30, 45))
    plot.projection(LDA().fit(X, y), X, y, ax=ax)
    assert [patch.get_data().values.sum() for patch in ax.patches] == [30, 45]


def test_classes_keep_their_colours_on_other_rows(gaussians):
    X, y = gaussians()
    model = LDA().fit(X, y)
    full, part = Figure().subplots(2)
    plot.projection(model, X, y, ax=full)
    plot.projection(model, X[y > 0], np.where(y == 1, -7, y)[y > 0], ax=part)
    assert texts(part.get_legend().get_texts()) == ["0", "1", "2", "-7"]
    assert [len(each.get_offsets()) for each in part.collections] == [0, 0, 25, 45]
    assert_array_equal(*(each.collections[2].get_facecolor()[0, :3] for each in (full, part)))


@pytest.mark.parametrize("model", [LDA(priors=[1, 5, 2]), QDA()])
def test_regions_of_two_features_are_the_predictions(gaussians, ax, model):
    X, y = gaussians(p=2, apart=2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    plot.regions(model.fit(frame, y), frame[["b", "a"]], y, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    assert_array_equal(shaded_class(ax, X), model.predict(X))


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_regions_on_the_axes_are_the_reduced_rule(gaussians, ax, classes):
    X, y = gaussians([30] * classes)
    model = LDA(1, priors=np.arange(classes) + 3).fit(X, y)
    plot.regions(model, X, y, ax=ax)
    count = min(2, classes - 1)
    points = np.column_stack([model.transform(X, n_components=count), np.ones(len(X))])[:, :2]
    assert_array_equal(shaded_class(ax, points), model.predict(X, n_components=count))


def test_bars_are_the_standardised_coefficients(gaussians, ax):
    X, y = gaussians()
    X *= [1e3, 1, 1e-3, 1, 1]
    plot.loadings(LDA().fit(X, y), ax=ax)
    widths = np.reshape([bar.get_width() for bar in ax.patches], (2, 5))
    assert_allclose(widths.T, report(X, y).coefficients.standardised)


def test_bars_keep_the_largest(gaussians, ax):
    model = LDA(shrinkage=None).fit(*gaussians(p=30))
    plot.loadings(model, components=2, standardised=False, max_features=4, ax=ax)
    largest = sorted(np.argsort(np.abs(model.scalings_[:, 1]))[-4:])
    assert texts(ax.get_yticklabels()) == [f"x{j}" for j in largest]
    assert "4 largest of 30" in ax.get_xlabel()


def test_spectrum_gives_curves(gaussians, ax):
    model = LDA().fit(*gaussians())
    plot.loadings(model, spectrum=[900, 800, 700, 600, 500], standardised=False, ax=ax)
    assert_array_equal(ax.lines[1].get_data(), [range(500, 901, 100), model.scalings_[::-1, 1]])


@pytest.mark.parametrize("target", ["diagonal", "identity"])
def test_curve_is_the_public_leave_one_out(gaussians, ax, target):
    X, y = gaussians((10, 10), p=400, apart=0)
    model = LDA(shrinkage=Shrinkage.CV(target), priors=[1, 2]).fit(X, y)
    plot.leave_one_out_curve(model, X, y, ax=ax)
    curve, mark = ax.lines
    for alpha, error in zip(*curve.get_data(), strict=True):
        fixed = LDA(shrinkage=Shrinkage.Manual(alpha, target), priors=[1, 2])
        assert error == fixed.leave_one_out(X, y).error_rate
    assert curve.get_ydata().min() > 0.25  # On noise, a leak would show as few errors.
    assert mark.get_xdata()[0] == model.shrinkage_.alpha


def test_curve_takes_zero_and_an_unfitted_qda(gaussians, ax):
    X, y = gaussians()
    plot.leave_one_out_curve(QDA(), X, y, alphas=[0.5, 0, 0.02], ax=ax)
    assert ax.get_xlim()[0] <= 0
    assert ax.lines[0].get_ydata()[0] == QDA(shrinkage=None).leave_one_out(X, y).error_rate


def test_names_stay_text(gaussians):
    X, y = gaussians([20] * 5)
    X, y = pd.DataFrame(X, columns=ODD), np.array(ODD)[y]
    model, pair = LDA().fit(X, y), X[ODD[2:4]]
    figure = Figure()
    plane, line, bars, shaded = figure.subplots(4)
    plot.projection(model, X, y, ax=plane)
    plot.projection(model, X, y, components=1, ax=line)
    plot.loadings(model, ax=bars)
    plot.regions(LDA().fit(pair, y), pair, y, ax=shaded)
    figure.draw_without_rendering()
    for labels in plane.get_legend().get_texts(), line.get_yticklabels(), bars.get_yticklabels():
        assert texts(labels) == ODD
        assert not any(label.get_parse_math() for label in labels)
    assert [shaded.get_xlabel(), shaded.get_ylabel()] == ODD[2:4]


@pytest.mark.parametrize("classes", [2, 11, 20, 40])
def test_new_figure_holds_long_names(gaussians, classes):
    X, y = gaussians([8] * classes)
    y = [f"{'a long class name ' * 6}{k:02}" for k in y]
    pyplot.switch_backend("agg")
    ax = plot.projection(LDA(shrinkage=None).fit(X, y), X, y)
    ax.figure.draw_without_rendering()
    pyplot.close(ax.figure)
    legend = ax.get_legend()
    assert all(ax.figure.bbox.contains(*xy) for xy in legend.get_window_extent().corners())
    assert ax.get_position().width > 0.5
    assert [text[-2:] for text in texts(legend.get_texts())] == sorted({k[-2:] for k in y})


def test_bad_requests_draw_nothing(gaussians):
    X, y = gaussians()
    model, before = LDA().fit(X, y), pyplot.get_fignums()
    with pytest.raises(discrim.NotFittedError):
        plot.projection(LDA(), X, y)
    with pytest.raises(discrim.DimensionMismatchError):
        plot.projection(model, X, y[1:])
    with pytest.raises(discrim.DimensionMismatchError):
        plot.loadings(model, spectrum=[1, 2])
    for name, call in [
        ("components", lambda: plot.projection(model, X, y, components=(0, 1))),
        ("components", lambda: plot.loadings(model, components=3)),
        ("level", lambda: plot.projection(model, X, y, level=1)),
        ("model", lambda: plot.loadings(QDA(shrinkage=None).fit(X, y))),
        ("model", lambda: plot.regions(QDA(shrinkage=None).fit(X, y), X, y)),
        ("shrinkage", lambda: plot.leave_one_out_curve(model, X, y, alphas=[2])),
    ]:
        with pytest.raises(discrim.InvalidParameterError, match=f"invalid {name}"):
            call()
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize(
    ("module", "needs", "other"),
    [("plot", "matplotlib", "scipy"), ("stats", "scipy", "matplotlib")],
)
def test_each_module_needs_its_own_extra_alone(module, needs, other):
    def run(hidden):
        code = f"import sys; sys.modules[{hidden!r}] = None; import discrim.{module}"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert f"pip install 'discrim[{module}]'" in run(needs).stderr
    assert run(other).returncode == 0
