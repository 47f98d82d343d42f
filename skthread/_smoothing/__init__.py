"""Relations, the smoothing formula and the switch."""
