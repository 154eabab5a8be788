from . import problems as problems
from .experiments.check import check as check
from .experiments.study import load as load
from .paper.assumptions import Assumptions as Assumptions
from .paper.equations import equation as equation
from .paper.rates import rate as rate
from .planning.bounds import bound as bound
from .planning.bounds import compare as compare
from .planning.sample_size import sample_size as sample_size
from .problems.certify import certify as certify
from .problems.forecast import forecast as forecast
from .problems.problem import Problem as Problem
from .symbolic import symbols as symbols
from .symbolic.balance.solve import balance as balance

__version__: str
