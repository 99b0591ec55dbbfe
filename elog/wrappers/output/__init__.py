"""From derived facts to records: the model, validation and the writers."""
