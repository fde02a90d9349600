"""Evaluating one member's model. It needs numpy alone, and the server and the device run the same code."""

from fleetmodel.prediction.predictor import Moments, Outcomes, Prediction, Predictor

__all__ = ["Moments", "Outcomes", "Prediction", "Predictor"]
