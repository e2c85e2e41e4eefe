"""asv's view of the cases: our own time for each."""

import warnings

from .cases import all_cases

CASES = all_cases()


class Cases:
    params = (list(CASES),)
    param_names = ("case",)
    rounds = 1
    repeat = (3, 10, 2.0)
    timeout = 300

    def setup(self, case):
        warnings.simplefilter("ignore")
        if getattr(self, "_case", None) != case:  # asv calls this before every repeat.
            self._case, self._call = case, CASES[case]().ours

    def time_case(self, case):
        self._call()
