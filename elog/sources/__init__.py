"""Where pages and relations come from: the only code that reaches outside."""
