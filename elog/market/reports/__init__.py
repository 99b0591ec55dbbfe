"""What a pricing manager wants to know, as data, tables and charts."""
