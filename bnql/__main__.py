import sys

from bnql.fronts.command import main

sys.exit(main())
