"""The operator's dashboard: static pages that call the REST API with the admin token, and the data of their charts."""

from fleetserver.dashboard.routes import charts, pages

__all__ = ["charts", "pages"]
