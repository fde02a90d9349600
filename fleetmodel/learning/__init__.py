"""Fitting a fleet, and following each member between fits.

`fitting` runs a fit: `sample` picks rows, `tuning` maximises the `evidence` on them, and `survey` brings in every
member. The resulting `Fit` makes a `Member` of any member's rows, which takes later rows through `following`.
"""

from fleetmodel.extras import needs_extra

with needs_extra("server", "Fitting a fleet model"):
    from fleetmodel.learning.fit import Fit
    from fleetmodel.learning.fitting import fit_fleet
    from fleetmodel.learning.following import Change
    from fleetmodel.learning.member import Latent, Member
    from fleetmodel.learning.sample import InMemory, RowSource

__all__ = ["Change", "Fit", "InMemory", "Latent", "Member", "RowSource", "fit_fleet"]
