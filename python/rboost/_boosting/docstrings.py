"""The documentation of the parameters that all boosters have."""

SHARED = {
    "n_estimators": """int
        The most rounds. `n_estimators_` is the number kept, and `stop_reason_` says why.""",
    "learning_rate": """float
        The factor on what each round adds. A lower one needs more rounds.""",
    "n_iter_no_change": """int or None
        Stop once this many rounds in a row have not lowered the validation loss by `tol`, and keep
        the rounds up to the best one. None does not stop early.""",
    "validation_fraction": """float
        The fraction of rows set aside for `n_iter_no_change`, unless `fit` is given `X_val`.""",
    "tol": """float
        The least fall in the validation loss that counts for `n_iter_no_change`. For a regressor
        it is a fraction of that loss, so that the units of y do not matter.""",
    "warm_start": """bool
        Whether `fit` keeps the rounds it has and adds to them, up to `n_estimators`. On the same
        rows, this equals one longer fit.""",
}
