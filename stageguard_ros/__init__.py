"""StageGuard: a learned execution monitor for robots."""

# A colcon install replaces this file with rosidl's empty one, so it holds no API. Extending the
# path finds the generated `msg` and `srv` packages when this copy is imported first.
from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
