"""The Cholesky solver for many sets of amplitudes at once, which `StructuralGP` is built on.

Read `terms.py` (the matrices), `conditioning.py` (predictions), then `amplitudes.py` (learning).
"""

from probfc.gp.batch.amplitudes import Newton
from probfc.gp.batch.conditioning import Batch
from probfc.gp.batch.terms import Terms

__all__ = ["Batch", "Newton", "Terms"]
