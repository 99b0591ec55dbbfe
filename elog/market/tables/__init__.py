"""The one reader of price tables, for `elog match`, `elog report`, the warehouse and the dashboard."""
