"""The scikit-learn face of smoothing: parameters, routing and fitted attributes."""
