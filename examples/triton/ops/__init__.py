from ops.softmax import softmax
from ops.swiglu import swiglu

__all__ = ["softmax", "swiglu"]
