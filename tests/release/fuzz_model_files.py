"""Fuzz the model loader with atheris, and use whatever it loads. Only DiscrimError may come out.

    python tests/release/fuzz_model_files.py -max_total_time=300

An input is a recipe: a saved model, and changes to its fields, its members' bytes or the file's
bytes. All but the last are zipped afresh, so they get past the CRCs. Arguments go to libFuzzer;
name a `crash-*` file to replay it.
"""

import contextlib
import copy
import io
import json
import pickle
import resource
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from unittest import mock

import atheris
import numpy as np

with atheris.instrument_imports(include=["discrim"]):
    import discrim._files.parameters
    import discrim._select.quadratic
    from discrim import LDA, QDA, ClassStatistics, DiscrimError, ModelFileError
    from discrim._files import archive

FIXTURES = Path(__file__).parents[1] / "files" / "fixtures"


def stored(path):
    """A file's version and content, before any migration."""
    with mock.patch.object(archive, "migrate", lambda content, version: (version, content)):
        return archive.read(path)


VERSIONS, SEEDS = zip(*map(stored, sorted(FIXTURES.glob("*/*.bin"))), strict=True)
KINDS = {kind.__name__: kind for kind in (LDA, QDA, ClassStatistics)}
METHODS = [
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "discriminant_scores",
    "mahalanobis",
]

INTEGERS = [0, 1, 2, 3, -1, 12, 1000, 2**31 - 1, 2**31, 2**53, 2**62, 2**63 - 1]
FLOATS = [0.0, 1.0, -1.0, 0.5, 1e-17, 1e17, 1e-160, 1e160, 5e-324, 1e-308, 1.7e308, -1.7e308]
FLOATS += [np.inf, np.nan]
WORDS = [
    "",
    "x",
    "\ud800",
    "uniform",
    "lsqr",
    "eigen",
    "svd",
    "CV",
    "Adaptive",
    "OAS",
    "range",
    "target",
    *KINDS,
]
VALUES = [None, True, False, [], {}, ["a", "b"], {"member": "header"}, 10**400]
VALUES += [{"rule": name} for name in discrim._files.parameters.RULES] + INTEGERS + FLOATS + WORDS
DTYPES = ["?", "u1", "i4", "i8", "u8", "f2", "f4", "f8", ">f8", "g", "U3", "S3", "c16"]

tally = Counter()


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places(value)


def arrays_in(tree):
    return [(parent, key) for parent, key in places(tree) if isinstance(parent[key], np.ndarray)]


def change_entries(array, recipe):
    number = recipe.PickValueInList(FLOATS if array.dtype.kind == "f" else INTEGERS)
    place = recipe.ConsumeIntInRange(0, array.size - 1)
    match recipe.ConsumeIntInRange(0, 4):
        case 0:
            array.flat[place] = number
        case 1:
            array[place % len(array)] = number
        case 2:
            array[...] = number
        case 3:
            array *= number
        case 4:
            array.flat[place] = np.frombuffer(recipe.ConsumeBytes(array.itemsize), array.dtype)[0]


def change_tree(tree, recipe):
    """Mostly keep types and shapes consistent, so that many files load."""
    parent, key = recipe.PickValueInList(arrays_in(tree))
    match recipe.ConsumeIntInRange(0, 9):
        case 0:
            parent[key] = parent[key].astype(recipe.PickValueInList(DTYPES))
        case 1:  # Resize one dimension wherever it appears, in all of the tree or in one branch.
            old, new = recipe.PickValueInList(parent[key].shape), recipe.ConsumeIntInRange(0, 20)
            for holder, name in arrays_in(recipe.PickValueInList([tree, parent])):
                shape = [new if size == old else size for size in holder[name].shape]
                holder[name] = np.resize(holder[name], shape)
        case 2:
            parent, key = recipe.PickValueInList(list(places(tree)))
            parent[key] = copy.deepcopy(recipe.PickValueInList(VALUES))
        case 3:
            parent, key = recipe.PickValueInList(list(places(tree["parameters"])))
            parent[key] = copy.deepcopy(recipe.PickValueInList(VALUES))
        case 4:  # Graft the field of the same name from another model.
            parent, key = recipe.PickValueInList(list(places(tree)))
            found = [holder[name] for holder, name in places(list(SEEDS)) if name == key]
            parent[key] = copy.deepcopy(recipe.PickValueInList(found or [None]))
        case 5:
            parent, key = recipe.PickValueInList(list(places(tree)))
            del parent[key]
        case _ if parent[key].size:
            change_entries(parent[key], recipe)


def splice(content, recipe):
    start = recipe.ConsumeIntInRange(0, len(content))
    patch = recipe.ConsumeBytes(recipe.ConsumeIntInRange(0, 8))
    return content[:start] + patch + content[start + recipe.PickValueInList([len(patch), 0, 1]) :]


def as_file(version, tree, recipe):
    members = {}

    def add(array, name=None):
        name, stream = name or f"array{len(members)}", io.BytesIO()
        np.save(stream, array)
        members[name] = stream.getvalue()
        return {"member": name}

    header = {"format": archive.FORMAT, "version": version, "content": tree}
    text, damage = json.dumps(header, default=add).encode(), recipe.ConsumeIntInRange(0, 15)
    add(np.frombuffer(splice(text, recipe) if damage == 1 else text, np.uint8), "header")
    if damage == 2:
        name = recipe.PickValueInList(list(members))
        members[name] = splice(members[name], recipe)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(f"{name}.npy"), content)
    return splice(stream.getvalue(), recipe) if damage == 3 else stream.getvalue()


def attempt(function, *arguments, **options):
    with contextlib.suppress(DiscrimError):
        return function(*arguments, **options)


def read_attributes(value):
    repr(value)
    for name, member in ((name, getattr(type(value), name)) for name in dir(type(value))):
        if isinstance(member, property) and name != "feature_names_in_":  # That may be absent.
            attempt(getattr, value, name)
    attempt(lambda: pickle.loads(pickle.dumps(value)))


def rows_for(classes, p):
    return np.sin(np.arange(5.0 * p).reshape(5, p) ** 2), np.resize(classes, 5)


def use_model(model):
    X, y = rows_for(model.classes_, model.n_features_in_)
    for method in METHODS + ["transform"] * isinstance(model, LDA):
        attempt(getattr(model, method), X)
    attempt(model.predict, X[:1], n_components=1)
    attempt(model.predict, X, costs=1 - np.eye(len(model.classes_)))
    attempt(model.score, X, y)
    read_attributes(model)
    if attempt(model.partial_fit, X, y):
        attempt(model.predict_proba, X)
        read_attributes(model)


def use_statistics(statistics):
    read_attributes(statistics)
    for model in (LDA(), LDA(solver="lsqr", shrinkage="auto"), QDA()):
        if attempt(model.fit_statistics, statistics):
            use_model(model)
    attempt(statistics.__add__, statistics)
    if statistics.n_rows:
        attempt(statistics.update, *rows_for(statistics.classes, statistics.n_features))


def run(data):
    recipe = atheris.FuzzedDataProvider(data)
    seed = recipe.ConsumeIntInRange(0, len(SEEDS) - 1)
    tree = copy.deepcopy(SEEDS[seed])
    kind = KINDS[tree["kind"]]
    for _ in range(recipe.ConsumeIntInRange(0, 4)):
        with contextlib.suppress(Exception):  # Not every change applies to every field.
            change_tree(tree, recipe)
    content = as_file(VERSIONS[seed], tree, recipe)
    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        try:
            loaded = kind.load_from_path(file.name)
        except ModelFileError:
            loaded = None
    tally["refused" if loaded is None else "loaded and used"] += 1
    if sum(tally.values()) % 1000 == 0:
        print(dict(tally), file=sys.stderr)
    if loaded is not None:
        (use_statistics if kind is ClassStatistics else use_model)(loaded)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    limits = ["-timeout=30", "-max_len=128", "-len_control=0"]
    atheris.Setup([sys.argv[0], *limits, *sys.argv[1:]], run)
    atheris.Fuzz()
