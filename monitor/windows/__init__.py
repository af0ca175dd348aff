"""Event time cut into panes, their tallies, and windows as sums of them."""
