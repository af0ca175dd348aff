"""Two whole tables to one verdict: same, different or inconclusive."""
