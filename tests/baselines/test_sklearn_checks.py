"""scikit-learn's own checks of an estimator, on one method of each shipped class."""

from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

import icl
from icl.adapter import as_detector
from icl.core.methods import method_config, method_names

#: The least work that each setting allows. The checks fit some 60 times, and never look at the quality.
LEAST = {
    "device": "cpu",
    "epochs": 2,
    "max_epochs": 1,
    "steps": 1,
    "warmup_epochs": 1,
    "repeats": 1,
    "k": 1,
    "ascent_steps": 10,
    "u": 8,
    "n_projections": 2,
    "n_members": 1,
    "n_masks": 3,
    "hidden_width": 8,
    "n_estimators": 1,
    "n_trees": 1,
    "max_depth": 2,
    "support_fraction": 1.0,
}


def smallest_detectors():
    classes = {method_config(name)["_target_"]: name for name in method_names()}
    for name in classes.values():
        detector = icl.make_detector(name)
        settings = {key: value for key, value in LEAST.items() if key in detector.get_params()}
        yield detector.set_params(**settings)
    yield as_detector(OneClassSVM())


def expected_failures(detector):
    failures = {}
    if detector.batch_dependent:
        failures["check_methods_subset_invariance"] = "By its definition, it pools the rows that it scores."
    if isinstance(detector, icl.ICL):
        failures["check_fit2d_1feature"] = "It needs two columns, and says so in words that the check lacks."
    if type(detector).__name__ in ("DeepSVDD", "LUNAR"):
        failures["check_methods_subset_invariance"] = "PyOD scores in float32, and the check allows 1e-7."
    if type(detector).__name__ == "CBLOF":
        checks = "dont_overwrite_parameters methods_subset_invariance fit2d_1feature fit2d_predict1d"
        for check in checks.split():
            failures[f"check_{check}"] = "The check asks for one cluster, and CBLOF needs two."
    return failures


@parametrize_with_checks(list(smallest_detectors()), expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
