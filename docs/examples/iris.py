"""Classify and project Fisher's iris flowers.

iris.csv holds Anderson's (1935) measurements in centimetres, as published by Fisher (1936). This
copy is from R's `datasets` package (GPL-2 or GPL-3).
"""

from pathlib import Path

import numpy as np

from discrim import LDA

table = np.loadtxt(Path(__file__).with_name("iris.csv"), str, delimiter=",", skiprows=1)
X, species = table[:, :4].astype(float), table[:, 4]

lda = LDA().fit(X, species)
flower = [[6.0, 2.9, 4.9, 1.6]]
print("classes:", *lda.classes_)
print("share of each axis:", lda.explained_variance_ratio_.round(4))
print("leave-one-out accuracy:", 1 - lda.leave_one_out(X, species).error_rate)
print("a new flower:", lda.predict(flower)[0], lda.predict_proba(flower)[0].round(3))
print("its coordinates:", lda.transform(flower)[0].round(3))
