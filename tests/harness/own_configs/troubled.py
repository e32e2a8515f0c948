"""A user's own detector, which can be told to misbehave."""

import os
import signal
import time

import numpy as np


class Troubled:
    def __init__(self, power=2, trouble="none", seconds=0.0, random_state=None):
        self.power, self.trouble, self.seconds, self.random_state = power, trouble, seconds, random_state

    def fit(self, X):
        if log := os.environ.get("FIT_LOG"):
            with open(log, "a") as file:
                print(os.getpid(), self.random_state, file=file)
        time.sleep(self.seconds)
        if self.random_state == 1:
            if self.trouble == "raise":
                raise ZeroDivisionError("on purpose")
            if self.trouble == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.trouble == "hang":
                time.sleep(600)
        print("Chatter on stdout must not reach the parent's pipe.")
        self.centre_ = X.mean(axis=0)
        return self

    def decision_function(self, X):
        return (np.abs(X - self.centre_) ** self.power).sum(axis=1)


def count_rows(trial, metric, factor):
    """A measure."""
    return {metric: factor * len(trial.scores)}, {"rows": len(trial.split.X_test)}
