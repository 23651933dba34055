"""For PyTorch: a dataset of minibatches, and modules whose operators can be compiled."""

from matslice.torch._dataset import BatchDataset
from matslice.torch._embedding import Embedding
from matslice.torch._slice import Slice

__all__ = ["BatchDataset", "Embedding", "Slice"]
