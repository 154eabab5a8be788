from . import kernels as kernels
from . import loss as loss
from .cross_validation import SVMRCV as SVMRCV
from .estimator import SVMR as SVMR
from .problem import solve as solve
from .solution import Solution as Solution
