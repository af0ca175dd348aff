"""The vocabulary that every stage shares: values, bins and batches."""
