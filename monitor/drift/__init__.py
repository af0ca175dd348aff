"""Windows of counts to reports."""
