"""ROC50, the usual measure of remote-homology detection."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer, roc_curve


def roc50(y_true: ArrayLike, y_score: ArrayLike, *, n_false: int = 50) -> float:
    """The area under the ROC curve up to the 50th false positive, over 50 times the positives.

    The greater of the two labels is the positive one. Ties count as half. With fewer than 50
    negatives, this is the whole area under the curve.

    Parameters
    ----------
    y_true : array of shape (n,)
    y_score : array of shape (n,)
    n_false : int
        The number of false positives at which to stop.

    Returns
    -------
    float

    Examples
    --------
    >>> roc50([1, 0, 1, 0, 0], [5, 4, 3, 2, 1], n_false=2)
    0.75
    """
    labels, positive = np.unique(y_true, return_inverse=True)
    if len(labels) != 2 or n_false < 1:
        raise ValueError(
            f"ROC{n_false} needs two classes and n_false > 0; there are {len(labels)}."
        )
    false_rate, true_rate, _ = roc_curve(positive, y_score)
    end = min(n_false / np.count_nonzero(positive == 0), 1)
    # Each straight piece of the curve, cut off at `end`.
    widths = np.diff(false_rate)
    kept = np.diff(np.minimum(false_rate, end))
    heights = true_rate[:-1] + np.diff(true_rate) * kept / np.where(widths > 0, widths, 1) / 2
    return float(kept @ heights / end)


roc50_scorer = make_scorer(roc50, response_method=("decision_function", "predict_proba"))
