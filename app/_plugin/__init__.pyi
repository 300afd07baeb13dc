from ._install import install as install
from ._install import register as register
