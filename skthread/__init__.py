"""Topic models of threaded conversations, for scikit-learn."""
