"""BoTorch, GPyTorch and GPy, set up for the same job as the fleet model.

Each gets what the fleet model gets: standardised inputs with angles as sine and cosine, the standardised change of one
signal as its target, a length scale for each input, and float64. An exact peer runs L-BFGS until its own convergence
test passes, or for `ITERATIONS`. A peer maps (x, member, y, rank) to a function (x, member) -> (mean, variance).
"""

import warnings

import GPy
import gpytorch
import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import MultiTaskGP
from botorch.models.gpytorch import GPyTorchModel
from botorch.optim.fit import fit_gpytorch_mll_scipy
from linear_operator.operators import DiagLinearOperator

from fleetmodel import Rows

ITERATIONS = 200

warnings.simplefilter("ignore")
torch.set_default_dtype(torch.float64)


def botorch_multitask(x, member, y, rank=None):
    low, span = x.min(0), np.ptp(x, axis=0)  # its priors expect the unit cube
    model = MultiTaskGP(
        torch.tensor(np.column_stack([(x - low) / span, member])), torch.tensor(y)[:, None], -1, rank=rank
    )
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    fit_gpytorch_mll(evidence, optimizer_kwargs={"options": {"maxiter": ITERATIONS}})
    return _moments(lambda x, member: model.posterior(torch.tensor(np.column_stack([(x - low) / span, member]))))


def gpytorch_hadamard(x, member, y, rank=None):
    class Hadamard(gpytorch.models.ExactGP, GPyTorchModel):  # the second base only lends it L-BFGS
        def __init__(self):
            likelihood = gpytorch.likelihoods.GaussianLikelihood(
                noise_constraint=gpytorch.constraints.GreaterThan(1e-6)
            )
            super().__init__((torch.tensor(x), torch.tensor(member)[:, None]), torch.tensor(y), likelihood)
            self.inputs = gpytorch.kernels.RBFKernel(ard_num_dims=x.shape[1])
            self.members = gpytorch.kernels.IndexKernel(num_tasks=member.max() + 1, rank=rank or 1)

        def forward(self, x, member):
            return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.inputs(x) * self.members(member))

    model = Hadamard()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    fit_gpytorch_mll_scipy(evidence, options={"maxiter": ITERATIONS})
    model.eval()
    return _moments(lambda x, member: model(torch.tensor(x), torch.tensor(member)[:, None]))


def gpy_coregionalized(x, member, y, rank=None):
    members = range(member.max() + 1)
    kernel = GPy.util.multioutput.ICM(x.shape[1], len(members), GPy.kern.RBF(x.shape[1], ARD=True), W_rank=rank or 1)
    model = GPy.models.GPCoregionalizedRegression(
        [x[member == m] for m in members], [y[member == m, None] for m in members], kernel=kernel
    )
    model.optimize(max_iters=ITERATIONS)
    return lambda x, member: [part[:, 0] for part in model.predict_noiseless(np.column_stack([x, member]))]


def gpytorch_variational(x, member, y, rank=4):
    """The variational LMC on 96 inducing points. Yields a predictor after each 250 Adam steps on 512 rows."""
    batch = torch.Size([rank])
    inputs, members, targets = torch.tensor(x), torch.tensor(member), torch.tensor(y)

    class Lmc(gpytorch.models.ApproximateGP):
        def __init__(self):
            posterior = gpytorch.variational.CholeskyVariationalDistribution(96, batch_shape=batch)
            points = inputs[torch.randint(len(x), (rank, 96))]
            latents = gpytorch.variational.VariationalStrategy(self, points, posterior, learn_inducing_locations=True)
            super().__init__(gpytorch.variational.LMCVariationalStrategy(latents, member.max() + 1, rank))
            kernel = gpytorch.kernels.RBFKernel(ard_num_dims=x.shape[1], batch_shape=batch)
            self.kernel = gpytorch.kernels.ScaleKernel(kernel, batch_shape=batch)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(torch.zeros(rank, x.shape[-2]), self.kernel(x))

        def marginals(self, x, member):
            """All that the bound needs. With `task_indices`, GPyTorch factorises each batch's whole covariance."""
            strategy = self.variational_strategy
            latents, weights = strategy.base_variational_strategy(x), strategy.lmc_coefficients[:, member]
            variance = DiagLinearOperator((weights**2 * latents.variance).sum(0))
            return gpytorch.distributions.MultivariateNormal((weights * latents.mean).sum(0), variance)

    model = Lmc()
    likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=gpytorch.constraints.GreaterThan(1e-6))
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, num_data=len(y))
    optimizer = torch.optim.Adam(bound.parameters(), lr=0.02)
    while True:
        model.train()
        for _ in range(250):
            rows = torch.randint(len(y), (512,))
            optimizer.zero_grad()
            (-bound(model.marginals(inputs[rows], members[rows]), targets[rows])).backward()
            optimizer.step()
        model.eval()
        yield _moments(lambda x, member: model.marginals(torch.tensor(x), torch.tensor(member)))


EXACT = {"botorch": botorch_multitask, "gpytorch": gpytorch_hadamard, "gpy": gpy_coregionalized}


def _moments(posterior):
    def predict(x, member):
        with torch.no_grad(), gpytorch.settings.fast_pred_var():
            result = posterior(x, member)
            return result.mean.numpy().ravel(), result.variance.numpy().ravel()

    return predict


class Job:
    """A fleet's rows as the peers take them."""

    def __init__(self, fleet):
        self.fleet, self.names = fleet, list(fleet.rows)
        rows = Rows.join(fleet.spec, fleet.rows.values())
        x, y = self._inputs(rows), fleet.plants[self.names[0]].difference(rows.next_state, rows.state)
        self.centre, self.scale, self.spread = x.mean(0), x.std(0), y.std(0)
        self.x, self.y = (x - self.centre) / self.scale, y / self.spread
        self.member = np.repeat(np.arange(len(self.names)), [len(part) for part in fleet.rows.values()])
        torch.manual_seed(fleet.seed)
        np.random.seed(fleet.seed)  # noqa: NPY002 - GPy draws from the global state

    def fit(self, peer, rank=None):
        """What `peer` gives for each state signal."""
        return [peer(self.x, self.member, target, rank) for target in self.y.T]

    def predict(self, signals, name, rows):
        x = (self._inputs(rows) - self.centre) / self.scale
        member = np.full(len(x), self.names.index(name))
        return rows.state + self.spread * np.column_stack([signal(x, member)[0] for signal in signals])

    def error(self, signals):
        return self.fleet.error(lambda name, rows: self.predict(signals, name, rows))

    def race(self, target, clock):
        """Seconds until the variational LMC has the error `target`, or its best if 1,000 steps gain under 1%."""
        trainers, seconds, history = self.fit(gpytorch_variational, 4), 0.0, []
        while True:
            start = clock()
            signals = [next(trainer) for trainer in trainers]
            seconds += clock() - start
            history.append((self.error(signals), seconds))
            if history[-1][0] <= target:
                return history[-1]
            if len(history) > 4 and min(history[-4:])[0] > 0.99 * min(history[:-4])[0]:
                return min(history[:-4])

    def _inputs(self, rows):
        angles = np.array([signal.angle for signal in self.fleet.spec.signals])
        return np.hstack([rows.inputs[:, ~angles], np.sin(rows.inputs[:, angles]), np.cos(rows.inputs[:, angles])])
