"""All that Python asks of the operating system in particular; native/platform is the C++ half.

What a system lacks raises NotImplementedError, which no handler of OSError swallows. Every start
imports this, so its own imports wait until they are needed.
"""

import sys

if sys.platform == "win32":
    from packcall._platform.windows import *  # noqa: F403
else:
    from packcall._platform.posix import *  # noqa: F403
