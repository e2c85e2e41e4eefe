"""Every statistical threshold of the default model."""

THIN_RATIO = 2  # Data is thin with fewer degrees of freedom than this for each column.
FEW_COLUMNS = 10  # With fewer columns, repeated rows are a table of counts and not copies.
MOST_COPIES = 5  # And so they are with more than this many times the rows of thin data.
CV_SIZE = 2000  # Above this min(n, p), the default does not pay for an eigendecomposition.
ALPHAS = (1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0)

TRAINING_ERROR = 0.05  # Thin classes fit their own rows better than this, unless overshrunk.
CLEAR_GAIN = 0.5  # The share of Ledoit and Wolf's errors that another amount must come under.
TRIAL_ROWS = 1000  # Of a large class, for a second opinion.

ENOUGH_ROWS = 20  # With this many degrees of freedom, a single column does not separate by luck.
LUCK = 0.01  # Unless more columns than this are expected to.
PROBE_ROWS = 32
MANY_COLUMNS = 12
