"""The textbook Gaussian process, with one N × N matrix. It shares no code with the engine."""

import numpy as np
from scipy.stats import multivariate_normal


def kernel_matrix(kernel, x, other):
    squared = (((x[:, None] - other[None]) / kernel.lengths) ** 2).sum(axis=2) / 2
    if not len(kernel.slopes):
        return np.exp(-squared)
    linear = kernel.slopes[0] ** 2 + x * kernel.slopes[1:] ** 2 @ other.T
    return (1 + kernel.tail * squared) ** (-1 / kernel.tail) + linear


class DenseGP:
    """Covariance k(x, x') G[m, m'], and the noise of each row's member."""

    def __init__(self, kernel, between, noise, x, member, y):
        self.kernel, self.between, self.x, self.member, self.y = kernel, between, x, member, y
        self.covariance = kernel_matrix(kernel, x, x) * between[np.ix_(member, member)] + np.diag(noise[member])

    def log_evidence(self):
        return multivariate_normal(cov=self.covariance).logpdf(self.y)

    def predict(self, member, x):
        """The mean and variance of the noise-free function."""
        cross = kernel_matrix(self.kernel, x, self.x) * self.between[member, self.member]
        solved = np.linalg.solve(self.covariance, cross.T)
        prior = np.diag(kernel_matrix(self.kernel, x, x)) * self.between[member, member]
        return self.y @ solved, prior - np.sum(cross * solved.T, axis=1)
