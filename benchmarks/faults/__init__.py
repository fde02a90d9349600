"""Real processes under kills, restarts, full disks and a bad network, and an audit of every row afterwards."""
