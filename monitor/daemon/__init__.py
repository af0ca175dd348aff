"""The loop that joins the stages and owns the wall clock."""
