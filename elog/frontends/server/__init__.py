"""The web application of `elog serve`. Its sections, the studio, the console and the market, call the library."""
