"""HTTP. A route translates a request into one call, and its router says who may make it."""
