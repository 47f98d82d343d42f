"""Topic models of threaded conversations, for scikit-learn."""

from skthread._bases.stm import StructuralTopicModel

__all__ = ["StructuralTopicModel"]
