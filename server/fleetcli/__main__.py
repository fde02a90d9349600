"""`python -m fleetcli` is the `fleetgp` command."""

import sys

from fleetcli.main import main

sys.exit(main())
