"""The one evaluator: bottom-up, semi-naive and indexed."""
