"""How a stack is fitted, whatever it predicts."""

from collections.abc import Iterable
from typing import Any, ClassVar, override

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._errors import UnusableError
from .._estimator import of_one_fit
from .._input import Targets, read_weights
from .._input.rows import take_rows
from .._interop import routes_metadata
from .._parameters import BOOLEAN, NONE, Constraint, has_methods, integer, is_integer, one_of
from .._runtime import writable
from .._types import Array
from .bagged import forget_out_of_bag, has_out_of_bag
from .columns import frame_schema
from .held_out import Job, Split, held_out_features
from .members import NamedMembers
from .stack_input import FITTED_STACK, FittedStack, StackInput

_SPLITS = Constraint(
    lambda value: (
        not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable))
    ),
    "a splitter or a list of (train, test) indices",
)


def final_estimator_has(method: str) -> Any:
    return lambda self: hasattr(self._final_estimator(), method)


class Stacking(NamedMembers):
    _constraints: ClassVar[dict[str, Constraint]] = {
        **NamedMembers._constraints,
        "final_estimator": NONE | has_methods("fit"),
        "cv": NONE | integer(2) | one_of("prefit", "oob") | _SPLITS,
        "stack_method": one_of("auto", "predict_proba", "decision_function", "predict"),
        "passthrough": BOOLEAN,
    }
    _fitted_format: ClassVar = FITTED_STACK
    _default_final_estimator: ClassVar[type]

    cv: Any
    final_estimator: Any
    n_jobs: int | None
    passthrough: bool
    stack_method: str
    verbose: int
    final_estimator_: Any
    _fitted: FittedStack

    def _final_estimator(self) -> Any:
        final = getattr(self, "final_estimator_", self.final_estimator)
        return self._default_final_estimator() if final is None else final

    def _fit_stack(
        self, members: dict[str, Any], X: Any, targets: Targets, fit_params: dict[str, Any]
    ) -> tuple[FittedStack, dict[str, Any], dict[str, Any]]:
        """The record of the fit, the fitted members, and the other fitted attributes."""
        final = self._new_final_estimator()
        y = targets.as_given()
        weights = read_weights(fit_params.get("sample_weight"), len(y))
        groups = fit_params.get("groups")
        if groups is not None and isinstance(self.cv, str):
            raise ValueError(f"cv={self.cv!r} cannot keep groups apart; use a group splitter.")
        if not (routes_metadata() and self.get_metadata_routing().consumes("fit", ["groups"])):
            fit_params.pop("groups", None)
        arguments = self._fit_arguments(list(members), len(y), fit_params)
        numbers = targets.values.reshape(y.shape).astype(np.intp) if targets.classes else y

        if self._cv_is("prefit"):
            for member in members.values():
                check_is_fitted(member)
            fitted, inputs = members, self._inputs_of(members, y)
            rows, blocks = np.arange(len(y)), _answers(fitted, inputs, X)
        else:
            jobs = {
                # A regressor among classifiers needs numbers, and gets the classes' indices.
                name: self._job(member, X, numbers if is_regressor(member) else y, arguments[name])
                for name, member in members.items()
            }
            needs_folds = not all(job.uses_bags for job in jobs.values())
            splits = self._splits(X, numbers, groups) if needs_folds else []
            parallel = Parallel(n_jobs=self.n_jobs, verbose=writable(self.verbose))
            copies = parallel(delayed(job.fit)() for job in jobs.values())
            fitted = dict(zip(jobs, copies, strict=True))
            inputs = self._inputs_of(fitted, y)
            rows, blocks = held_out_features(jobs, fitted, inputs, splits, parallel)
            for name, job in jobs.items():
                if job.uses_bags and not job.estimator.oob_score:
                    forget_out_of_bag(fitted[name])

        if targets.classes and np.ptp(numbers[rows]) == 0 < np.ptp(numbers):
            raise ValueError(
                "The held-out rows have only one class, so the final estimator cannot learn. Rows "
                "in no test fold are left out, as are those of sample_weight 0 with cv='oob'."
            )
        names = self._output_names(members, [block.shape[1] for block in blocks])
        features = _joined(blocks, names, take_rows(X, rows) if self.passthrough else None)
        final_arguments = {} if weights is None else {"sample_weight": weights[rows]}
        final.fit(features, y[rows], **final_arguments)
        record = FittedStack(type(self).__name__, frame_schema(X), inputs, names)
        return (
            record,
            fitted,
            {
                "final_estimator_": final,
                "stack_method_": [stack_input.method for stack_input in inputs],
            },
        )

    def _new_final_estimator(self) -> Any:
        given = self.final_estimator
        final = self._default_final_estimator() if given is None else clone(given)
        kind = "classifier" if is_classifier(self) else "regressor"
        if not (is_classifier if is_classifier(self) else is_regressor)(final):
            raise UnusableError(f"final_estimator should be a {kind}; got {given!r}.")
        return final

    def _cv_is(self, word: str) -> bool:
        return isinstance(self.cv, str) and self.cv == word

    def _job(self, member: Any, X: Any, y: Array, arguments: dict[str, Any]) -> Job:
        uses_bags = (
            self._cv_is("oob")
            and self.stack_method != "decision_function"
            and has_out_of_bag(member, "sample_weight" in arguments)
        )
        return Job(member, X, y, arguments, uses_bags)

    def _inputs_of(self, fitted: dict[str, Any], y: Array) -> list[StackInput]:
        return [StackInput.of(*entry, self.stack_method, y.ndim == 2) for entry in fitted.items()]

    def _splits(self, X: Any, y: Array, groups: Any) -> list[Split]:
        cv = None if self._cv_is("oob") else self.cv
        if groups is not None and (cv is None or is_integer(cv)):
            is_stratified = is_classifier(self) and y.ndim == 1
            cv = (StratifiedGroupKFold if is_stratified else GroupKFold)(cv or 5)
        splitter = check_cv(cv, y, classifier=is_classifier(self))
        rows = np.arange(len(y))
        pairs = splitter.split(X, y) if groups is None else splitter.split(X, y, groups=groups)
        try:
            splits = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(f"cv cannot give (train, test) pairs of rows: {error}") from error
        if not splits:
            raise ValueError("cv gave no folds. A generator is used up by one fit; pass a list.")
        return splits

    def _features(self, X: Any) -> Any:
        blocks = _answers(self._members_for(X), self._fitted.inputs, X)
        return _joined(blocks, self._fitted.input_names, X if self.passthrough else None)

    @of_one_fit
    def predict(self, X: Any, **predict_params: Any) -> Any:
        """The final estimator's prediction; it gets `predict_params`, such as `return_std`."""
        features = self._features(X)
        if routes_metadata():
            routed = process_routing(self, "predict", **predict_params)
            predict_params = routed["final_estimator_"]["predict"]
        return self.final_estimator_.predict(features, **predict_params)

    @of_one_fit
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        passed = self._input_names(input_features)
        return np.array(
            [*self._fitted.input_names, *(passed if self.passthrough else ())], dtype=object
        )

    @override
    def get_metadata_routing(self) -> Any:
        """Routes to the members and the final estimator, and `groups` to the splitter."""
        router = super().get_metadata_routing()
        if hasattr(self.cv, "get_metadata_routing"):
            router.add(cv=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        return router

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        if self.passthrough:
            final = get_tags(self._final_estimator()).input_tags
            tags.input_tags.allow_nan &= final.allow_nan
            tags.input_tags.sparse &= final.sparse
        return tags


def _answers(fitted: dict[str, Any], inputs: list[StackInput], X: Any) -> list[Array]:
    return [stack_input.features(fitted[stack_input.name], X) for stack_input in inputs]


def _joined(blocks: list[Array], names: list[str], X: Any) -> Any:
    """The members' answers, then X's columns if given. A frame with named columns stays one."""
    answers = np.hstack(blocks)
    if X is None:
        return answers
    if sparse.issparse(X):
        return sparse.hstack([answers, X], format=X.format)
    if is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        are_names = all(isinstance(label, str) for label in frame.columns)
        # The names clash when one stack with passthrough is the final estimator of another.
        if are_names and set(names).isdisjoint(frame.columns):
            added = [
                nw.new_series(name, column, backend=frame.implementation)
                for name, column in zip(names, answers.T, strict=True)
            ]
            return frame.with_columns(added).select(*names, *frame.columns).to_native()
        X = frame.to_numpy()
    return np.hstack([answers, np.asarray(X)])
