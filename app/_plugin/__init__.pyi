from .installation import install as install
from .installation import register as register
